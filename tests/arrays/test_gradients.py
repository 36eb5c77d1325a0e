import functools

import numpy as np
import pytest
from scipy import optimize, stats

import tightflow as tf
from support.op_table import normal
from support.oracle import agree


def slopes(tf, function, *arrays):
    sources = [tf.Variable(array) for array in arrays]
    with tf.GradientTape() as tape:
        y = function(*sources) ** 2
    return tape.gradient(y, sources)


def test_gathers_of_rows_give_indexed_slices():
    def program(tf):
        reads = (
            lambda v: tf.gather(v, [[3, 0], [3, 3]]),
            lambda v: tf.gather(v * 2, 1),
            lambda v: tf.gather_nd(v, [[1, 0]]),
        )
        return [slopes(tf, read, normal(5, 2)) for read in reads]

    agree(program)


def test_gamma_samples_follow_their_parameters():
    agree(
        lambda tf: slopes(tf, lambda a, b: tf.random.stateless_gamma([4, 2], [1, 2], a, b), [0.5, 3.0], 2.0)
    )


def test_truncated_normal_samples_keep_their_quantile():
    def distribution(mean, stddev, least, greatest):
        return stats.truncnorm((least - mean) / stddev, (greatest - mean) / stddev, mean, stddev)

    draw = functools.partial(tf.random.stateless_parameterized_truncated_normal, [6], [1, 2])
    parameters = np.array([0.5, 2.0, -1.5, 1.0])
    quantiles = distribution(*parameters).cdf(draw(*map(tf.constant, parameters)).numpy())
    want = optimize.approx_fprime(parameters, lambda p: np.sum(distribution(*p).ppf(quantiles) ** 2))
    np.testing.assert_allclose(slopes(tf, draw, *parameters), want, rtol=1e-4)


def test_ties_and_kinks():
    def program(tf):
        functions = (
            tf.abs,
            tf.reduce_max,
            lambda x: tf.maximum(x, 2) + 1,
            lambda x: tf.clip_by_norm(x * 0, 1),
        )
        return [slopes(tf, function, np.float32([0, 2, 2])) for function in functions]

    agree(program)


@pytest.mark.parametrize(
    "function", [lambda x: tf.raw_ops.PreventGradient(input=x), lambda x: tf.unique(x).y]
)
def test_an_op_without_a_gradient_raises(function):
    with pytest.raises(LookupError):
        slopes(tf, function, [1.0, 2.0])
