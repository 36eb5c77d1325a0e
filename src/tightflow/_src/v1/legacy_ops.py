"""Functions that only TensorFlow 1 has, or that mean something else there."""

from typing import Any

import tightflow as tf
from tightflow._src.core.conversion import convert_alike
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor, TensorLike


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 2's division: integers are rounded down."""
    x, y = convert_alike(x, y)
    return (raw.FloorDiv if x.dtype.is_integer else raw.RealDiv)(x, y, name=name or "div")


def where(
    condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None
) -> Tensor:
    """Like `tf.where`, but nothing broadcasts, and a vector `condition` chooses whole rows."""
    return (
        tf.where(condition, x, y, name) if x is None or y is None else raw.Select(condition, x, y, name=name)
    )


def to_float(x: TensorLike, name: str = "ToFloat") -> Tensor:
    """`x` as float32."""
    return tf.cast(x, tf.float32, name)


def to_double(x: TensorLike, name: str = "ToDouble") -> Tensor:
    """`x` as float64."""
    return tf.cast(x, tf.float64, name)


def to_int32(x: TensorLike, name: str = "ToInt32") -> Tensor:
    """`x` as int32."""
    return tf.cast(x, tf.int32, name)


def to_int64(x: TensorLike, name: str = "ToInt64") -> Tensor:
    """`x` as int64."""
    return tf.cast(x, tf.int64, name)


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    inputs = sparse_indices, output_shape, sparse_values, default_value
    return raw.SparseToDense(*inputs, validate_indices=validate_indices, name=name)


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> Any:
    """A name scope: `name`, or else `default_name`; with neither, the top level. `values` must be of this graph."""
    for value in values or ():
        if tf.is_symbolic_tensor(value) and not tf.inside_function():
            tf.compat.v1.get_default_graph().as_graph_element(value)
    return tf.name_scope(name or default_name or "")


def py_func(func: Any, inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """`tf.numpy_function`."""
    return tf.numpy_function(func, inp, Tout, stateful, name)


def dropout(
    x: TensorLike,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: Any = None,
    name: Any = None,
    rate: Any = None,
) -> Tensor:
    """Keeps each element with probability `keep_prob`, or `1 - rate`, and scales those kept up."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("Give one of `keep_prob` and `rate`.")
    return tf.nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    labels: TensorLike = None, logits: TensorLike = None, dim: int = -1, name: Any = None, axis: Any = None
) -> Tensor:
    """Cross entropy against distributions; no gradient flows to the labels."""
    labels = tf.stop_gradient(tf.cast(labels, tf.convert_to_tensor(logits).dtype))
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits, dim if axis is None else axis, name)


def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name or "xw_plus_b")


def embedding_lookup(
    params: Any,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: Any = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """Rows of a table. With "mod", row i of a table in n parts is in part `i % n`; with "div", parts are in order."""
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"Unrecognized partition strategy: {partition_strategy}.")
    if partition_strategy == "mod" and isinstance(params, (list, tuple)) and len(params) > 1:
        ids = tf.convert_to_tensor(ids)
        starts = tf.cumsum([tf.shape(part, ids.dtype)[0] for part in params], exclusive=True)
        ids = tf.gather(starts, ids % len(params)) + ids // len(params)
    return tf.nn.embedding_lookup(params, ids, max_norm, name)


class ResizeMethod:
    """The methods of `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: Any = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resizes a batch of images by linear interpolation."""
    return raw.ResizeBilinear(
        images, size, align_corners=align_corners, half_pixel_centers=half_pixel_centers, name=name
    )


def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: Any = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resizes a batch of images by taking the nearest pixel."""
    return raw.ResizeNearestNeighbor(
        images, size, align_corners=align_corners, half_pixel_centers=half_pixel_centers, name=name
    )


def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes one image or a batch. Unlike `tf.image.resize`, it puts pixels at corners rather than centres."""
    kernels = {
        "bilinear": "ResizeBilinear",
        "nearest": "ResizeNearestNeighbor",
        "bicubic": "ResizeBicubic",
        "area": "ResizeArea",
    }
    kernel = (kernels | dict(enumerate(kernels.values()))).get(method)
    images = tf.convert_to_tensor(images)
    if kernel is None or images.shape.rank not in (3, 4):
        raise ValueError(f"Cannot resize images of shape {images.shape} with the method {method!r}.")
    if preserve_aspect_ratio:
        before = tf.cast(tf.shape(images)[-3:-1], tf.float32)
        size = tf.cast(tf.round(before * tf.reduce_min(tf.cast(size, tf.float32) / before)), tf.int32)
    if (
        images.shape[-3:-1].as_list()
        == [tf.get_static_value(size[0]), tf.get_static_value(size[1])]
        != [None, None]
    ):
        return images
    batch = images if images.shape.rank == 4 else images[None]
    resized = getattr(raw, kernel)(batch, size, align_corners=align_corners, name=name)
    return resized if images.shape.rank == 4 else resized[0]


resize = resize_images


def Print(
    input_: TensorLike,
    data: Any,
    message: Any = None,
    first_n: Any = None,
    summarize: Any = None,
    name: Any = None,
) -> Tensor:
    """`input_`; computing it prints `message` and the tensors in `data` to stderr."""
    return raw.Print(input_, data, message=message, first_n=first_n, summarize=summarize, name=name)
