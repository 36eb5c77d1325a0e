"""Weighted losses that add themselves to a collection."""

from typing import Any

import tightflow as tf
from tightflow._src.core.tensor import Tensor, TensorLike
from tightflow._src.v1.graph_state import GraphKeys, add_to_collection, get_collection


class Reduction:
    """How weighted losses become one number."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


_DEFAULT = Reduction.SUM_BY_NONZERO_WEIGHTS


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Adds a loss to a collection of the graph being built."""
    if loss_collection and not tf.executing_eagerly():
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses added so far."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The losses of the variables' regularizers."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularizers' losses."""
    return tf.add_n(get_regularization_losses(scope) or [0.0], name=name)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: Any = None
) -> Tensor:
    """The sum of the losses added so far."""
    extra = get_regularization_losses(scope) if add_regularization_losses else []
    return tf.add_n(get_losses(scope) + extra, name=name)


def broadcast_weights(weights: TensorLike, values: Tensor) -> Tensor:
    """One weight for each value. `weights` is a scalar, or has the values' rank."""
    weights = tf.cast(weights, values.dtype)
    if weights.shape.rank not in (None, 0) and values.shape.rank not in (None, weights.shape.rank):
        raise ValueError(
            f"weights of shape {weights.shape} can not be broadcast to values of shape {values.shape}."
        )
    return tf.broadcast_to(weights, tf.shape(values))


def without_extra_axis(tensor: TensorLike, rank: int | None) -> Tensor:
    """Drops a last axis of length 1, where the tensor has one axis more than `rank`."""
    tensor = tf.convert_to_tensor(tensor)
    extra = rank is not None and tensor.shape.rank == rank + 1 and tensor.shape[-1] in (1, None)
    return tf.squeeze(tensor, -1) if extra else tensor


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """`losses * weights`, reduced, and added to `loss_collection`."""
    with tf.name_scope(scope or "weighted_loss"):
        losses = tf.convert_to_tensor(losses)
        weights = broadcast_weights(weights, tf.cast(losses, tf.float32))
        loss = tf.cast(losses, tf.float32) * weights
        divisors = {
            Reduction.MEAN: lambda: tf.reduce_sum(weights),
            Reduction.SUM_OVER_BATCH_SIZE: lambda: tf.cast(tf.size(weights), tf.float32),
            Reduction.SUM_BY_NONZERO_WEIGHTS: lambda: tf.math.count_nonzero(weights, dtype=tf.float32),
        }
        if reduction in divisors:
            loss = tf.math.divide_no_nan(tf.reduce_sum(loss), divisors[reduction](), name="value")
        elif reduction == Reduction.SUM:
            loss = tf.reduce_sum(loss)
        elif reduction != Reduction.NONE:
            raise ValueError(f"Invalid Reduction Key {reduction}.")
        loss = tf.cast(loss, losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def _as_floats(labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    labels, predictions = tf.cast(labels, tf.float32), tf.cast(predictions, tf.float32)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """Cross entropy against class numbers."""
    logits = tf.convert_to_tensor(logits)
    rank = None if logits.shape.rank is None else logits.shape.rank - 1
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(without_extra_axis(labels, rank), logits)
    weights = without_extra_axis(weights, rank)
    return compute_weighted_loss(
        losses, weights, scope or "sparse_softmax_cross_entropy_loss", loss_collection, reduction
    )


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """Cross entropy against one-hot labels, which `label_smoothing` moves towards uniform."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(onehot_labels, logits.dtype)
    labels = labels * (1 - label_smoothing) + label_smoothing / tf.cast(tf.shape(labels)[-1], logits.dtype)
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return compute_weighted_loss(
        losses, weights, scope or "softmax_cross_entropy_loss", loss_collection, reduction
    )


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """Cross entropy for independent binary labels, which `label_smoothing` moves towards a half."""
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype) * (1 - label_smoothing) + label_smoothing / 2
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(
        losses, weights, scope or "sigmoid_cross_entropy_loss", loss_collection, reduction
    )


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """The squared difference."""
    losses = tf.math.squared_difference(*_as_floats(labels, predictions))
    return compute_weighted_loss(
        losses, weights, scope or "mean_squared_error_loss", loss_collection, reduction
    )


def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """The absolute difference."""
    losses = tf.abs(tf.subtract(*_as_floats(labels, predictions)))
    return compute_weighted_loss(
        losses, weights, scope or "absolute_difference_loss", loss_collection, reduction
    )


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: float = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """Quadratic for errors up to `delta`, and linear beyond."""
    error = tf.abs(tf.subtract(*_as_floats(labels, predictions)))
    near = tf.minimum(error, delta)
    losses = near * (error - near / 2)
    return compute_weighted_loss(losses, weights, scope or "huber_loss", loss_collection, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = _DEFAULT,
) -> Tensor:
    """Cross entropy between binary labels and probabilities."""
    labels, predictions = _as_floats(labels, predictions)
    losses = -labels * tf.math.log(predictions + epsilon) - (1 - labels) * tf.math.log(
        1 - predictions + epsilon
    )
    return compute_weighted_loss(losses, weights, scope or "log_loss", loss_collection, reduction)
