"""The conversion of Python control flow on tensors into graph control flow."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.tracing.autograph.conversion import (
        set_verbosity as set_verbosity,
        to_code as to_code,
        to_graph as to_graph,
    )
    from tightflow.autograph import experimental as experimental
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
