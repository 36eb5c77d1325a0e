"""Event files for TensorBoard."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.summary.kinds import (
        audio as audio,
        histogram as histogram,
        image as image,
        scalar as scalar,
        text as text,
    )
    from tightflow._src.summary.recording import (
        graph as graph,
        should_record_summaries as should_record_summaries,
        write as write,
    )
    from tightflow._src.summary.traces import (
        trace_export as trace_export,
        trace_off as trace_off,
        trace_on as trace_on,
    )
    from tightflow._src.summary.writers import (
        SummaryWriter as SummaryWriter,
        create_file_writer as create_file_writer,
        create_noop_writer as create_noop_writer,
        flush as flush,
        record_if as record_if,
    )
    from tightflow.summary import experimental as experimental
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
