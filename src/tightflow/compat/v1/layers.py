"""Layer functions."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.layers import (
        average_pooling2d as average_pooling2d,
        batch_normalization as batch_normalization,
        conv2d as conv2d,
        dense as dense,
        dropout as dropout,
        flatten as flatten,
        max_pooling2d as max_pooling2d,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
