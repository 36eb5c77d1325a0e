"""Lets the runtime's errors keep their class when Keras adds a layer's arguments to the message."""

import os
from typing import Any

import keras_tightflow
import tightflow as tf
from keras_tightflow.bridge.imports import when_imported


def install() -> None:
    when_imported("keras.src.utils.traceback_utils", _patch)


def _patch(traceback_utils: Any) -> None:
    augment = traceback_utils._build_augmented_exception
    traceback_utils._build_augmented_exception = lambda error, function, arguments, _, name: augment(
        error, function, arguments, tf.errors, name
    )
    traceback_utils._EXCLUDED_PATHS += (os.path.join(tf.__path__[0], "_src"), keras_tightflow.__path__[0])
