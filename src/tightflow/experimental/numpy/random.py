"""NumPy's random functions, giving tensors."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.numpy.api.random import (
        poisson as poisson,
        rand as rand,
        randint as randint,
        randn as randn,
        random as random,
        seed as seed,
        standard_normal as standard_normal,
        uniform as uniform,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
