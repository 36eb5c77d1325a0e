"""Gradients of reductions."""

import math
from typing import Any

from tightflow._src.autodiff.broadcasting import static_axes, with_kept_dims
from tightflow._src.autodiff.registry import rule
from tightflow._src.core import dtypes
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.primitives import shapes
from tightflow._src.primitives.casts import cast


@rule("Sum")
def _sum(op: Record, grad: Tensor) -> Any:
    x, axes = op.inputs
    return raw.BroadcastTo(with_kept_dims(grad, x, axes), shapes.shape(x))


@rule("Mean")
def _mean(op: Record, grad: Tensor) -> Any:
    x, axes = op.inputs
    known = static_axes(x, axes)
    extents = [None] if known is None else [x._dims[axis] for axis in known]
    if None in extents:
        count = shapes.size(x, dtypes.int64) // raw.Maximum(shapes.size(op.outputs[0], dtypes.int64), 1)
        return _sum(op, grad / cast(count, grad.dtype))
    return _sum(op, grad / math.prod(extents))
