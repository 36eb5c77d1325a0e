"""Tensors whose values are fed at each run."""

from typing import Any

from tightflow._src.core.dispatch import raw
from tightflow._src.core.scopes import executing_eagerly
from tightflow._src.core.shape import as_shape
from tightflow._src.core.tensor import Tensor, TensorLike


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor that must be fed whenever a run needs it."""
    if executing_eagerly():
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return raw.Placeholder(dtype=dtype, shape=shape, name=name)


def placeholder_with_default(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """A tensor that may be fed, and otherwise has the value of `input`."""
    return raw.PlaceholderWithDefault(input, shape=as_shape(shape), name=name)
