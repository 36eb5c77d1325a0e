"""Automatic differentiation."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.autodiff.forward import ForwardAccumulator as ForwardAccumulator
    from tightflow._src.autodiff.tape import GradientTape as GradientTape
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
