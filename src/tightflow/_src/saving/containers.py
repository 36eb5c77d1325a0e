"""Lists and dicts that notice new items. One stands in for a user's container while a restore waits on it."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

from tightflow._src.core.trackable import PENDING, Trackable


class _Watched(Trackable):
    """Each change is made to the user's own container, of which this one is a copy."""

    _nest_type: Any
    _original: Any

    def _refresh(self: Any) -> None:
        self._nest_type.clear(self)
        (list.extend if isinstance(self, list) else dict.update)(self, self._original)

    def _trackable_children(self: Any, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        self._refresh()
        return dict(self) if isinstance(self, dict) else {str(i): item for i, item in enumerate(self)}

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self._original), (self._original,)


def _changing(name: str) -> Callable[..., Any]:
    def change(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = getattr(self._original, name)(*args, **kwargs)
        children = self._trackable_children()
        for waiting in [key for key in vars(self).get(PENDING, ()) if key in children]:
            self._child_added(waiting, children[waiting])
        return self if result is self._original else result

    return change


class WatchedList(_Watched, list[Any]):
    _nest_type = list


class WatchedDict(_Watched, dict[Any, Any]):
    _nest_type = dict


for _name in ("__setitem__", "__delitem__", "pop", "clear"):
    setattr(WatchedList, _name, _changing(_name))
    setattr(WatchedDict, _name, _changing(_name))
for _name in ("append", "extend", "insert", "remove", "sort", "reverse", "__iadd__", "__imul__"):
    setattr(WatchedList, _name, _changing(_name))
for _name in ("update", "setdefault", "popitem", "__ior__"):
    setattr(WatchedDict, _name, _changing(_name))


class Place(NamedTuple):
    """Where a value is kept: under `name` in `holder`, which is an object or the Place of a container."""

    holder: Any
    name: str

    def _container(self) -> Any:
        return self.holder.get() if isinstance(self.holder, Place) else self.holder

    def _key(self, container: Any) -> Any:
        if isinstance(container, dict):
            return self.name
        return int(self.name) if self.name.isdecimal() else container._fields.index(self.name)

    def get(self) -> Any:
        container = self._container()
        if isinstance(container, (list, tuple, dict)):
            return container[self._key(container)]
        return getattr(container, "__dict__", {}).get(self.name)

    def set(self, value: Any) -> None:
        container = self._container()
        if isinstance(container, tuple):
            items = list(container)
            items[self._key(container)] = value
            self.holder.set(getattr(container, "_make", tuple)(items))
        elif isinstance(container, _Watched):
            container._original[self._key(container)] = value
            container._refresh()
        elif isinstance(container, (list, dict)):
            container[self._key(container)] = value
        else:
            vars(container)[self.name] = value


def watch(container: Any, place: Place | None) -> Trackable | None:
    """Puts a watched container in the place of a plain one; None where that cannot be done."""
    if place is None or type(container) not in (list, dict, collections.OrderedDict):
        return None
    if isinstance(present := place.get(), _Watched) and present._original is container:
        return present
    if present is not container:
        return None
    watched = WatchedList(container) if isinstance(container, list) else WatchedDict(container)
    watched._original = container
    place.set(watched)
    return watched
