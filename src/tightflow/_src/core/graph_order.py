"""The order of a graph file's nodes."""

import graphlib
from collections.abc import Iterable
from typing import Any


def producer(reference: str) -> str:
    """The name of the node that an input refers to."""
    return reference.lstrip("^").partition(":")[0]


def inputs_first(nodes: Iterable[Any]) -> list[Any]:
    """The nodes, each after those that it takes inputs from. The back edges of old loops are ignored."""
    by_name = {node.name: node for node in nodes}
    sources = {
        name: () if node.op.endswith("NextIteration") else map(producer, node.input)
        for name, node in by_name.items()
    }
    return [by_name[name] for name in graphlib.TopologicalSorter(sources).static_order() if name in by_name]
