"""tf.function."""

import functools
from collections.abc import Callable
from typing import Any

from tightflow._src.core import nest, tracer
from tightflow._src.core.composite import CompositeTensor
from tightflow._src.core.function import Function
from tightflow._src.core.tensor import Tensor
from tightflow._src.core.type_spec import type_spec_from_value


def function(func: Callable[..., Any]) -> Callable[..., Any]:
    """Traces `func` once for each combination of argument types, and runs the traced graph."""
    traces: dict[Any, Any] = {}

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves = nest.flatten((args, kwargs))
        values = [leaf for leaf in leaves if isinstance(leaf, (Tensor, CompositeTensor))]
        specs = [type_spec_from_value(x) if isinstance(x, (Tensor, CompositeTensor)) else x for x in leaves]
        key = tuple(spec if type(spec).__hash__ else id(spec) for spec in specs), tuple(kwargs)
        if key not in traces:
            graph, outputs = tracer.trace(func, "function", *nest.pack_sequence_as((args, kwargs), specs))
            traces[key] = Function.from_graph(graph), graph.external_captures, outputs
        traced, captures, outputs = traces[key]
        return tracer.pack_results(outputs, traced.call(nest.flatten(values, True) + captures))

    return call
