"""Metrics that accumulate over runs."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.metrics import (
        accuracy as accuracy,
        mean as mean,
        mean_squared_error as mean_squared_error,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
