"""TensorFlow 1's initializers: objects that give a tensor for a shape."""

import dataclasses
import math
from typing import Any

import numpy as np

import tightflow as tf
from tightflow._src.core.tensor import Tensor

# The standard deviation of a unit normal distribution that is cut off at two deviations.
_TRUNCATED_DEVIATION = 0.87962566103423978


class _Initializer:
    dtype: Any

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        if partition_info is not None:
            raise ValueError("tightflow has no partitioned variables.")
        return self._draw(shape, tf.as_dtype(self.dtype if dtype is None else dtype))

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        raise TypeError(f"{type(self).__name__} must define _draw.")

    def get_config(self) -> dict[str, Any]:
        return vars(self) | {"dtype": tf.as_dtype(self.dtype).name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)


@dataclasses.dataclass(eq=False)
class zeros_initializer(_Initializer):
    """Zeros."""

    dtype: Any = tf.float32

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return tf.zeros(shape, dtype)


@dataclasses.dataclass(eq=False)
class ones_initializer(_Initializer):
    """Ones."""

    dtype: Any = tf.float32

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return tf.ones(shape, dtype)


@dataclasses.dataclass(eq=False)
class constant_initializer(_Initializer):
    """A scalar everywhere, or listed values in row-major order, the last repeated if they are too few."""

    value: Any = 0
    dtype: Any = tf.float32
    verify_shape: bool = False

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        if np.ndim(self.value) == 0 and not self.verify_shape:
            return tf.constant(self.value, dtype, shape)
        return tf.constant(tf.make_ndarray(tf.make_tensor_proto(self.value, dtype, shape, self.verify_shape)))


@dataclasses.dataclass(eq=False)
class random_uniform_initializer(_Initializer):
    """Uniform values from `minval` up to `maxval`."""

    minval: Any = 0.0
    maxval: Any = None
    seed: int | None = None
    dtype: Any = tf.float32

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return tf.random.uniform(shape, self.minval or 0, self.maxval, dtype, self.seed)


@dataclasses.dataclass(eq=False)
class random_normal_initializer(_Initializer):
    """Normally distributed values."""

    mean: Any = 0.0
    stddev: Any = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return tf.random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal_initializer(random_normal_initializer):
    """Normally distributed values, drawn again where they fall beyond two deviations."""

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return tf.random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclasses.dataclass(eq=False)
class variance_scaling_initializer(_Initializer):
    """Random values whose variance is `scale` over the number of inputs, outputs, or their mean."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    dtype: Any = tf.float32

    def __post_init__(self) -> None:
        if self.scale <= 0 or self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError("`scale` must be positive, and `mode` one of fan_in, fan_out and fan_avg.")
        if self.distribution.lower() not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"Unknown distribution {self.distribution!r}.")

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        dims = list(shape) or [1]
        fan_in, fan_out = (math.prod(dims[:-2]) * extent for extent in (dims * 2)[-2:])
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        variance, distribution = self.scale / max(1.0, fan), self.distribution.lower()
        if distribution == "uniform":
            return tf.random.uniform(
                shape, -math.sqrt(3 * variance), math.sqrt(3 * variance), dtype, self.seed
            )
        if distribution == "untruncated_normal":
            return tf.random.normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        return tf.random.truncated_normal(
            shape, 0.0, math.sqrt(variance) / _TRUNCATED_DEVIATION, dtype, self.seed
        )


@dataclasses.dataclass(eq=False)
class glorot_uniform_initializer(_Initializer):
    """Uniform values with a variance of two over the number of inputs plus outputs."""

    seed: int | None = None
    dtype: Any = tf.float32
    _distribution = "uniform"

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        return variance_scaling_initializer(1.0, "fan_avg", self._distribution, self.seed)(shape, dtype)


class glorot_normal_initializer(glorot_uniform_initializer):
    """Truncated normal values with a variance of two over the number of inputs plus outputs."""

    _distribution = "truncated_normal"


@dataclasses.dataclass(eq=False)
class orthogonal_initializer(_Initializer):
    """A random matrix with orthonormal rows or columns, times `gain`. Leading axes count as rows."""

    gain: float = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def _draw(self, shape: Any, dtype: Any) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"An orthogonal tensor needs at least two dimensions, not the shape {shape}.")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        q, r = tf.linalg.qr(
            tf.random.normal([max(rows, columns), min(rows, columns)], dtype=dtype, seed=self.seed)
        )
        q *= tf.sign(tf.linalg.diag_part(r))  # Without this, QR favours some orientations.
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


# Their names in `tf.compat.v1.initializers`.
zeros = zeros_initializer
ones = ones_initializer
constant = constant_initializer
random_uniform = random_uniform_initializer
random_normal = random_normal_initializer
truncated_normal = truncated_normal_initializer
variance_scaling = variance_scaling_initializer
glorot_uniform = glorot_uniform_initializer
glorot_normal = glorot_normal_initializer
orthogonal = orthogonal_initializer
