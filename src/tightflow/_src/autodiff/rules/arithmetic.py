"""Gradients of arithmetic and of matrix products."""

from typing import Any

from tightflow._src.autodiff.broadcasting import unbroadcast
from tightflow._src.autodiff.registry import not_differentiable, rule
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.primitives.arithmetic import conj

not_differentiable("FloorDiv", "TruncateDiv")


@rule("Add", "AddV2")
def _add(op: Record, grad: Tensor) -> Any:
    x, y = op.inputs
    return unbroadcast(grad, x, y) if op.needs(0) else None, unbroadcast(grad, y, x) if op.needs(1) else None


@rule("Sub")
def _subtract(op: Record, grad: Tensor) -> Any:
    x, y = op.inputs
    return unbroadcast(grad, x, y) if op.needs(0) else None, -unbroadcast(grad, y, x) if op.needs(1) else None


@rule("Mul")
def _multiply(op: Record, grad: Tensor) -> Any:
    x, y = op.inputs
    return (
        unbroadcast(grad * conj(y), x, y) if op.needs(0) else None,
        unbroadcast(grad * conj(x), y, x) if op.needs(1) else None,
    )


@rule("Div", "RealDiv")
def _divide(op: Record, grad: Tensor) -> Any:
    x, y = op.inputs
    return (
        unbroadcast(grad / conj(y), x, y) if op.needs(0) else None,
        -unbroadcast(grad * conj(op.outputs[0] / y), y, x) if op.needs(1) else None,
    )


@rule("Neg")
def _negate(op: Record, grad: Tensor) -> Any:
    return -grad


@rule("Square")
def _square(op: Record, grad: Tensor) -> Any:
    return grad * (conj(op.inputs[0]) * 2)


@rule("AddN", takes_slices=True)
def _add_n(op: Record, grad: Tensor) -> Any:
    return [grad] * len(op.inputs)


@rule("MatMul")
def _matmul(op: Record, grad: Tensor) -> Any:
    a, b = op.inputs
    flip_a, flip_b = op.get_attr("transpose_a"), op.get_attr("transpose_b")
    grad_a = grad_b = None
    if op.needs(0) and flip_a:
        grad_a = raw.MatMul(conj(b), grad, transpose_a=flip_b, transpose_b=True)
    elif op.needs(0):
        grad_a = raw.MatMul(grad, conj(b), transpose_b=not flip_b)
    if op.needs(1) and flip_b:
        grad_b = raw.MatMul(grad, conj(a), transpose_a=True, transpose_b=flip_a)
    elif op.needs(1):
        grad_b = raw.MatMul(conj(a), grad, transpose_a=not flip_a)
    return grad_a, grad_b
