"""The gradient of the fused LSTM.

Its kernel adds to the gradient of the weights at every step, which is many times slower for large weights than
one product after the last step. So those get a loop of their own.
"""

from collections.abc import Sequence
from typing import Any

from tightflow._src.autodiff.registry import rule
from tightflow._src.control.while_loop import while_loop
from tightflow._src.core import dtypes
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.primitives.casts import cast
from tightflow._src.primitives.shapes import shape

_GRADIENT_OPS = {"BlockLSTM": "BlockLSTMGrad", "BlockLSTMV2": "BlockLSTMGradV2"}
_MOST_WEIGHTS_FOR_KERNEL = 2**16


def through_time(*inputs: Tensor) -> list[Tensor]:
    """From the inputs of BlockLSTMGradV2: the gradients of the first cell and hidden states, and of all gates."""
    steps, _, first_cell, _, weights, _, _, _, _, *saved, _, cell_grads, hidden_grads = inputs
    units = weights.shape[1] // 4
    recurrent = raw.Transpose(weights[-units:], [1, 0])

    def step_back(t: Tensor, of_cell: Tensor, of_hidden: Tensor, of_gates: Tensor) -> list[Tensor]:
        admit, _, keep, show, candidate, squashed = (raw.GatherV2(x, t, 0) for x in saved)
        before = raw.SelectV2(t > 0, raw.GatherV2(saved[1], raw.Maximum(t - 1, 0), 0), first_cell)
        of_hidden += raw.GatherV2(hidden_grads, t, 0)
        of_cell += raw.GatherV2(cell_grads, t, 0) + raw.TanhGrad(squashed, of_hidden * show)
        gates = [
            raw.SigmoidGrad(admit, of_cell * candidate),
            raw.SigmoidGrad(keep, of_cell * before),
            raw.TanhGrad(candidate, of_cell * admit),
            raw.SigmoidGrad(show, of_hidden * squashed),
        ]
        joined = raw.ConcatV2(gates, 1)
        states = [raw.EnsureShape(x, shape=zero.shape) for x in (of_cell * keep, joined @ recurrent)]
        return [t - 1, *states, raw.TensorListSetItem(of_gates, t, joined)]

    zero, gates_shape = raw.ZerosLike(first_cell), shape(first_cell) * [1, 4]
    blank = raw.TensorListReserve(gates_shape, shape(saved[0])[0], element_dtype=weights.dtype)
    _, *states, of_gates = while_loop(
        lambda t, *_: t >= 0, step_back, [cast(steps, dtypes.int32) - 1, zero, zero, blank]
    )
    return [*states, raw.TensorListStack(of_gates, gates_shape, element_dtype=weights.dtype)]


def from_gates(inputs: Sequence[Tensor], found: Sequence[Tensor]) -> list[Tensor]:
    """The outputs of BlockLSTMGradV2 without peepholes, given its inputs and what `through_time` found."""
    steps, x, _, first_hidden, weights, *peepholes = inputs[:8]
    *of_states, of_gates = found
    rows, columns = weights.shape
    hidden = raw.ConcatV2([raw.ExpandDims(first_hidden, 0), inputs[-3]], 0)
    seen = raw.Reshape(raw.ConcatV2([x[:steps], hidden[:steps]], 2), [-1, rows])
    used = raw.Reshape(of_gates[:steps], [-1, columns])
    of_x = raw.MatMul(raw.Reshape(of_gates, [-1, columns]), weights[: rows - columns // 4], transpose_b=True)
    of_weights = raw.MatMul(seen, used, transpose_a=True)
    return [
        raw.Reshape(of_x, shape(x)),
        *of_states,
        of_weights,
        *map(raw.ZerosLike, peepholes),
        raw.BiasAddGrad(used),
    ]


@rule(*_GRADIENT_OPS, takes_none=True)
def _block_lstm(op: Record, *grads: Tensor | None) -> Any:
    _, cells, *_, hidden = grads
    if any(grad is not None for grad in (grads[0], *grads[2:6])):
        raise LookupError(f"{op.type} can be differentiated through its cell and hidden states only.")
    if cells is None or hidden is None:
        blank = raw.ZerosLike(op.outputs[1])
        cells, hidden = blank if cells is None else cells, blank if hidden is None else hidden
    inputs, peephole = [*op.inputs, *op.outputs, cells, hidden], op.get_attr("use_peephole")
    is_large = (op.inputs[4].shape.num_elements() or 0) > _MOST_WEIGHTS_FOR_KERNEL
    if is_large and op.type == "BlockLSTMV2" and not peephole:
        return None, *from_gates(inputs, through_time(*inputs))
    return None, *getattr(raw, _GRADIENT_OPS[op.type])(*inputs, use_peephole=peephole)
