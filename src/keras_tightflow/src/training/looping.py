"""Many small steps in one XLA program.

XLA would let a bad label or index through. So the loop first computes them from the batch and checks them,
and stops before a batch that fails; the graph executor then runs that one, and raises.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tightflow as tf
from tightflow._src.core import scopes, tracer
from tightflow._src.core.function import XLA_MUST_COMPILE, Function
from tightflow._src.core.symbolic import Endpoint, Node, handle_contents
from tightflow._src.native import protos
from tightflow._src.tracing import engine, engine_rule

_CHECKED = ("SparseSoftmaxCrossEntropyWithLogits", "GatherV2", "ResourceGather", "UnsortedSegmentSum")
_FEWEST_STEPS = 500  # Below this no compile is repaid, so the step is not even surveyed.
# One call copies this many elements and runs this many steps at most, so that Ctrl-C is seen soon.
_ELEMENTS_PER_CALL = 2**19
_STEPS_PER_CALL = 64


class _Check(NamedTuple):
    indices: Endpoint
    limit: int


def _limit(graph: Any, node: Node) -> int | None:
    """The number of classes, rows or segments that the node's second input counts."""
    first, _, *rest = map(graph._tensor, node.inputs)
    if node.op.type == "SparseSoftmaxCrossEntropyWithLogits":
        return first.shape[-1]
    if node.op.type == "ResourceGather":
        contents = handle_contents(first)
        return contents[0][0][graph._operation(node.index).get_attr("batch_dims")] if contents else None
    value = tf.get_static_value(rest[0])
    return None if value is None else first.shape[int(value)] if node.op.type == "GatherV2" else int(value)


def _uses_checked_ops(function: Function) -> bool:
    own = any(node.op in _CHECKED for node in function.definition.node_def)
    return own or any(map(_uses_checked_ops, function.callees))


class Prospects:
    """Whether a step can be compiled without losing an error, and after how many steps that pays."""

    def __init__(self, step: Function) -> None:
        self._step = step
        self._checks: list[_Check] = []
        self._check_nodes: set[int] = set()

    def repays(self, steps: int) -> bool:
        return steps >= _FEWEST_STEPS and steps >= self._steps_to_repay

    @functools.cached_property
    def _steps_to_repay(self) -> float:
        step, arguments = self._step, self._step.graph._arguments
        static = all(
            tensor.shape.is_fully_defined()
            for tensor in step.graph.inputs[: len(arguments)] + step.graph.outputs
        )
        if not (static and step.effects.written) or any(map(_uses_checked_ops, step.callees)):
            return math.inf
        found = engine_rule.survey(step, _CHECKED)
        if not found.compilable or found.largest > engine_rule.SMALL_TENSOR or not self._plan_checks():
            return math.inf
        return found.calls_to_repay_xla()

    def _plan_checks(self) -> bool:
        graph = self._step.graph
        for node in graph._nodes:
            if node.op.type in _CHECKED:
                if (limit := _limit(graph, node)) is None or not self._follows_from_batch(node.inputs[1]):
                    return False
                self._checks.append(_Check(node.inputs[1], limit))
        return True

    def _follows_from_batch(self, endpoint: Endpoint) -> bool:
        graph, pending = self._step.graph, [endpoint]
        while pending:
            source = pending.pop()
            node = graph._nodes[source.node]
            if source not in graph._arguments and node.index not in self._check_nodes:
                if node.op.stateful or node.functions or node.op.type == "Placeholder":
                    return False
                self._check_nodes.add(node.index)
                pending += node.inputs
        return True

    def _is_valid(self, batch: Sequence[Any]) -> Any:
        source, graph = self._step.graph, scopes.get_default_graph()
        copies = dict(zip(source._arguments, map(graph._endpoint, batch)))
        for node in (source._nodes[index] for index in sorted(self._check_nodes)):
            copy = graph._add_node(
                node.op, graph.unique_name(node.op.type), [copies[x] for x in node.inputs], node.attrs
            )
            copies.update(zip(node.outputs, copy.outputs))
        valid = tf.constant(True)
        for check in self._checks:
            indices = graph._tensor(copies[check.indices])
            valid &= tf.reduce_all((indices >= 0) & (indices < check.limit))
        return valid

    def compile(self, captures: list[Any]) -> "CompiledLoop":
        step = self._step
        shapes = [(tensor.shape, tensor.dtype) for tensor in step.graph.inputs[: len(step.graph._arguments)]]
        elements = sum(shape.num_elements() for shape, _ in shapes)
        length = min(_STEPS_PER_CALL, max(2, _ELEMENTS_PER_CALL // max(elements, 1)))

        def loop(count: Any, *stacks: Any) -> Any:
            def batch(index: Any) -> list[Any]:
                return [tf.gather(stack, index) for stack in stacks]

            def proceed(index: Any, *_: Any) -> Any:
                return (index < count) & self._is_valid(batch(index))

            def advance(index: Any, *_: Any) -> Any:
                return index + 1, *step.add_call([*batch(index), *captures])

            blanks = [tf.zeros(shape, dtype) for shape, dtype in zip(step.output_shapes, step.output_dtypes)]
            return tf.while_loop(proceed, advance, (0, *blanks))

        specs = [
            tf.TensorSpec([], tf.int32),
            *(tf.TensorSpec([length, *shape], dtype) for shape, dtype in shapes),
        ]
        with scopes.eager_mode():
            graph = tracer.trace(loop, "steps", specs).graph
        function = Function.from_graph(graph, {XLA_MUST_COMPILE: protos.AttrValue(b=True)})
        return CompiledLoop(function, graph.external_captures, length)


class CompiledLoop:
    """Runs up to `length` stacked batches in one call."""

    def __init__(self, function: Function, captures: list[Any], length: int) -> None:
        self._function, self._captures, self.length = function, captures, length
        self.usable = engine.claim_compile(function, [])

    def run(self, stacks: list[Any], count: int) -> tuple[int, list[Any]]:
        """How many of the first `count` batches it ran, and the last one's outputs."""
        try:
            done, *outputs = self._function.run([tf.constant(count), *stacks, *self._captures])
        except (
            tf.errors.InvalidArgumentError,
            tf.errors.UnimplementedError,
        ):  # XLA refuses before it starts.
            self.usable = False
            return 0, []
        return int(done), outputs
