"""The patches that must be in place while Keras is still being imported."""

import importlib

from keras.src.backend import config
from keras.src.backend.common import dtypes

from keras_tightflow.bridge import files, identity, imports, preprocessing, tracebacks
from keras_tightflow.bridge.loading import BACKEND


class _AllowedDtypes(frozenset[str]):
    """Importing ml_dtypes is slow. It teaches NumPy the names of its types when Keras first meets one."""

    def __contains__(self, name: object) -> bool:
        if name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
            importlib.import_module("ml_dtypes")
        return super().__contains__(name)


def install() -> None:
    # Keras asks again after the environment has been restored.
    config.PLUGGABLE_BACKENDS |= {BACKEND}
    _keep_64_bits()
    dtypes.ALLOWED_DTYPES_SET = _AllowedDtypes(dtypes.ALLOWED_DTYPES_SET)
    imports.defer_optional_packages()
    identity.install()
    preprocessing.install()
    files.install()
    tracebacks.install()


def _keep_64_bits() -> None:
    config._X64_BACKENDS |= {BACKEND}
    config.set_x64_mode("explicit_x64")
    dtypes.PYTHON_DTYPES_MAP.update({int: "int64", "int": "int64"})
