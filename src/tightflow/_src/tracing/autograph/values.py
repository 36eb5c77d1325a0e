"""The values that rewritten code keeps in its variables, and stand-ins for those that it lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tightflow._src.control.subgraphs import as_value
from tightflow._src.control.tensor_array import TensorArray, TensorArraySpec
from tightflow._src.core import nest
from tightflow._src.core.type_spec import TypeSpec
from tightflow._src.native import _eager
from tightflow._src.primitives.creation import zeros

GetState = Callable[[], tuple[Any, ...]]
SetState = Callable[[Any], None]


class Undefined:
    """The value of a variable that has not been assigned on this path."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<undefined {self.name!r}>"


class UndefinedReturnValue:
    """The result of a function on a path that has not returned yet."""


def ld(value: Any) -> Any:
    if type(value) is Undefined:
        raise UnboundLocalError(f"{value.name!r} is used before assignment")
    return value


def ldu(read: Callable[[], Any], name: str) -> Any:
    """Reads an attribute or an item that may not exist yet."""
    try:
        return read()
    except (KeyError, AttributeError, NameError):
        return Undefined(name)


def is_missing(value: Any) -> bool:
    return type(value) in (Undefined, UndefinedReturnValue)


def is_staged(value: Any) -> bool:
    """Whether control flow on `value` belongs in the graph being built, rather than in Python."""
    return isinstance(value, _eager.Operand) and _eager.current_graph() is not None


def describe(name: str) -> str:
    return "The return value" if name.startswith("retval_") else repr(name)


def as_graph_value(leaf: Any) -> Any:
    """The leaf as a tensor or composite; None if it is an object that a graph cannot carry."""
    try:
        return None if leaf is None or is_missing(leaf) else as_value(leaf)
    except (TypeError, ValueError):
        if isinstance(leaf, _eager.Operand):
            raise
        return None


def filler(spec: TypeSpec) -> Any:
    """Some value of this type, for a path on which it is never read."""
    if isinstance(spec, TensorArraySpec):
        return TensorArray(spec._dtype, 0, spec._dynamic_size, element_shape=spec._element_shape)
    return nest.map_structure(
        lambda part: zeros([extent or 0 for extent in part.shape._dims or ()], part.dtype),
        spec,
        expand_composites=True,
    )
