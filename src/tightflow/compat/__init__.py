"""Older APIs, and text conversion."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow.compat import v1 as v1
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
