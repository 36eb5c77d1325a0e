"""What the native library was built with."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.config import is_built_with_cuda as is_built_with_cuda
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
