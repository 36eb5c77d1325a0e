"""Importing graphs."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.graph_import import import_graph_def as import_graph_def
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
