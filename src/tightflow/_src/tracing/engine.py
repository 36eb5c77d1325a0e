"""Chooses what runs a function, for each set of input shapes, by counting calls and never by the clock.

Every function starts on the graph executor. A hot one may move to the single-threaded executor
("inline") or to Grappler, and to XLA once its calls would have repaid the compile; `engine_rule` says
which may.
"""

from __future__ import annotations

import math
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

from tightflow._src.core import attrs
from tightflow._src.core.function import XLA_MUST_COMPILE, Function
from tightflow._src.native import errors, runtime
from tightflow._src.tracing import engine_rule

GRAPH, INLINE, GRAPPLER, XLA = "graph", "inline", "grappler", "xla"

MIXED = "mixed"  # The graph executor, with some parts handed to XLA.

CALLS_BEFORE_SURVEY = 100
MAX_COMPILES = 64
"""For the process. The runtime never returns the third of a megabyte that each compiled program takes."""
MAX_SHAPES = 32
"""Of one trace. Calls with further shapes stay on the graph executor."""
_NEVER = sys.maxsize

_promoting = os.environ.get("TIGHTFLOW_ENGINE_PROMOTION", "1").lower() not in ("0", "false", "off", "no")
_compiled: set[tuple[str, Any]] = set()
_lock = threading.Lock()


def set_engine_promotion(enabled: bool) -> None:
    """Whether hot functions may leave the graph executor. `jit_compile=True` is obeyed either way.

    It is on unless the environment has TIGHTFLOW_ENGINE_PROMOTION=0.
    """
    global _promoting
    _promoting = bool(enabled)


def get_engine_promotion() -> bool:
    """The setting of `set_engine_promotion`."""
    return _promoting


def _shapes(inputs: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([tensor._dims for tensor in inputs])


def claim_compile(function: Function, inputs: Sequence[Any]) -> bool:
    key = function.name, _shapes(inputs)
    with _lock:
        if len(_compiled) < MAX_COMPILES:
            _compiled.add(key)
        return key in _compiled


class Runner:
    """Runs one function on eager inputs of one set of shapes, unseen by tapes, and promotes it when hot."""

    def __init__(self, function: Function, jit_compile: bool | None = None) -> None:
        self.function, self._jit_compile = function, jit_compile
        self._engine = XLA if function.must_compile else GRAPH
        self._promoted: Function | None = None
        self._attrs: dict[bytes, bytes] | None = None
        self._calls = self._expected_calls = 0
        self._next_review: float = _NEVER if function.must_compile else CALLS_BEFORE_SURVEY

    def expect(self, calls: int) -> None:
        """Counts calls that are sure to come towards repaying a compile."""
        self._expected_calls = self._calls + calls

    @property
    def engine(self) -> str:
        return self._engine if _promoting or self.function.must_compile else GRAPH

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        if self._attrs is None or not _promoting:
            outputs = (_promoting and self._promoted or self.function).run(inputs)
        else:
            outputs = self._run_promoted(inputs)
        self._calls += 1
        if _promoting and (self._calls >= self._next_review or self._expected_calls >= self._next_review):
            self._review(inputs)
        return outputs

    def _run_promoted(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            return self.function.run(inputs, self._attrs)
        except errors.OpError:
            pass  # Nothing has changed yet: XLA refuses before it starts, and the others only read.
        # If the inputs are at fault, the graph executor says which op failed.
        outputs = self.function.run(inputs)
        self._engine, self._attrs, self._next_review = GRAPH, None, _NEVER
        return outputs

    def _is_due(self, calls: float) -> bool:
        """Whether that many calls are made or expected; if not, the next review is then."""
        if max(self._calls, self._expected_calls) < calls:
            self._next_review = min(self._next_review, calls)
            return False
        return True

    def _review(self, inputs: Sequence[Any]) -> None:
        self._next_review = _NEVER
        found, may_compile = engine_rule.survey(self.function), self._jit_compile is None
        if not found.compilable and engine_rule.gains_from_grappler(self.function):
            self._use(GRAPPLER, "config_proto", "string", runtime.config.SerializeToString())
            return
        if may_compile and not found.compilable and self.function.effects.written:
            from tightflow._src.tracing.compiled_parts.rewriting import Rewrite

            rewrite = Rewrite(self.function)
            if self._is_due(rewrite.calls_to_repay()):
                self._engine, self._promoted = MIXED, rewrite.apply(lambda part: claim_compile(part, []))
            return
        if max([found.largest, *map(math.prod, _shapes(inputs))]) > engine_rule.SMALL_TENSOR:
            return
        if may_compile and found.compilable and self._is_due(found.calls_to_repay_xla()):
            if claim_compile(self.function, inputs):
                self._use(XLA, XLA_MUST_COMPILE, "bool", True)
                return
        if found.inlinable:
            self._use(INLINE, "executor_type", "string", "SINGLE_THREADED_EXECUTOR")

    def _use(self, engine: str, attribute: str, kind: str, value: Any) -> None:
        self._engine, self._attrs = engine, {attribute.encode(): attrs.serialize(attribute, kind, value)}


class Runners:
    """The runners of one trace, whose inputs may have several shapes."""

    def __init__(self, function: Function, jit_compile: bool | None = None) -> None:
        self._function, self._jit_compile = function, jit_compile
        self._by_shapes: dict[Any, Runner] = {}
        self._overflow = Runner(function, jit_compile)
        self._overflow._next_review = _NEVER

    @property
    def engine(self) -> str:
        """That of the shapes called most often."""
        return max([self._overflow, *self._by_shapes.values()], key=lambda runner: runner._calls).engine

    def for_inputs(self, arguments: Sequence[Any]) -> Runner:
        shapes = _shapes(arguments)
        runner = self._by_shapes.get(shapes)
        if runner is None and len(self._by_shapes) < MAX_SHAPES:
            runner = self._by_shapes.setdefault(shapes, Runner(self._function, self._jit_compile))
        return runner or self._overflow
