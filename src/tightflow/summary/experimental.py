"""The default step, and pieces for new kinds of summary."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.summary.recording import summary_scope as summary_scope, write_raw_pb as write_raw_pb
    from tightflow._src.summary.writers import get_step as get_step, set_step as set_step
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
