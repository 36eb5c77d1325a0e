"""Sets, held along the last axis of a tensor."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.sets import (
        difference as difference,
        intersection as intersection,
        size as size,
        union as union,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
