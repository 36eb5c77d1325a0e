"""Tables that can change."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.lookup.tables import (
        DenseHashTable as DenseHashTable,
        MutableHashTable as MutableHashTable,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
