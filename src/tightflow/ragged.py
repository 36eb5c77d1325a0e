"""Tensors whose rows differ in length."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.ragged.arrays import (
        stack as stack,
    )
    from tightflow._src.ops.ragged.broadcasting import (
        map_flat_values as map_flat_values,
    )
    from tightflow._src.ops.ragged.creation import (
        constant as constant,
        range as range,
    )
    from tightflow._src.ops.ragged.crosses import (
        cross as cross,
        cross_hashed as cross_hashed,
    )
    from tightflow._src.ops.ragged.indexing import (
        boolean_mask as boolean_mask,
        stack_dynamic_partitions as stack_dynamic_partitions,
    )
    from tightflow._src.ops.ragged.rows import (
        row_splits_to_segment_ids as row_splits_to_segment_ids,
        segment_ids_to_row_splits as segment_ids_to_row_splits,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
