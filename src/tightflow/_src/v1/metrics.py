"""Metrics that accumulate over runs. Each gives its value, and a tensor that updates and then gives it."""

from typing import Any

import tightflow as tf
from tightflow._src.core.tensor import Tensor, TensorLike
from tightflow._src.v1.graph_state import GraphKeys, add_to_collections
from tightflow._src.v1.losses import broadcast_weights, without_extra_axis
from tightflow._src.v1.variable_scope import variable_scope


def _counter(name: str) -> Any:
    return tf.Variable(
        0.0, False, name=name, collections=[GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    )


def mean(
    values: TensorLike,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: Any = None,
) -> tuple[Tensor, Tensor]:
    """The weighted mean of all values seen."""
    if tf.executing_eagerly():
        raise RuntimeError("tf.compat.v1.metrics is not supported when eager execution is enabled.")
    with variable_scope(name, "mean"):
        values, total, count = tf.cast(values, tf.float32), _counter("total"), _counter("count")
        weights = without_extra_axis(1.0 if weights is None else weights, values.shape.rank)
        if weights.shape.rank and values.shape.rank == weights.shape.rank + 1:
            weights = weights[..., None]
        weights = broadcast_weights(weights, values)
        value = tf.math.divide_no_nan(total, count, name="value")
        with tf.control_dependencies([values]):
            updated = (
                total.assign_add(tf.reduce_sum(values * weights)),
                count.assign_add(tf.reduce_sum(weights)),
            )
        update = tf.math.divide_no_nan(*updated, name="update_op")
    add_to_collections(metrics_collections or (), value)
    add_to_collections(updates_collections or (), update)
    return value, update


def _paired(labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    labels = without_extra_axis(labels, tf.convert_to_tensor(predictions).shape.rank)
    predictions = without_extra_axis(predictions, labels.shape.rank)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """How often the predictions have equalled the labels."""
    labels, predictions = _paired(labels, predictions)
    correct = tf.equal(labels, tf.cast(predictions, labels.dtype))
    return mean(correct, weights, metrics_collections, updates_collections, name or "accuracy")


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean squared difference between the predictions and the labels seen."""
    errors = tf.math.squared_difference(*_paired(labels, predictions))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_squared_error")
