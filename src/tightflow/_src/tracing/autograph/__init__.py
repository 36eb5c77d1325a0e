"""AutoGraph."""

from typing import Any


def convert(function: Any) -> Any:
    return function


def call_traced(function: Any, args: Any, kwargs: Any, enabled: bool) -> Any:
    return function(*args, **kwargs)
