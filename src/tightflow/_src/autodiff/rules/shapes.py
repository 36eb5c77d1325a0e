"""Gradients of ops that move elements without changing them."""

from typing import Any

from tightflow._src.autodiff.broadcasting import unbroadcast
from tightflow._src.autodiff.registry import not_differentiable, rule
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.primitives import shapes

not_differentiable("StopGradient", "ZerosLike", "OnesLike")


@rule("Identity", takes_slices=True)
def _identity(op: Record, grad: Tensor) -> Any:
    return grad


@rule("Reshape", "ExpandDims", "Squeeze")
def _reshape(op: Record, grad: Tensor) -> Any:
    return raw.Reshape(grad, shapes.shape(op.inputs[0]))


@rule("BroadcastTo")
def _broadcast_to(op: Record, grad: Tensor) -> Any:
    return unbroadcast(grad, op.inputs[0])
