"""Gradients of reading variables. They flow to the variable's handle."""

from typing import Any

from tightflow._src.autodiff.registry import rule
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record


@rule("ReadVariableOp", takes_slices=True)
def _read(op: Record, grad: Tensor) -> Any:
    return grad
