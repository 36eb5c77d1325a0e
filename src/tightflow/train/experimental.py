"""Python state in checkpoints."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.saving.checkpoint import PythonState as PythonState
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
