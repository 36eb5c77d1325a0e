"""What an object tells checkpoints and SavedModels about itself."""

from collections.abc import Mapping
from typing import Any


class Trackable:
    """A node in the graph of objects that is saved: named children, and tensors of its own."""

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """The objects saved under this one. `save_type` is "checkpoint" or "savedmodel"."""
        return {}

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """This object's own state, by the attribute names that the checkpoint uses."""
        return {}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        """Takes back what `_serialize_to_tensors` gave."""
