"""Max pooling over windows that do not overlap.

Its gradient's kernel is scalar code, and can take a quarter of a small network's step. Such windows need only
comparisons, which XLA vectorizes and fuses with the bias and the ReLU before them. The values are the kernels'
own: a window's gradient goes to the first of its greatest elements.
"""

import functools
import math

from tightflow._src.core.dispatch import raw
from tightflow._src.core.func_graph import FuncGraph
from tightflow._src.core.symbolic import Endpoint, Node
from tightflow._src.core.tensor import Tensor
from tightflow._src.tracing.compiled_parts.part import Part, attributes

_LARGEST_WINDOW = 9
_SAVED_PER_ELEMENT, _SAVED_PER_GRADIENT_ELEMENT = 0.001, 0.004


def _window(graph: FuncGraph, node: Node) -> tuple[int, int] | None:
    """The window of a pooling op or its gradient, if this rewrite applies."""
    if node.op.type not in ("MaxPool", "MaxPoolGrad") or node.device or node.control:
        return None
    size, strides, padding, layout = attributes(node, "ksize", "strides", "padding", "data_format")
    image = graph._tensor(node.inputs[0])
    if (
        size != strides
        or layout != b"NHWC"
        or size[::3] != [1, 1]
        or not 1 < math.prod(size) <= _LARGEST_WINDOW
    ):
        return None
    if not image.shape.is_fully_defined():
        return None
    exact = image.shape[1] % size[1] == image.shape[2] % size[2] == 0
    return (size[1], size[2]) if padding == b"VALID" or (padding == b"SAME" and exact) else None


def _cells(window: tuple[int, int], rectified: bool, image: Tensor, *bias: Tensor) -> list[Tensor]:
    """For each position in a window, that element of every window."""
    batch, height, width, channels = image.shape
    rows, columns = height // window[0], width // window[1]
    tiles = raw.Reshape(
        image[:, : rows * window[0], : columns * window[1]],
        [batch, rows, window[0], columns, window[1], channels],
    )
    cells = [tiles[:, :, i : i + 1, :, j : j + 1] for i in range(window[0]) for j in range(window[1])]
    cells = [cell + bias[0] for cell in cells] if bias else cells
    return [raw.Relu(cell) for cell in cells] if rectified else cells


def _pool(window: tuple[int, int], rectified: bool, *sources: Tensor) -> Tensor:
    return raw.Squeeze(
        functools.reduce(raw.Maximum, _cells(window, rectified, *sources)), squeeze_dims=[2, 4]
    )


def _spread(
    window: tuple[int, int], rectified: bool, gated: bool, gradient: Tensor, *sources: Tensor
) -> Tensor:
    """The pooling's gradient; if `gated`, after the ReLU's as well."""
    cells = _cells(window, rectified, *sources)
    best, position = cells[0], raw.ZerosLike(cells[0])
    for index, cell in enumerate(cells[1:], 1):
        best, position = raw.Maximum(best, cell), raw.SelectV2(cell > best, float(index), position)
    gradient = raw.Reshape(gradient, best.shape)
    if gated:
        gradient = raw.SelectV2(best > 0, gradient, 0)
    positions = raw.Reshape([float(index) for index in range(len(cells))], [window[0], 1, window[1], 1])
    batch, height, width, channels = sources[0].shape
    spread = raw.SelectV2(raw.Equal(position, positions), gradient, 0)
    spread = raw.Reshape(spread, [batch, -1, width - width % window[1], channels])
    return raw.Pad(spread, [[0, 0], [0, height % window[0]], [0, width % window[1]], [0, 0]])


def _sources(graph: FuncGraph, image: Endpoint) -> tuple[bool, list[Endpoint]]:
    """Whether a ReLU made the pooled image, and what came before that: a tensor, and perhaps its bias."""
    node = graph._nodes[image.node]
    if rectified := node.op.type == "Relu" and not node.control:
        image, node = node.inputs[0], graph._nodes[node.inputs[0].node]
    biased = node.op.type == "BiasAdd" and not node.control and attributes(node, "data_format") == [b"NHWC"]
    return rectified, node.inputs if biased else [image]


def part_for(graph: FuncGraph, node: Node) -> Part | None:
    pooling = graph._nodes[node.inputs[0].node] if node.op.type == "ReluGrad" and not node.control else node
    if (window := _window(graph, pooling)) is None:
        return None
    rectified, sources = _sources(graph, pooling.inputs[0])
    size = graph._tensor(pooling.inputs[0]).shape.num_elements()
    if node.op.type == "MaxPool":
        return Part(functools.partial(_pool, window, rectified), sources, size * _SAVED_PER_ELEMENT)
    gated = node is not pooling
    if gated and (pooling.op.type != "MaxPoolGrad" or node.inputs[1] is not pooling.inputs[0]):
        return None
    body = functools.partial(_spread, window, rectified, gated)
    return Part(body, [pooling.inputs[2], *sources], size * _SAVED_PER_GRADIENT_ELEMENT)
