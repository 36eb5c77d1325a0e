"""The backend's base class of every layer."""

from typing import Any

from keras_tightflow.src.tracking import Tracked

_INDEXES = ("_trainable_variables", "_non_trainable_variables", "_layers")


class BackendLayer(Tracked):
    def _saved_attributes(self: Any, save_type: str) -> dict[str, Any]:
        attributes = super()._saved_attributes(save_type)
        # A value's key is the first shortest path to it, and the official keys do not go through Keras's own
        # lists. They come last, for weights and layers that have no attribute of their own.
        attributes |= {name: attributes.pop(name, None) for name in _INDEXES}
        if attributes.get("_functional") is not None:
            del attributes["_layers"]
        if save_type == "savedmodel":  # Functions may use state that a checkpoint leaves out.
            attributes["_seed_states"] = [generator.state for generator in self._seed_generators]
            attributes["_metric_variables"] = [metric.variables for metric in self._metrics]
        return attributes

    def _default_signatures(self) -> dict[str, Any]:
        """What `tf.saved_model.save` serves when it is given this layer and no signatures."""
        from keras_tightflow.src.export import default_signatures

        return default_signatures(self)
