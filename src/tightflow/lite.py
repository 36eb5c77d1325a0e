"""Running TensorFlow Lite models. This needs the extra `tightflow[lite]`."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.saving.lite import Interpreter as Interpreter
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
