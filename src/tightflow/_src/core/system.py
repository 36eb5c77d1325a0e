"""Versions and logging."""

import logging
from typing import Any

from tightflow._src.native import runtime


def __getattr__(name: str) -> Any:
    # Programs compare these with TensorFlow releases, so they give the loaded library's version.
    if name in ("VERSION", "__version__"):
        return runtime.version()
    raise AttributeError(name)


def get_logger() -> logging.Logger:
    """The logger through which warnings go. It has TensorFlow's name, so that existing settings apply."""
    return logging.getLogger("tensorflow")
