"""Keeps preprocessing layers on this backend, where they would switch to TensorFlow's for `tf.data`."""

import importlib
import sys
from types import ModuleType
from typing import Any

from keras.src.backend.common import global_state

import tightflow as tf
from keras_tightflow.bridge.imports import when_imported
from keras_tightflow.bridge.loading import BACKEND

# Our backend under the name by which Keras picks its paths for sparse and ragged input.
_ALIAS = ModuleType("keras.src.backend.tensorflow")
vars(_ALIAS)["__getattr__"] = lambda name: getattr(importlib.import_module("keras_tightflow.src"), name)


def install() -> None:
    vars(sys.modules["keras.src.backend"])["tensorflow"] = _ALIAS
    when_imported("keras.src.utils.backend_utils", _patch)
    when_imported("keras.src.utils.tf_utils", lambda module: setattr(module, "is_ragged_tensor", _is_ragged))


def _is_ragged(value: Any) -> bool:
    return isinstance(value, tf.RaggedTensor)


def _in_graph() -> bool:
    return bool(global_state.get_global_attribute("in_tf_graph_scope")) or not tf.executing_eagerly()


def _patch(backend_utils: Any) -> None:
    dynamic = backend_utils.DynamicBackend
    set_backend, get_module = dynamic.set_backend, dynamic._get_module
    dynamic.set_backend = lambda self, name: set_backend(self, BACKEND if name == "tensorflow" else name)
    dynamic._get_module = lambda self: (
        _ALIAS if self._backend in (BACKEND, "tensorflow") else get_module(self)
    )
    backend_utils.in_tf_graph = _in_graph
    backend_utils.convert_tf_tensor = lambda outputs, dtype=None: outputs
