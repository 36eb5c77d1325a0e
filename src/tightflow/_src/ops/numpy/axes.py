"""Axis arguments, and shapes whose dimensions are ints where static and scalar tensors elsewhere."""

import operator
from collections.abc import Sequence
from typing import Any

from tightflow._src.core import dtypes
from tightflow._src.core.conversion import convert_to_tensor, is_tensor
from tightflow._src.core.dispatch import raw
from tightflow._src.core.static_value import get_static_value
from tightflow._src.core.tensor import Tensor
from tightflow._src.ops.numpy.kernels import astype
from tightflow._src.primitives.shapes import dims_of


def rank_of(x: Tensor) -> int:
    if x._dims is None:
        raise ValueError("This operation needs a tensor of known rank; give it one with tf.ensure_shape.")
    return len(x._dims)


def static_int(value: Any, what: str) -> int:
    """An integer argument that has to be known while the graph is built."""
    known = value if type(value) is int else get_static_value(value)
    if known is None and value is not None:
        raise ValueError(f"`{what}` must be known when the function is traced; got {value!r:.100}.")
    return operator.index(known)


def one_axis(axis: Any, rank: int) -> int:
    """`axis`, counted from the front."""
    axis = static_int(axis, "axis")
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array with dimension {rank}.")
    return axis % rank


def as_list(value: Any) -> list[Any]:
    """One number, or a sequence or vector of them, as a list."""
    if isinstance(value, (list, tuple)):
        return list(value)
    if is_tensor(value):
        value = convert_to_tensor(value)
        if (known := get_static_value(value)) is None:
            return raw.Unpack(value, num=value.shape[0]) if rank_of(value) else [value]
        value = known
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if hasattr(value, "__iter__") else [value]


def several_axes(axis: Any, rank: int) -> list[int]:
    """One axis, several, or None for all; counted from the front."""
    axes = list(range(rank)) if axis is None else [one_axis(item, rank) for item in as_list(axis)]
    if len(set(axes)) != len(axes):
        raise ValueError(f"`axis` names the same dimension twice: {axis}.")
    return axes


def extent(x: Tensor, axis: int) -> Any:
    """The length of one dimension."""
    known = x.shape[axis]
    return raw.Shape(x)[axis] if known is None else known


def product(dims: Sequence[Any]) -> Any:
    """The product of dimensions, with one op for each that is not static."""
    total: Any = 1
    for dim in sorted(dims, key=lambda dim: isinstance(dim, Tensor)):
        total = dim if type(total) is int and total == 1 else total * dim
    return total


def as_dimension(value: Any) -> Any:
    """An int, or else an int32 tensor."""
    if type(value) is int:
        return value
    if not is_tensor(value):
        return operator.index(value)
    value = convert_to_tensor(value)
    known = get_static_value(value)
    return astype(value, dtypes.int32) if known is None else int(known)


def as_shape(shape: Any) -> Any:
    """A shape argument as a list of dimensions, or as a vector where that is all there is."""
    if isinstance(shape, Tensor) and shape._dims != () and get_static_value(shape) is None:
        return shape
    return [as_dimension(dim) for dim in as_list(shape)]


def reshaped(x: Tensor, dims: Sequence[Any]) -> Tensor:
    """`x` in a shape of the same size; no op where it has that shape already."""
    if any(isinstance(dim, Tensor) for dim in dims) or tuple(dims) != x._dims:
        return raw.Reshape(x, dims)
    return x


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    return x if list(order) == sorted(order) else raw.Transpose(x, order)


def merged_at_end(x: Tensor, axes: Sequence[int]) -> Tensor:
    """`x` with `axes` made into one last dimension."""
    kept = [axis for axis in range(rank_of(x)) if axis not in axes]
    x = permuted(x, [*kept, *axes])
    if len(axes) == 1:
        return x
    dims = dims_of(x)
    return raw.Reshape(x, [*dims[: len(kept)], product(dims[len(kept) :])])


def sliced(x: Tensor, axis: int, start: Any = None, stop: Any = None, step: Any = None) -> Tensor:
    """`x[start:stop:step]` along `axis`."""
    key = slice(start, stop, step)
    return x[(*[slice(None)] * axis, key) if axis >= 0 else (..., key, *[slice(None)] * (-1 - axis))]


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """`vector`, shaped to broadcast along one axis of a tensor of `rank`."""
    trailing = rank - 1 - axis % rank
    return raw.Reshape(vector, [-1] + [1] * trailing) if trailing else vector


def flattened_for(x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """For functions in which `axis=None` means the flattened array: that array, and the axis in it."""
    if axis is None or x._dims == ():
        return raw.Reshape(x, [-1]), 0
    return x, static_int(axis, "axis") if x._dims is None else one_axis(axis, len(x._dims))
