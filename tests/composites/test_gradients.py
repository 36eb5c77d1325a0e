"""Gradients of ragged values across calls and loops. Those of single ops are in the op table."""

import numpy as np

import tightflow as tf

POINT = np.array([0.3, -1.2, 0.8, 1.7, 0.6, -0.9])


def ragged(x):
    return tf.RaggedTensor.from_row_lengths(x, [3, 0, 2, 1])


def loss(function, x):
    result = function(x)
    flat = result.flat_values
    return tf.reduce_sum(tf.sin(flat + tf.cast(tf.range(tf.size(flat)), flat.dtype)))


def gradient(scalar, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = scalar(x)
    return tf.convert_to_tensor(tape.gradient(y, x))


def differences(scalar):
    steps = np.eye(len(POINT)) * 1e-6
    return [float(scalar(tf.constant(POINT + h)) - scalar(tf.constant(POINT - h))) / 2e-6 for h in steps]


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
