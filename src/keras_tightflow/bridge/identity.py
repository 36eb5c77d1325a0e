"""Stands in for TensorFlow where Keras imports it, or keeps a feature for the backend of that name."""

from types import SimpleNamespace
from typing import Any

from keras.src.backend import config
from keras.src.utils import module_utils

import tightflow as tf
from keras_tightflow.bridge.imports import when_imported
from tightflow._src.core import scopes
from tightflow._src.core.composite import CompositeTensor
from tightflow._src.core.tensor import EagerTensor

# What these do for TensorFlow alone, they do through its public API.
TOLD_TENSORFLOW = (
    "export.tfsm_layer",
    "layers.normalization.batch_normalization",
    "layers.preprocessing.feature_space",
    "layers.preprocessing.hashed_crossing",
    "layers.preprocessing.integer_lookup",
    "layers.preprocessing.string_lookup",
    "layers.preprocessing.text_vectorization",
    "utils.image_dataset_utils",
)


class _TensorFlowConfig:
    """Keras's settings, but for the name of the backend."""

    def backend(self) -> str:
        return "tensorflow"

    def __getattr__(self, name: str) -> Any:
        return getattr(config, name)


def install() -> None:
    stand_in = module_utils.tensorflow
    stand_in.module, stand_in._available = tf, True
    stand_in.__internal__ = SimpleNamespace(
        CompositeTensor=CompositeTensor,
        EagerTensor=EagerTensor,
        eager_context=SimpleNamespace(eager_mode=scopes.eager_mode),
        tf2=SimpleNamespace(enabled=lambda: True),
    )
    module_utils.gfile.name = "tightflow.io.gfile"
    for name in TOLD_TENSORFLOW:
        when_imported(f"keras.src.{name}", lambda module: setattr(module, "config", _TensorFlowConfig()))
    when_imported("keras.src.callbacks.tensorboard", _use_our_summaries)
    when_imported("keras.src.export.tfsm_layer", _share_loaded_variables)
    when_imported("keras.src.legacy.saving.json_utils", _name_type_specs)


def _use_our_summaries(tensorboard: Any) -> None:
    tensorboard.TensorBoard.summary = property(lambda self: tf.summary)


def _share_loaded_variables(tfsm_layer: Any) -> None:
    from keras_tightflow.src.tracking import SharedVariable

    # Keras would copy each variable, and training the copy would not change the loaded functions.
    tfsm_layer.TFSMLayer._add_existing_weight = lambda layer, weight: layer._track_variable(
        SharedVariable(weight)
    )


def _name_type_specs(json_utils: Any) -> None:
    """Legacy files name a spec's class as TensorFlow's registry does."""
    encode, decode = json_utils.get_json_type, json_utils._decode_helper
    known = "tf.TensorSpec", "tf.RaggedTensorSpec", "tf.SparseTensorSpec"

    def require_known(name: str) -> str:
        if name not in known:
            raise ValueError(f"No TypeSpec has been registered as {name!r}; a legacy file can hold {known}.")
        return name

    def get_json_type(value: Any) -> Any:
        if not isinstance(value, tf.TypeSpec):
            return encode(value)
        name = require_known(f"tf.{type(value).__name__}")
        return {"class_name": "TypeSpec", "type_spec": name, "serialized": value._serialize()}

    def decode_helper(value: Any, *args: Any, **kwargs: Any) -> Any:
        if not (isinstance(value, dict) and value.get("class_name") == "TypeSpec"):
            return decode(value, *args, **kwargs)
        kind = getattr(tf, require_known(value["type_spec"]).removeprefix("tf."))
        return kind._deserialize(decode(value["serialized"]))

    json_utils.get_json_type, json_utils._decode_helper = get_json_type, decode_helper
