"""Where two models first part.

Nodes are matched by what they compute, not by their names: by op, attributes and matched inputs. Only
placeholders and variables must also have the same name. Private attributes and explicit defaults are ignored.
"""

import hashlib
from typing import Any

import numpy as np

from tightflow._src.core import tensor_proto
from tightflow._src.core.dispatch import describe as describe_op
from tightflow._src.core.graph_order import inputs_first, producer
from tightflow._src.diagnostics.model_contents import Contents, describe
from tightflow._src.native import errors

_NAMED = ("Placeholder", "PlaceholderWithDefault", "VarHandleOp", "VariableV2", "Variable")
_EXPANDED_AT_MOST = 2**24


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _called(node: Any) -> list[str]:
    listed = (
        [attr.func] if attr.HasField("func") else attr.list.func for _, attr in sorted(node.attr.items())
    )
    return [function.name for functions in listed for function in functions]


class _Side:
    def __init__(self, graph: Any) -> None:
        self.functions = {function.signature.name: function for function in graph.library.function}
        self._function_digests: dict[str, str] = {}

    def attributes(self, node: Any) -> dict[str, Any]:
        try:
            defaults = {attr.name: attr.default_value for attr in describe_op(node.op).definition.attr}
        except errors.NotFoundError:
            defaults = {}
        given = {key: attr for key, attr in node.attr.items() if key[0] != "_" and attr != defaults.get(key)}
        return {key: self._value(attr) for key, attr in sorted(given.items())}

    def _value(self, attr: Any) -> Any:
        if attr.HasField("func") or attr.list.func:
            return [self._function(function.name) for function in attr.list.func or [attr.func]]
        dims = [dim.size for dim in attr.tensor.tensor_shape.dim]
        if attr.HasField("tensor") and np.prod(dims, dtype=float) <= _EXPANDED_AT_MOST:
            array = tensor_proto.make_ndarray(attr.tensor)  # One value has several encodings.
            return dims, array.tolist() if array.dtype == object else hashlib.sha256(
                array.tobytes()
            ).hexdigest()
        return attr.SerializeToString(deterministic=True)

    def _function(self, name: str) -> str:
        if name in self.functions and name not in self._function_digests:
            self._function_digests[name] = "recursive"
            function = self.functions[name]
            digests = self.digests(function.node_def, function)
            results = [self.source(function.ret[arg.name], digests) for arg in function.signature.output_arg]
            effects = sorted(digests.get(node, "") for node in function.control_ret.values())
            self._function_digests[name] = _digest(results, effects)
        return self._function_digests.get(name, name)

    def source(self, reference: str, digests: dict[str, str]) -> Any:
        output = [part for part in reference.split(":")[1:] if part != "0"]
        return digests.get(producer(reference)), output, reference.startswith("^")

    def digests(self, nodes: Any, function: Any = None) -> dict[str, str]:
        arguments = () if function is None else function.signature.input_arg
        digests = {
            argument.name: _digest(position, argument.type) for position, argument in enumerate(arguments)
        }
        for node in inputs_first(nodes):
            sources = [self.source(reference, digests) for reference in node.input]
            digests[node.name] = _digest(
                node.op, node.op in _NAMED and node.name, self.attributes(node), sources
            )
        return digests


def _first_parting(
    sides: tuple[_Side, _Side], bodies: list[Any], functions: list[Any], depth: int = 0
) -> Any:
    digests = [side.digests(*pair) for side, *pair in zip(sides, bodies, functions)]
    known = [set(found.values()) for found in digests]
    unmatched = [
        [n for n in inputs_first(bodies[i]) if digests[i][n.name] not in known[1 - i]] for i in (0, 1)
    ]
    if not any(unmatched):
        return None
    first: Any = next(iter(unmatched[0]), None)

    def likeness(node: Any) -> tuple[bool, ...]:
        inputs = [[side.source(r, d) for r in n.input] for side, d, n in zip(sides, digests, (first, node))]
        return node.name == first.name, inputs[0] == inputs[1], node.op == first.op

    pair = (
        first,
        next(iter(unmatched[1]), None) if first is None else max(unmatched[1], key=likeness, default=None),
    )
    differing = []
    if None not in pair:
        ours, theirs = (side.attributes(node) for side, node in zip(sides, pair))
        differing = [key for key in sorted({*ours, *theirs}) if ours.get(key) != theirs.get(key)]
        for names in zip(*map(_called, pair)) if depth < 50 else ():
            inner: list[Any] = [side.functions.get(name) for side, name in zip(sides, names)]
            if None not in inner and (
                found := _first_parting(sides, [f.node_def for f in inner], inner, depth + 1)
            ):
                return found
    return {
        "functions": [function and function.signature.name for function in functions],
        "first": pair[0] and describe(pair[0]),
        "second": pair[1] and describe(pair[1]),
        "attributes": differing,
    }


def first_difference(first: Contents, second: Contents) -> dict[str, Any] | None:
    """The first operation, or else the first saved variable, in which two models differ."""
    graphs = first.graph, second.graph
    if found := _first_parting(
        (_Side(graphs[0]), _Side(graphs[1])), [graph.node for graph in graphs], [None, None]
    ):
        return found
    if first.checkpoint is None or second.checkpoint is None:
        return None
    listed = [
        {variable["name"]: variable for variable in contents.variables()} for contents in (first, second)
    ]
    for name in sorted({*listed[0], *listed[1]}):
        pair = {"first": listed[0].get(name), "second": listed[1].get(name)}
        if pair["first"] != pair["second"]:
            return pair | {"attributes": []}
        a, b = (np.asarray(reader.get_tensor(name)) for reader in (first.checkpoint, second.checkpoint))
        if not np.array_equal(a, b, equal_nan=a.dtype.kind in "fc"):
            return pair | {"attributes": ["value"]}
    return None
