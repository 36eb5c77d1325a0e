"""Tensor lists: the runtime's immutable lists, each held in one variant tensor."""

from typing import Any

from tightflow._src.core.dispatch import raw
from tightflow._src.core.dtypes import DType
from tightflow._src.core.shape import TensorShape
from tightflow._src.core.tensor import Tensor, TensorLike


def shape_argument(shape: TensorShape) -> Any:
    """A partly known shape as list ops take it, with -1 for what is unknown."""
    if shape.rank is None:
        return -1
    return [-1 if extent is None else extent for extent in shape] or TensorShape([])


def reserve(size: TensorLike, dtype: DType, element_shape: TensorShape, name: str | None = None) -> Tensor:
    """A list of `size` elements that read as zeros until they are set."""
    return raw.TensorListReserve(shape_argument(element_shape), size, element_dtype=dtype, name=name)


def stack(
    handle: Tensor,
    dtype: DType,
    element_shape: TensorShape,
    size: int | None,
    name: str | None = None,
    may_be_empty: bool = False,
) -> Tensor:
    """The elements along a new first axis. With `may_be_empty`, no elements have 0 for unknown extents."""
    argument = shape_argument(element_shape)
    if may_be_empty and element_shape.rank is not None and not element_shape.is_fully_defined():
        empty = raw.Equal(raw.TensorListLength(handle), 0)
        argument = raw.SelectV2(empty, [max(extent, 0) for extent in argument], argument)
    stacked = raw.TensorListStack(handle, argument, element_dtype=dtype, num_elements=size, name=name)
    stacked.set_shape([size] + element_shape)
    return stacked
