"""The version of the native library."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.system import VERSION as VERSION
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
