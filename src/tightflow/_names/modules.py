"""Modules and imported graphs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.core.graph_import import import_graph_def as import_graph_def
    from tightflow._src.state.module import Module as Module
