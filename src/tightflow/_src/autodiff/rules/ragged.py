"""Gradients of the ops on ragged tensors. Only the flat values have any."""

from typing import Any

from tightflow._src.autodiff.broadcasting import unbroadcast
from tightflow._src.autodiff.registry import not_differentiable, rule
from tightflow._src.core import dtypes
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.ops.ragged.rows import Rows, arange, extent, take
from tightflow._src.primitives import shapes
from tightflow._src.primitives.casts import cast
from tightflow._src.primitives.creation import zeros
from tightflow._src.primitives.indexed_slices import IndexedSlices

not_differentiable("RaggedRange", "RaggedBincount", "RaggedCountSparseOutput")


@rule("RaggedGather", takes_none=True)
def _gather(op: Record, *grads: Tensor) -> Any:
    *nested_splits, values, indices = op.inputs
    positions = raw.Reshape(indices, [-1])
    for splits in nested_splits:
        _, positions = Rows(splits).pick(positions)
    slices = IndexedSlices(grads[-1], positions, shapes.shape(values, positions.dtype))
    return [*[None] * len(nested_splits), slices]


@rule("RaggedTensorToSparse", takes_none=True)
def _to_sparse(op: Record, _indices: None, grad: Tensor, _shape: None) -> Any:
    return [*[None] * (len(op.inputs) - 1), raw.Reshape(grad, shapes.shape(op.inputs[-1]))]


@rule("RaggedTensorToTensor")
def _to_tensor(op: Record, grad: Tensor) -> Any:
    _, values, default, *partitions = op.inputs
    kinds = op.get_attr("row_partition_types")
    depth = sum(kind not in (b"FIRST_DIM_SIZE", "FIRST_DIM_SIZE") for kind in kinds)
    count = extent(values, 0, dtypes.int64)
    # The same op, run on the numbers of the values, shows where each went; -1 marks the padding.
    outer = raw.Shape(grad, out_type=dtypes.int64)[: depth + 1]
    sources = raw.RaggedTensorToTensor(
        outer, arange(count, dtypes.int64), -1, partitions, row_partition_types=kinds
    )
    for_values = for_default = None
    if op.needs(1):
        for_values = raw.UnsortedSegmentSum(grad, sources, count)
        for_values.set_shape(values.shape)
    if op.needs(2):
        padding = raw.UnsortedSegmentSum(grad, cast(sources < 0, dtypes.int32) - 1, 1)
        for_default = unbroadcast(padding, default)
    return None, for_values, for_default


@rule("RaggedTensorToVariant")
def _to_variant(op: Record, grad: Tensor) -> Any:
    *nested_splits, values = op.inputs
    if nested_splits and op.get_attr("batched_input"):
        bounds = nested_splits[0]
        for splits in nested_splits[1:]:
            bounds = take(splits, bounds)
    else:
        dtype = op.get_attr("Tsplits")
        bounds = raw.Pack([zeros([], dtype), extent(values, 0, dtype)])
    result = raw.RaggedTensorToVariantGradient(grad, bounds, shapes.shape(values), Tvalues=values.dtype)
    result.set_shape(values.shape)
    return [*[None] * len(nested_splits), result]


@rule("RaggedTensorToVariantGradient")
def _to_variant_gradient(op: Record, grad: Tensor) -> Any:
    return _encoded_like(op.inputs[0], [op.inputs[1]], grad, op.inputs[1].dtype)


def _encoded_like(encoded: Tensor, nested_splits: list[Tensor], values: Tensor, dtype: Any) -> Tensor:
    def encode(batched: bool) -> Tensor:
        splits_dtype = None if nested_splits else dtype
        return raw.RaggedTensorToVariant(nested_splits, values, batched_input=batched, Tsplits=splits_dtype)

    rank = encoded.shape.rank if nested_splits else 0
    if rank is None:
        both = raw.ConcatV2([raw.Reshape(encode(False), [1]), raw.Reshape(encode(True), [-1])], 0)
        return take(
            both, raw.Reshape(raw.Range(0, raw.Size(encoded), 1), raw.Shape(encoded)) + raw.Rank(encoded)
        )
    if rank > 1:
        raise ValueError("RaggedTensorFromVariant can be differentiated only for a scalar or a vector.")
    return encode(rank == 1)


@rule("RaggedTensorFromVariant", takes_none=True)
def _from_variant(op: Record, *grads: Tensor) -> Any:
    return _encoded_like(op.inputs[0], list(op.outputs[:-1]), grads[-1], op.get_attr("Tsplits"))
