"""The normal distribution."""

import math
from typing import Any

import tightflow as tf
from tightflow._src.core.conversion import convert_alike
from tightflow._src.core.tensor import Tensor, TensorLike

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Normal:
    """Normal distributions with the means `loc` and the standard deviations `scale`, which broadcast.

    All its statistics are defined, so `allow_nan_stats` never comes into play.
    """

    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self.loc, self.scale = convert_alike(loc, scale, dtype_hint=tf.float32)
        self.name, self.dtype, self.validate_args, self.allow_nan_stats = (
            name,
            self.loc.dtype,
            validate_args,
            allow_nan_stats,
        )
        if validate_args:
            with tf.control_dependencies([tf.debugging.assert_positive(self.scale)]):
                self.scale = tf.identity(self.scale)
        self.batch_shape = tf.broadcast_static_shape(self.loc.shape, self.scale.shape)
        self.event_shape = tf.TensorShape([])

    def batch_shape_tensor(self) -> Tensor:
        return tf.broadcast_dynamic_shape(tf.shape(self.loc), tf.shape(self.scale))

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Tensor:
        shape = tf.concat([tf.reshape(tf.cast(sample_shape, tf.int32), [-1]), self.batch_shape_tensor()], 0)
        return tf.add(tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale, self.loc, name)

    def _standardized(self, value: TensorLike) -> Tensor:
        return (tf.convert_to_tensor(value, self.dtype) - self.loc) / self.scale

    def log_prob(self, value: TensorLike, name: str = "log_prob") -> Tensor:
        return tf.subtract(
            -tf.square(self._standardized(value)) / 2, tf.math.log(self.scale) + _LOG_ROOT_TWO_PI, name
        )

    def prob(self, value: TensorLike, name: str = "prob") -> Tensor:
        return tf.exp(self.log_prob(value), name)

    def cdf(self, value: TensorLike, name: str = "cdf") -> Tensor:
        return tf.multiply(tf.math.erfc(-self._standardized(value) / math.sqrt(2)), 0.5, name)

    def quantile(self, value: TensorLike, name: str = "quantile") -> Tensor:
        return tf.add(tf.math.ndtri(tf.convert_to_tensor(value, self.dtype)) * self.scale, self.loc, name)

    def mean(self, name: str = "mean") -> Tensor:
        return tf.broadcast_to(self.loc, self.batch_shape_tensor(), name)

    mode = mean

    def stddev(self, name: str = "stddev") -> Tensor:
        return tf.broadcast_to(self.scale, self.batch_shape_tensor(), name)

    def variance(self, name: str = "variance") -> Tensor:
        return tf.square(self.stddev(), name)

    def entropy(self, name: str = "entropy") -> Tensor:
        return tf.add(tf.math.log(self.stddev()), _LOG_ROOT_TWO_PI + 0.5, name)

    def kl_divergence(self, other: "Normal", name: str = "kl_divergence") -> Tensor:
        ratio = tf.square(self.scale / other.scale)
        return tf.multiply(
            tf.square(other._standardized(self.loc)) + ratio - 1 - tf.math.log(ratio), 0.5, name
        )
