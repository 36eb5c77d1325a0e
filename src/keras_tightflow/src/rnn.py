"""Recurrent layers: the loop for any cell, and faster ones for the LSTM and the GRU."""

from collections.abc import Callable
from typing import Any, NoReturn

from keras.src import tree

import tightflow as tf
from keras_tightflow.src.ops.steps import Step, as_tensors, output_specs, run_steps
from keras_tightflow.src.ops.tensors import dense
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.ops.numpy import shaping
from tightflow._src.ops.numpy.axes import extent, rank_of

Activation = Callable[[Tensor], Tensor]


def _swap_time(x: Tensor) -> Tensor:
    return shaping.swapaxes(x, 0, 1)


def _time_first(x: Any, time_major: bool, go_backwards: bool, dtype: Any = None) -> Tensor:
    x = dense(x, dtype) if time_major else _swap_time(dense(x, dtype))
    return shaping.flip(x, 0) if go_backwards else x


def _step_mask(mask: Any, time_major: bool, go_backwards: bool) -> Tensor | None:
    if mask is None:
        return None
    mask = _time_first(mask, time_major, go_backwards, tf.bool)
    return raw.ExpandDims(mask, -1) if rank_of(mask) == 2 else mask


def _where_kept(kept: Tensor, new: Any, old: Any) -> Any:
    def choose(new: Tensor, old: Any) -> Tensor:
        condition = shaping.expand_dims(kept, range(rank_of(kept), rank_of(new)))
        chosen = raw.SelectV2(condition, new, old)
        chosen.set_shape(new.shape)
        return chosen

    return tree.pack_sequence_as(new, [*map(choose, map(dense, tree.flatten(new)), tree.flatten(old))])


def rnn(
    step_function: Step,
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Any = None,
    unroll: bool = False,
    input_length: Any = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> tuple[Any, Any, Any]:
    """The last output, all outputs, and the final states.

    A masked step keeps the states, and repeats the output before it or gives zeros.
    """
    xs = tree.map_structure(lambda x: _time_first(x, time_major, go_backwards), inputs)
    mask, states = _step_mask(mask, time_major, go_backwards), as_tensors(tuple(initial_states))
    first = tree.flatten(xs)[0]
    count = extent(first, 0)
    if unroll and not isinstance(count, int):
        raise ValueError("Unrolling requires a fixed number of timesteps.")
    count = count if input_length is None or not isinstance(count, int) else min(count, input_length)

    def cell(states: Any, x: Any) -> tuple[Any, Any]:
        output, updated = step_function(x, (*states, *(constants or ())))
        return tree.pack_sequence_as(states, [*map(dense, tree.flatten(updated))]), output

    def step(carry: Any, row: Any) -> tuple[Any, Any]:
        (states, previous), (x, kept) = carry, row
        updated, output = cell(states, x)
        if kept is not None:
            blank = zero_output_for_mask or previous is None
            output = _where_kept(kept, output, [0] * len(tree.flatten(output)) if blank else previous)
            updated = _where_kept(kept, updated, states)
        return (updated, output), output if return_all_outputs else ()

    specs = blank = None
    if not (count and (unroll or tf.executing_eagerly()) if isinstance(count, int) else False):
        specs = output_specs(cell, states, xs)
        blank = tree.map_structure(lambda spec: _blank_output(spec, first), specs)
    (states, last), outputs = run_steps(
        step, (states, blank), (xs, mask), count, unroll=unroll, specs=specs if return_all_outputs else ()
    )
    if not return_all_outputs:
        return last, tree.map_structure(lambda y: raw.ExpandDims(y, 0 if time_major else 1), last), states
    return last, outputs if time_major else tree.map_structure(_swap_time, outputs), states


def _blank_output(spec: Any, sequence: Tensor) -> Tensor:
    """Zeros that stand for the output before the first step; an unknown extent is that of the input."""
    dims = [extent(sequence, axis + 1) if dim is None else dim for axis, dim in enumerate(spec.shape)]
    return tf.zeros(dims, spec.dtype)


def cudnn_ok(*args: Any, **kwargs: Any) -> bool:
    return False


def _decline(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError  # Keras then runs the two directions as separate layers.


bidirectional_lstm = bidirectional_gru = lstm = gru = _decline
