"""Computes a tensor of a function being traced at once, as a variable's initial value must be."""

from typing import Any

from tightflow._src.core.func_graph import FuncGraph
from tightflow._src.core.function import Function
from tightflow._src.core.scopes import init_scope
from tightflow._src.core.symbolic import Endpoint, SymbolicTensor
from tightflow._src.core.tensor import Tensor


def lift(tensor: Tensor) -> Tensor:
    """`tensor`, computed outside all functions: eagerly, or in the enclosing tf.Graph."""
    if not isinstance(tensor, SymbolicTensor) or not isinstance(tensor.graph, FuncGraph):
        return tensor
    graph = tensor.graph
    outside = {inner._endpoint: outer for outer, inner in graph.captures} | graph.argument_values
    needed, pending, inputs = set(), [tensor._endpoint], {}
    while pending:
        endpoint = pending.pop()
        node = graph._nodes[endpoint.node]
        if endpoint in outside:
            inputs[endpoint] = lift(outside[endpoint])
        elif node.op.type == "Placeholder":
            raise ValueError(
                f"The initial value of a variable depends on {node.name!r}, which has no value while the "
                "function is traced. Create the variable outside the function, or from a Python callable."
            )
        elif node.index not in needed:
            needed.add(node.index)
            pending += node.inputs
    with init_scope():
        body = FuncGraph("initial_value")
        copies: dict[Endpoint, Any] = {source: body._endpoint(value) for source, value in inputs.items()}
        for node in (graph._nodes[index] for index in sorted(needed)):
            sources = [copies[source] for source in node.inputs]
            copy = body._add_node(node.op, node.name + "_copy", sources, node.attrs, node.functions)
            copies.update(zip(node.outputs, copy.outputs))
        body._results = [copies[tensor._endpoint]]
        (value,) = Function.from_graph(body).call(body.external_captures)
    value.set_shape(tensor.shape)
    return value
