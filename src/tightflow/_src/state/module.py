"""Objects whose attributes are saved with them.

Lists, tuples and dicts stay the user's own objects: they are looked into when something is saved.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from tightflow._src.core import nest, scopes
from tightflow._src.core.trackable import PENDING, Trackable
from tightflow._src.state.variable import Variable


def is_function(value: Any) -> bool:
    """Whether `value` is a `tf.function` or a concrete function; both live in a higher layer."""
    kind = type(value)
    return hasattr(kind, "get_concrete_function") or (callable(value) and hasattr(kind, "structured_outputs"))


class AutoTrackable(Trackable):
    """Saves the variables, trackables and functions among its attributes, and in their containers."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if PENDING in self.__dict__:
            self._child_added(name, value)

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        children = {name: value for name, value in vars(self).items() if name != PENDING}
        if save_type == "savedmodel":
            for name in dir(type(self)):
                declared = getattr(type(self), name, None)
                if name not in children and (is_function(declared) or isinstance(declared, property)):
                    with contextlib.suppress(Exception):  # A property may not be ready to be read.
                        if is_function(value := getattr(self, name)):
                            children[name] = value
        return children

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != PENDING}


class Module(AutoTrackable):
    """A named container of variables, other modules and the functions that use them."""

    _TF_MODULE_IGNORED_PROPERTIES = frozenset([PENDING])

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__).lower()
        elif not re.fullmatch(r"[a-zA-Z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier.")
        self._name = name
        with scopes.name_scope(name) as scope:
            self._scope_name = scope

    @property
    def name(self) -> str:
        """The name given to the constructor, or the class's name in snake case."""
        return self._name

    @property
    def name_scope(self) -> scopes.name_scope:
        """This module's name scope, nested as it was when the module was made."""
        return scopes.name_scope(self._scope_name)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """This module's variables by attribute name, then those of its submodules."""
        return tuple(self._flatten(predicate=_is_variable, expand_composites=True))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(variable for variable in Module.variables.__get__(self) if variable.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are not trainable."""
        return tuple(variable for variable in Module.variables.__get__(self) if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules among this one's attributes, and theirs in turn."""
        return tuple(self._flatten(predicate=lambda value: isinstance(value, Module)))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a method so that it runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    def _flatten(
        self,
        recursive: bool = True,
        predicate: Callable[[Any], bool] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None,
        with_path: bool = False,
        expand_composites: bool = False,
    ) -> Iterator[Any]:
        """The leaves of the attributes that satisfy `predicate`: each once, or with every path to it."""
        seen = {id(self): self}
        pending: list[tuple[Any, tuple[Any, ...], tuple[int, ...]]] = [(self, (), ())]
        while pending:
            module, prefix, ancestors = pending.pop()
            below = []
            for path, leaf in _leaves(module, attribute_traversal_key, with_path, expand_composites):
                if not with_path:
                    if id(leaf) in seen:
                        continue
                    seen[id(leaf)] = leaf
                if predicate is None or predicate(leaf):
                    yield (prefix + path, leaf) if with_path else leaf
                if recursive and isinstance(leaf, Module) and id(module) not in ancestors:
                    below.append((leaf, prefix + path, (*ancestors, id(module)) if with_path else ()))
            pending += reversed(below)


def _is_variable(value: Any) -> bool:
    return isinstance(value, Variable)


def _leaves(module: Module, key: Any, with_path: bool, expand: bool) -> Iterator[tuple[tuple[Any, ...], Any]]:
    attributes = vars(module)
    for name in sorted(attributes.keys() - module._TF_MODULE_IGNORED_PROPERTIES, key=key):
        try:
            if with_path:
                found = nest.flatten_with_paths(attributes[name], (name,))
            else:
                found = [((), leaf) for leaf in nest.flatten(attributes[name])]
        except (TypeError, ValueError) as error:
            raise ValueError(f"Cannot look into the attribute {name!r} of the module: {error}") from None
        for path, leaf in found:
            if expand and nest.is_composite(leaf) and not isinstance(leaf, (Module, Trackable)):
                yield from ((path, part) for part in nest.flatten(leaf, expand_composites=True))
            else:
                yield path, leaf
