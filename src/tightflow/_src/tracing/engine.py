"""Chooses what runs a function."""

from collections.abc import Sequence
from typing import Any

from tightflow._src.core.function import Function


class Runners:
    engine = "graph"

    def __init__(self, function: Function, jit_compile: bool | None = None) -> None:
        self.run = function.run

    def for_inputs(self, inputs: Sequence[Any]) -> Any:
        return self
