"""The patches that must be in place while Keras is still being imported."""

from keras.src.backend import config
from keras.src.backend.common import dtypes
from keras.src.utils import module_utils

import tightflow
from keras_tightflow.bridge.loading import BACKEND


def install() -> None:
    _register_backend()
    _stand_in_for_tensorflow()
    _keep_64_bits()


def _register_backend() -> None:
    # Keras asks again after the environment has been restored.
    config.PLUGGABLE_BACKENDS |= {BACKEND}


def _stand_in_for_tensorflow() -> None:
    module_utils.tensorflow.module, module_utils.tensorflow._available = tightflow, True
    module_utils.gfile.name = "tightflow.io.gfile"


def _keep_64_bits() -> None:
    config._X64_BACKENDS |= {BACKEND}
    config.set_x64_mode("explicit_x64")
    dtypes.PYTHON_DTYPES_MAP.update({int: "int64", "int": "int64"})
