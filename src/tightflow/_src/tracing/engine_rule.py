"""Which engines can run a function without losing an error or changing a random stream, and when they pay.

Only ops listed here go to XLA. It drops assertions, clamps indices, defines integer division by zero,
draws other random numbers, runs convolutions many times slower, and cannot be interrupted in a loop.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tightflow._src.core import attrs, dtypes
from tightflow._src.core.function import XLA_MUST_COMPILE, Function
from tightflow._src.core.symbolic import Endpoint, Node

_SHAPE_READERS = frozenset(("Const", "Shape", "ShapeN", "Size", "Rank", "VariableShape"))
_DIVISIONS = frozenset(("Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "Pow"))
_INDEXING = frozenset(("GatherV2", "ResourceGather", "GatherNd", "UnsortedSegmentSum", "DynamicStitch"))
_RANDOM = frozenset(("RandomUniform", "RandomStandardNormal", "TruncatedNormal"))
_CALLS = frozenset(
    ("PartitionedCall", "StatefulPartitionedCall", "If", "StatelessIf", "Case", "StatelessCase")
)
_SHAPE_MAKERS = frozenset(("BroadcastGradientArgs", "BroadcastArgs", "DynamicStitch", *_RANDOM))
_FLOAT_DIVISIONS = frozenset(("RealDiv", "DivNoNan", "Div", "Mean"))
_UNCHECKED = frozenset(
    """Abs Add AddN AddV2 All Any ArgMax ArgMin AssignAddVariableOp AssignSubVariableOp AssignVariableOp
    BatchMatMulV2 BatchMatMulV3 BiasAdd BiasAddGrad BroadcastTo Cast ClipByValue ConcatOffset ConcatV2 Cos
    DivNoNan Einsum Elu EluGrad EnsureShape Equal Erf Erfc Exp ExpandDims Expm1 Fill Greater GreaterEqual Identity
    IdentityN InvertPermutation IsFinite IsInf IsNan L2Loss LeakyRelu LeakyReluGrad Less LessEqual Log Log1p
    LogSoftmax LogicalAnd LogicalNot LogicalOr MatMul Max Maximum Mean Min Minimum Mul MulNoNan Neg NoOp
    NotEqual OneHot OnesLike Pack Pad PadV2 Placeholder Prod Range ReadVariableOp RealDiv Reciprocal
    ReciprocalGrad Relu Relu6 Relu6Grad ReluGrad Reshape ResourceApplyAdam ResourceApplyAdagradV2
    ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum ResourceApplyRMSProp
    ReverseV2 Rsqrt RsqrtGrad Select SelectV2 Selu SeluGrad Sigmoid SigmoidGrad Sign Sin Slice Softmax
    SoftmaxCrossEntropyWithLogits Softplus SoftplusGrad Split SplitV Sqrt SqrtGrad Square SquaredDifference
    Squeeze StopGradient StridedSlice StridedSliceGrad Sub Sum Tanh TanhGrad Tile Transpose Unpack
    ZerosLike""".split()
).union(_SHAPE_READERS, _DIVISIONS, _INDEXING, _CALLS, _SHAPE_MAKERS)
# XLA keeps narrower floats in more bits than they have.
_EXACT_DTYPES = frozenset(
    (dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64, dtypes.uint8, dtypes.bool, dtypes.resource)
)
_IMAGE_OPS = frozenset(("Conv2D", "DepthwiseConv2dNative", "FusedBatchNormV3", "MaxPool", "AvgPool"))
_READS = frozenset(("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"))

SMALL_TENSOR = 2**18
"""Past this many elements, the kernels' own work outweighs what another engine could save."""
MAX_OPS = 2_000

# Microseconds, measured on two cores. Only their ratios matter.
_COMPILE, _COMPILE_PER_OP = 60_000, 3_000
_SAVED_PER_CALL, _SAVED_PER_OP = 14, 1.2


class Survey(NamedTuple):
    ops: int
    largest: int  # The most elements that a tensor is known to have.
    compilable: bool
    inlinable: bool

    def calls_to_repay_xla(self) -> int:
        saved = _SAVED_PER_CALL + _SAVED_PER_OP * self.ops
        return int((_COMPILE + _COMPILE_PER_OP * self.ops) / saved)


