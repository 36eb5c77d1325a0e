"""Rebalancing the classes of a dataset by dropping elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tightflow._src.core import dtypes
from tightflow._src.core.conversion import convert_to_tensor
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor, TensorLike
from tightflow._src.ops.random.stateless import stateless_uniform
from tightflow._src.primitives.casts import cast

if TYPE_CHECKING:
    from tightflow._src.data.dataset import Dataset

_PRIOR_COUNT = 10.0  # For each class, so that the first few elements do not swing the estimate.


def resampled(
    dataset: Dataset, keys: Dataset, class_func: Callable[..., Any], target: TensorLike, initial: TensorLike
) -> Dataset:
    """Pairs of a class and an element. `keys` gives a stateless seed for each element."""
    target = cast(convert_to_tensor(target), dtypes.float32)
    target.shape.assert_has_rank(1)
    counts = raw.ZerosLike(target) + _PRIOR_COUNT if initial is None else cast(initial, dtypes.float32)
    counts.shape.assert_is_compatible_with(target.shape)

    def labelled(*parts: Any) -> Any:
        return convert_to_tensor(class_func(*parts)), parts if type(dataset.element_spec) is tuple else parts[
            0
        ]

    def judge(counts: Tensor, item: Any) -> Any:
        (label, _), key = pair = item
        if initial is None:
            counts = raw.TensorScatterAdd(counts, [[label]], [1.0])
        shortage = raw.DivNoNan(target, counts)
        chance = raw.GatherV2(shortage, label, 0) / raw.Max(shortage, 0)
        return counts, (stateless_uniform([], key) < chance, pair[0])

    judged = dataset.zip((dataset.map(labelled), keys)).scan(counts, judge)
    return judged.filter(lambda kept, _: kept).map(lambda _, pair: pair)
