"""Traced functions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.tracing.function import function as function
