"""Imports Keras on this backend, and leaves the environment as it was."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType

from keras_tightflow.bridge import imports

BACKEND = "tightflow"
_SETTINGS = {"KERAS_BACKEND": BACKEND, "KERAS_ALLOW_UNOFFICIAL_BACKEND": "1"}
_SET_BY_KERAS = ("TF_FORCE_GPU_ALLOW_GROWTH",)


def import_keras() -> ModuleType:
    """The module that the official package calls `tf.keras`: Keras with its Keras 2 names."""
    config = sys.modules.get("keras.src.backend.config")
    if config is not None and config.backend() != BACKEND:
        raise ImportError(
            f"tf.keras needs Keras on the tightflow backend, but Keras was already imported on the "
            f"{config.backend()!r} backend, and a process can have only one. Import tightflow.keras before "
            "keras, or set KERAS_BACKEND=tightflow and KERAS_ALLOW_UNOFFICIAL_BACKEND=1."
        )
    imports.defer_optional_packages()
    with backend_selected():
        return importlib.import_module("keras._tf_keras.keras")


@contextlib.contextmanager
def backend_selected() -> Iterator[None]:
    """Sets the variables by which Keras chooses its backend, for the length of its import."""
    before = {name: os.environ.get(name) for name in (*_SETTINGS, *_SET_BY_KERAS)}
    os.environ.update(_SETTINGS)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def public_modules(name: str) -> dict[str, ModuleType]:
    """Keras and its public submodules, by the names that they have under `name`."""
    found: dict[str, ModuleType] = {}
    pending = [(name, import_keras())]
    while pending:
        path, module = pending.pop()
        found[path] = module
        for attribute, value in vars(module).items():
            if isinstance(value, ModuleType) and value.__name__.startswith("keras.") and attribute[0] != "_":
                pending.append((f"{path}.{attribute}", value))
    return found
