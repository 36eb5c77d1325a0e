"""Finding a function's parts, and putting calls to XLA in their place."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tightflow._src.core import config, dtypes, scopes, tracer
from tightflow._src.core.effects import order_effects
from tightflow._src.core.func_graph import FuncGraph
from tightflow._src.core.function import XLA_MUST_COMPILE, Function
from tightflow._src.core.function_def import needed_nodes
from tightflow._src.core.symbolic import Node
from tightflow._src.core.type_spec import type_spec_from_value
from tightflow._src.native import errors, library, protos
from tightflow._src.primitives.creation import zeros
from tightflow._src.tracing.compiled_parts import convolutions, pooling, recurrent
from tightflow._src.tracing.compiled_parts.part import Part

_OP_TYPES = frozenset(("MaxPool", "Conv2D", "BlockLSTMGradV2"))
_LEAST_SAVED_MICROSECONDS = 150  # A call into XLA costs some tens of them.


def _part_for(graph: FuncGraph, node: Node, families: list[ModuleType]) -> Part | None:
    if node.device or node.control or not node.outputs or node.outputs[0].dtype is not dtypes.float32:
        return None
    part = next(filter(None, (family.part_for(graph, node) for family in families)), None)
    if part is None or part.saved_microseconds < _LEAST_SAVED_MICROSECONDS:
        return None
    return part if all(graph._tensor(source).shape.is_fully_defined() for source in part.inputs) else None


class Rewrite:
    """The parts of one function. It has none on a GPU, or if a copy would restart a random stream."""

    def __init__(self, function: Function) -> None:
        self._function, self._parts = function, {}
        promising = any(node.op in _OP_TYPES for node in function.definition.node_def)
        if promising and not (function.effects.own_state or config.get_visible_devices("GPU")):
            graph = function.graph
            nodes = needed_nodes(graph, order_effects(graph))
            # oneDNN's image kernels are as fast as XLA's.
            families = [recurrent] if library.uses_onednn() else [recurrent, pooling, convolutions]
            parts = {node.index: part for node in nodes if (part := _part_for(graph, node, families))}
            used = {source.node for node in nodes for source in (parts.get(node.index) or node).inputs}
            used.update(result.node for result in graph._results)
            self._parts = {index: part for index, part in parts.items() if index in used}

    def calls_to_repay(self) -> float:
        saved = sum(part.saved_microseconds for part in self._parts.values())
        return sum(part.compile_microseconds for part in self._parts.values()) / saved if saved else math.inf

    def apply(self, may_compile: Callable[[Function], bool]) -> Function:
        """A function with the same inputs, outputs and effects."""
        source = self._function.graph
        with scopes.eager_mode():
            compiled = {index: _compile(source, part, may_compile) for index, part in self._parts.items()}
            graph = FuncGraph(source.name)
        copies = {
            x._endpoint: graph.add_argument(x.dtype, x.shape, None, x._handle_data)._endpoint
            for x in source.inputs
        }
        numbers = {old.node: new.node for old, new in copies.items()}
        with graph.as_default():
            for node in source._nodes:
                if node.index in numbers:
                    continue
                if (function := compiled.get(node.index)) is not None:
                    part = self._parts[node.index]
                    tensors = [graph._tensor(copies[x]) for x in part.inputs]
                    results: Any = function.add_call(tensors)
                    copy = results[0].op._node
                    outputs = [
                        x._endpoint for x in (part.finish(tensors, results) if part.finish else results)
                    ]
                else:
                    inputs, control = [copies[x] for x in node.inputs], [numbers[i] for i in node.control]
                    copy = graph._add_node(
                        node.op, node.name + "/copy", inputs, node.attrs, node.functions, control, node.device
                    )
                    outputs = copy.outputs
                copy.site, numbers[node.index] = node.site, copy.index
                for old, new in zip(node.outputs, outputs):
                    copies[old] = new
                    graph._tensor(new).set_shape(source._tensor(old).shape)
        graph._results = [copies[endpoint] for endpoint in source._results]
        graph.control_outputs = [numbers[index] for index in source.control_outputs]
        return Function.from_graph(graph)


def _compile(graph: FuncGraph, part: Part, may_compile: Callable[[Function], bool]) -> Function | None:
    specs: list[Any] = [type_spec_from_value(graph._tensor(source)) for source in part.inputs]
    body = tracer.trace(part.body, "part", specs).graph
    function = Function.from_graph(
        body, dict.fromkeys((XLA_MUST_COMPILE, "_noinline"), protos.AttrValue(b=True))
    )
    if not may_compile(function):
        return None
    try:  # Now, since a refusal in the middle of a step would come after some of its effects.
        trial = tracer.trace(lambda *tensors: function.add_call(tensors), "trial", specs).graph
        Function.from_graph(trial).run([zeros(spec.shape, spec.dtype) for spec in specs])
    except errors.OpError:
        return None
    return function
