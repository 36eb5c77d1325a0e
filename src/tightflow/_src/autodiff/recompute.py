"""Trading time for memory: running a function again when its gradient is needed."""

from collections.abc import Callable
from typing import Any

from tightflow._src.autodiff.backprop import backpropagate
from tightflow._src.control.custom_gradient import (
    Decorated,
    attach_gradient,
    call_watching_variables,
    source_of,
)
from tightflow._src.control.subgraphs import as_value
from tightflow._src.core import nest
from tightflow._src.core.scopes import control_dependencies, paused_tapes
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Tape, thread_state
from tightflow._src.primitives.casts import identity


def _call_recomputing(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    with paused_tapes():
        result, variables = call_watching_variables(function, args, kwargs)

    def gradient(upstream: list[Any]) -> list[Any]:
        seeds = [source_of(seed) for seed in upstream]
        # Waiting for the gradient keeps the runtime from running the copy early, or merging the two.
        with control_dependencies([seed for seed in seeds if seed is not None]):
            again = nest.map_structure(lambda v: identity(v) if isinstance(v, Tensor) else v, args)
        sources = [source_of(value) for value in [*nest.flatten(again), *variables]]
        watched, tape, state = (
            [source for source in sources if source is not None],
            Tape(False),
            thread_state(),
        )
        for source in watched:
            tape.watch(source)
        before = state.tapes
        state.tapes = (tape, *before)
        try:
            targets: list[Any] = [
                source_of(as_value(leaf)) for leaf in nest.flatten(function(*again, **kwargs))
            ]
        finally:
            state.tapes = before
        found = iter(backpropagate(tape.records, targets, watched, seeds, consume=True))
        return [None if source is None else next(found) for source in sources]

    return attach_gradient(result, args, variables, gradient)


def recompute_grad(f: Callable[..., Any]) -> Any:
    """A function like `f` that keeps no intermediate results, but runs again during the backward pass.

    Gradients flow to its positional arguments and to the trainable variables that it uses.
    """
    return Decorated(_call_recomputing, f)
