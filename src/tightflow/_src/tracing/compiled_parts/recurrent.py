"""The backward pass of the fused LSTM: XLA runs the loop over time, and one product gives the weights' gradient."""

from tightflow._src.autodiff.rules.recurrent import from_gates, through_time
from tightflow._src.core.func_graph import FuncGraph
from tightflow._src.core.symbolic import Node
from tightflow._src.tracing.compiled_parts.part import Part, attributes

_WEIGHTS_TO_BREAK_EVEN = 12_000
_SAVED_PER_WEIGHT_AND_STEP = 0.003


def part_for(graph: FuncGraph, node: Node) -> Part | None:
    if node.op.type != "BlockLSTMGradV2" or attributes(node, "use_peephole") == [True]:
        return None
    steps, weights = (
        graph._tensor(node.inputs[1]).shape[0],
        graph._tensor(node.inputs[4]).shape.num_elements(),
    )
    saved = (steps or 0) * ((weights or 0) - _WEIGHTS_TO_BREAK_EVEN) * _SAVED_PER_WEIGHT_AND_STEP
    return Part(through_time, node.inputs, saved, from_gates, compile_microseconds=450_000)
