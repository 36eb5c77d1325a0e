"""No gradient crosses an input pipeline, or a value's trip through bytes."""

from tightflow._src.autodiff.registry import not_differentiable

not_differentiable(
    "DatasetToSingleElement",
    "IteratorGetNext",
    "IteratorGetNextAsOptional",
    "ReduceDataset",
    "SerializeIterator",
)
not_differentiable(
    "DecodeCSV",
    "DecodeImage",
    "DecodePaddedRaw",
    "DecodeProtoV2",
    "DecodeRaw",
    "DeserializeManySparse",
    "ParseExampleV2",
    "ParseSequenceExampleV2",
    "ParseTensor",
    "SerializeManySparse",
    "SerializeSparse",
    "SerializeTensor",
)
