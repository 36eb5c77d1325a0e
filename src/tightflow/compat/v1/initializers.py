"""Initializers under their short names."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.initializers import (
        constant as constant,
        glorot_normal as glorot_normal,
        glorot_uniform as glorot_uniform,
        ones as ones,
        orthogonal as orthogonal,
        random_normal as random_normal,
        random_uniform as random_uniform,
        truncated_normal as truncated_normal,
        variance_scaling as variance_scaling,
        zeros as zeros,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
