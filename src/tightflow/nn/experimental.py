"""Dropout with other sources of randomness."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.nn.dropout import (
        general_dropout as general_dropout,
        stateless_dropout as stateless_dropout,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
