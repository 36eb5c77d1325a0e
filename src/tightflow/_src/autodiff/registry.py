"""Which rule differentiates which op.

A rule is `rule(op, *upstream)`: `op` is a `Record`, with `inputs`, `outputs`, `get_attr(name)` and
`needs(index)`, and there is one upstream gradient for each output. It returns one gradient for each
input; None, or a missing tail, means that no gradient flows there.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from tightflow._src.autodiff import rules

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Rule(NamedTuple):
    function: Callable[..., Any] | None  # None for an op that has no gradient.
    takes_none: bool = False  # Unused outputs' gradients come as None rather than zeros.
    takes_slices: bool = False  # IndexedSlices come as they are, rather than made dense.


RULES: dict[str, Rule] = {}

# Rule files load one at a time until the op is found, these first.
_COMMON = ("arithmetic", "variables", "reductions", "shapes", "elementwise")
_unloaded = sorted(
    (found.name for found in pkgutil.iter_modules(rules.__path__)), key=lambda name: name not in _COMMON
)


def _register(op_type: str, new: Rule) -> None:
    if op_type in RULES:
        raise KeyError(f"A gradient is already registered for {op_type!r}.")
    RULES[op_type] = new


def rule(
    *op_types: str, takes_none: bool = False, takes_slices: bool = False
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        for op_type in op_types:
            _register(op_type, Rule(function, takes_none, takes_slices))
        return function

    return register


def not_differentiable(*op_types: str) -> None:
    for op_type in op_types:
        _register(op_type, Rule(None))


def _find(op_type: str) -> Rule | None:
    for name in list(_unloaded):
        if op_type in RULES:
            break
        importlib.import_module(f"{rules.__name__}.{name}")
        if name in _unloaded:
            _unloaded.remove(name)
    return RULES.get(op_type)


def load_all() -> dict[str, Rule]:
    _find("")
    return RULES


def lookup(op_type: str) -> Rule:
    found = RULES.get(op_type) or _find(op_type)
    if found is None:
        raise LookupError(
            f"No gradient is defined for the op {op_type!r}. Wrap its result in tf.stop_gradient, or supply "
            "one with tf.custom_gradient or tf.RegisterGradient."
        )
    return found


class RegisterGradient:
    """A decorator that makes `function(op, *upstream)` the gradient of an op type, or of an override name."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError("op_type must be a string")
        self._op_type = op_type

    def __call__(self, function: _Function) -> _Function:
        _find(self._op_type)
        _register(self._op_type, Rule(function))
        return function


def no_gradient(op_type: str) -> None:
    """Declares that no gradient flows through ops of this type."""
    if not isinstance(op_type, str):
        raise TypeError("op_type must be a string")
    _find(op_type)
    not_differentiable(op_type)
