"""Convolutions of images with one channel, whose kernels gather patches one element at a time."""

import functools
import itertools

from tightflow._src.core.dispatch import raw
from tightflow._src.core.func_graph import FuncGraph
from tightflow._src.core.symbolic import Node
from tightflow._src.core.tensor import Tensor
from tightflow._src.tracing.compiled_parts.part import Part, attributes

_LARGEST_FILTER = 25
_SAVED_PER_PATCH_ELEMENT = 0.004


def _convolve(padding: bytes, image: Tensor, filters: Tensor) -> Tensor:
    return raw.Conv2D(image, filters, strides=[1] * 4, padding=padding)


def _filter_gradient(shape: list[int], image: Tensor, gradient: Tensor) -> Tensor:
    _, rows, columns, _ = gradient.shape
    margins = rows + shape[0] - 1 - image.shape[1], columns + shape[1] - 1 - image.shape[2]
    image = raw.Pad(image, [[0, 0], *([margin // 2, margin - margin // 2] for margin in margins), [0, 0]])
    offsets = itertools.product(range(shape[0]), range(shape[1]))
    patches = raw.ConcatV2([image[:, i : i + rows, j : j + columns] for i, j in offsets], -1)
    flat = raw.Reshape(patches, [-1, shape[0] * shape[1]]), raw.Reshape(gradient, [-1, shape[3]])
    return raw.Reshape(raw.MatMul(*flat, transpose_a=True), shape)


def part_for(graph: FuncGraph, node: Node) -> Part | None:
    if node.op.type not in ("Conv2D", "Conv2DBackpropFilter"):
        return None
    forward = node.op.type == "Conv2D"
    image, filters = (
        graph._tensor(node.inputs[0]).shape,
        graph._tensor(node.inputs[1] if forward else node.outputs[0]).shape,
    )
    padding, *settings = attributes(node, "padding", "strides", "dilations", "data_format")
    if (
        padding == b"EXPLICIT"
        or settings != [[1] * 4, [1] * 4, b"NHWC"]
        or not (image + filters).is_fully_defined()
    ):
        return None
    if image[3] != 1 or not 1 < filters[0] * filters[1] <= _LARGEST_FILTER:
        return None
    saved = image.num_elements() * filters[0] * filters[1] * _SAVED_PER_PATCH_ELEMENT
    if forward:
        return Part(functools.partial(_convolve, padding), node.inputs, saved)
    return Part(functools.partial(_filter_gradient, filters.as_list()), node.inputs[::2], saved)