def survey(function: Function, vouched: Collection[str] = (), outermost: bool = True) -> Survey:
    """`vouched` lists op types to let through, because the caller has done their checks itself."""
    if len(function.definition.node_def) > MAX_OPS:
        return Survey(MAX_OPS, 0, False, False)
    graph = function.graph
    fixed: set[Endpoint] = set()  # The same in every call with these input shapes.
    divided: set[Endpoint] = set()
    ops, largest = len(function.definition.node_def), 0
    compilable = (
        function.must_compile or XLA_MUST_COMPILE not in function.definition.attr
    )  # jit_compile=False
    # The single-threaded executor hangs on an error inside a branch, and cannot wait for other threads.
    inlinable = not function.callees
    for node in graph._nodes:
        kind = node.op.type
        sizes = [graph._tensor(output).shape.num_elements() for output in node.outputs]
        largest = max([largest, *filter(None, sizes)])
        inlinable &= kind in _READS or not (node.op.stateful or kind.startswith("Tightflow"))
        if kind not in vouched:
            compilable &= _compiles_alike(node, fixed, divided, outermost)
            # A variable that changes shape would be compiled for again and again.
            compilable &= kind != "ReadVariableOp" or None not in sizes
        if kind in _SHAPE_READERS or (node.inputs and not node.op.stateful and fixed.issuperset(node.inputs)):
            fixed.update(node.outputs)
        if kind in _FLOAT_DIVISIONS or node.functions or not divided.isdisjoint(node.inputs):
            divided.update(output for output in node.outputs if output.dtype.is_floating)
    for callee in function.callees if compilable else ():
        inner = survey(callee, vouched, outermost=False)
        ops, largest, compilable = (
            ops + inner.ops,
            max(largest, inner.largest),
            compilable and inner.compilable,
        )
    return Survey(ops, largest, compilable and ops <= MAX_OPS, inlinable)


def gains_from_grappler(function: Function) -> bool:
    """Whether it has convolutions to fuse with what follows them, and no check that could be folded away."""
    if function.effects.written or not survey(function, _IMAGE_OPS).compilable:
        return False
    definitions = [each.definition for each in (function, *function.callees)]
    return any(node.op in _IMAGE_OPS for definition in definitions for node in definition.node_def)


def _compiles_alike(node: Node, fixed: set[Endpoint], divided: set[Endpoint], outermost: bool) -> bool:
    """Checks on fixed values need not be kept, as a function is promoted only after it has run without error."""
    kind = node.op.type
    if kind == "Placeholder":
        return True
    if kind not in _UNCHECKED or node.device or not _EXACT_DTYPES.issuperset(x.dtype for x in node.outputs):
        return False
    if kind in _RANDOM and any(attrs.deserialize(node.attrs[seed]) for seed in ("seed", "seed2")):
        return False
    if (
        kind in _INDEXING and kind != "DynamicStitch" and not outermost
    ):  # It may be in a branch not yet taken.
        return False
    if kind in _DIVISIONS:
        if node.inputs[1].dtype.is_floating:
            return kind in ("Pow", "Div")
        divisor = node.inputs[1].value
        return node.inputs[1] in fixed and (
            outermost or (divisor is not None and (divisor.numpy() > 0).all())
        )
    if kind == "Cast":  # XLA multiplies by reciprocals, and truncating 0.99999 is not a rounding error.
        return not (node.inputs[0] in divided and node.outputs[0].dtype.is_integer)
    if kind in _CALLS:
        return True
    # Indices are checked at run time, and each new shape or axis would be compiled for anew.
    arguments = node.op.inputs
    for position, source in enumerate(node.inputs):
        last = position == len(node.inputs) - 1
        argument = (
            arguments[-1]
            if last
            else arguments[0 if arguments[0].is_list else min(position, len(arguments) - 1)]
        )
        is_data = argument.type_attr in ("T", "TI", "Tparams", "dtype") or argument.type_list_attr
        if source.dtype.is_integer and source not in fixed and (kind in _SHAPE_MAKERS or not is_data):
            return False
    return kind != "InvertPermutation" or node.inputs[0] in fixed
