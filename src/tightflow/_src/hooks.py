"""The one way for a lower layer to reach a higher one.

`hooks.NAME` is the module that `wiring.py` registered under that name, imported on first use.
"""

import importlib
from typing import Any

_providers: dict[str, str] = {}


def provide(**modules: str) -> None:
    _providers.update(modules)


def __getattr__(name: str) -> Any:
    if name not in _providers:
        raise AttributeError(f"no module provides the hook {name!r}")
    module = globals()[name] = importlib.import_module(f"tightflow._src.{_providers[name]}")
    return module
