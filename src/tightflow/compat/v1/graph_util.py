"""Editing GraphDefs."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.graph_import import import_graph_def as import_graph_def
    from tightflow._src.v1.freezing import (
        convert_variables_to_constants as convert_variables_to_constants,
        extract_sub_graph as extract_sub_graph,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
