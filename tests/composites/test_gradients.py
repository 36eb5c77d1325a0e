"""Gradients through sparse and ragged functions, against finite differences."""

import numpy as np
import pytest

import tightflow as tf
from tightflow._src.core.dispatch import raw

S = tf.sparse
WEIGHTS = np.arange(1.0, 13).reshape(3, 4) / 5


def sparse(x):
    return tf.SparseTensor([[0, 0], [0, 3], [2, 1], [2, 2]], x[:4], [3, 4])


def other(x):
    return tf.SparseTensor([[0, 3], [1, 1]], x[4:], [3, 4])


def ragged(x):
    return tf.RaggedTensor.from_row_lengths(x, [3, 0, 2, 1])


def deep(x):
    return tf.RaggedTensor.from_row_lengths(ragged(x), [1, 3])


def pairs(x):
    return tf.RaggedTensor.from_row_lengths(tf.reshape(x, [3, 2]), [2, 0, 1])


def dense(x):
    return tf.reshape(tf.tile(x, [2]), [3, 4]) * WEIGHTS


def through_variants(value, batched):
    spec = tf.type_spec_from_value(value)
    encode = spec._to_batched_tensor_list if batched else spec._to_tensor_list
    return spec._from_tensor_list(encode(value))


def ragged_gather(x):
    value = deep(x)
    return raw.RaggedGather(value.nested_row_splits, x, [1, 0, 1], OUTPUT_RAGGED_RANK=2)[1]


FUNCTIONS = {
    "reorder": lambda x: S.transpose(sparse(x)),
    "slice": lambda x: S.slice(sparse(x), [0, 1], [3, 2]),
    "split": lambda x: S.split(sparse(x), 2, 1)[1],
    "concat": lambda x: S.concat(1, [sparse(x), other(x)]),
    "fill_empty_rows": lambda x: S.fill_empty_rows(sparse(x), x[5])[0],
    "to_dense": lambda x: S.to_dense(sparse(x), x[4]),
    "to_dense_scalar": lambda x: raw.SparseToDense([0, 2], [4], x[0], x[1]),
    "from_dense": lambda x: S.from_dense(dense(x)),
    "add": lambda x: S.add(sparse(x), other(x), 0.5),
    "add_dense": lambda x: S.add(sparse(x), dense(x)),
    "maximum": lambda x: S.maximum(sparse(x), other(x)),
    "minimum": lambda x: S.minimum(sparse(x), other(x)),
    "multiply": lambda x: sparse(x) * x[2:],
    "divide": lambda x: sparse(x) / x[3:, None],
    "reduce_sum": lambda x: S.reduce_sum(sparse(x), -1),
    "reduce_sum_all": lambda x: S.reduce_sum(sparse(x)),
    "reduce_sum_sparse": lambda x: S.reduce_sum(sparse(x), 0, output_is_sparse=True),
    "reduce_max": lambda x: S.reduce_max(sparse(x), 1, True),
    "reduce_max_sparse": lambda x: S.reduce_max(sparse(x), 1, output_is_sparse=True),
    "softmax": lambda x: S.softmax(sparse(x)),
    "matmul": lambda x: S.sparse_dense_matmul(sparse(x), dense(x), adjoint_b=True),
    "matmul_adjoint": lambda x: S.sparse_dense_matmul(sparse(x), dense(x), adjoint_a=True),
    "segment_sum": lambda x: S.segment_sum(dense(x), [0, 2, 2], [0, 0, 2]),
    "segment_mean": lambda x: S.segment_mean(dense(x), [0, 2, 2], [0, 0, 2], 4, sparse_gradient=True),
    "segment_sqrt_n": lambda x: S.segment_sqrt_n(dense(x), [0, 2, 2], [0, 0, 2]),
    "to_tensor": lambda x: deep(x).to_tensor(x[0]),
    "to_tensor_cut": lambda x: pairs(x).to_tensor(x[:2], shape=[4, 1, 2]),
    "to_sparse": lambda x: pairs(x).to_sparse(),
    "ragged_gather": ragged_gather,
    "variant": lambda x: through_variants(deep(x), False),
    "variant_batched": lambda x: through_variants(deep(x), True),
    "broadcast": lambda x: ragged(x) * x[:4, None],
    "slicing": lambda x: ragged(x)[::-1, 1:],
    "reduce": lambda x: tf.reduce_mean(deep(x), 0),
    "ragged_softmax": lambda x: tf.nn.softmax(ragged(x)),
    "cumsum": lambda x: tf.cumsum(ragged(x), 1),
}
POINT = np.array([0.3, -1.2, 0.8, 1.7, 0.6, -0.9])


def loss(function, x):
    result = function(x)
    flat = tf.reshape(getattr(result, "flat_values", getattr(result, "values", result)), [-1])
    return tf.reduce_sum(tf.sin(flat + tf.cast(tf.range(tf.size(flat)), flat.dtype)))


def gradient(scalar, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = scalar(x)
    return tf.convert_to_tensor(tape.gradient(y, x))


def differences(scalar):
    steps = np.eye(len(POINT)) * 1e-6
    return [float(scalar(tf.constant(POINT + h)) - scalar(tf.constant(POINT - h))) / 2e-6 for h in steps]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_derivatives(name):
    def first(x):
        return loss(FUNCTIONS[name], x)

    def second(x):
        return tf.reduce_sum(gradient(first, x) ** 2)

    traced = tf.function(lambda x: gradient(first, x), [tf.TensorSpec([None], tf.float64)], autograph=False)
    want = differences(first)
    np.testing.assert_allclose(gradient(first, tf.constant(POINT)), want, atol=1e-6)
    np.testing.assert_allclose(traced(POINT), want, atol=1e-6)
    np.testing.assert_allclose(
        gradient(second, tf.constant(POINT)), differences(second), rtol=1e-5, atol=1e-5
    )


def test_a_watched_composite_gets_a_gradient_of_its_own_form():
    x = ragged(tf.constant(POINT))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.function(lambda value: value * value)(x)
    assert tape.gradient(y, x).to_list() == (2 * x).to_list()


def test_gradient_through_map_fn_over_rows():
    def total(x):
        return loss(lambda x: tf.map_fn(lambda row: row * tf.reduce_sum(row), ragged(x)), x)

    traced = tf.function(lambda x: gradient(total, x), autograph=False)
    np.testing.assert_allclose(traced(tf.constant(POINT)), differences(total), atol=1e-6)
