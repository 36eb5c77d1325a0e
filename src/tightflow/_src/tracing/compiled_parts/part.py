"""What each module of this package gives for a node that it can replace."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tightflow._src.core import attrs
from tightflow._src.core.symbolic import Endpoint, Node


class Part(NamedTuple):
    body: Callable[..., Any]  # From the tensors at `inputs` to the node's output.
    inputs: list[Endpoint]
    saved_microseconds: float  # In each call, as measured on two cores.
    finish: Callable[[Any, Any], Any] | None = None
    """Ordinary ops, from the inputs and the results of `body` to the node's outputs."""
    compile_microseconds: float = 150_000


def attributes(node: Node, *names: str) -> list[Any]:
    return [attrs.deserialize(node.attrs[name]) for name in names]
