"""Nested structures of lists, tuples and dicts."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.nest import (
        assert_same_structure as assert_same_structure,
        flatten as flatten,
        is_nested as is_nested,
        map_structure as map_structure,
        pack_sequence_as as pack_sequence_as,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
