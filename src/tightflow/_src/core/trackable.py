"""What an object tells checkpoints and SavedModels about itself."""

from collections.abc import Callable, Mapping
from typing import Any

PENDING = "_pending_restores"
"""The attribute in which an object keeps, by child name, the restores that wait for that child."""


class Trackable:
    """A node in the graph of objects that is saved: named children, and tensors of its own."""

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """The objects saved under this one. `save_type` is "checkpoint" or "savedmodel".

        Values may be trackables, functions, or lists, tuples and dicts of them; others are skipped.
        """
        return {}

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """This object's own state, by the attribute names that the checkpoint uses."""
        return {}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        """Takes back what `_serialize_to_tensors` gave."""

    def _saved_object(self) -> Any:
        """What is saved in this object's place. A wrapper around a variable gives the variable."""
        return self

    def _await_child(self, name: str, restore: Callable[[Any, Any], bool]) -> None:
        """Keeps `restore(parent, child)` for when the child appears. A later checkpoint displaces it."""
        vars(self).setdefault(PENDING, {})[name] = restore

    def _child_added(self, name: str, child: Any) -> None:
        """Call this once a new child is in place, so that a restore that waits for it can go on."""
        pending = vars(self).get(PENDING)
        if pending and name in pending and pending[name](self, child):
            del pending[name]
