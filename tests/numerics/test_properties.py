"""Properties that hold for all shapes, refusals of unsafe arguments, and memory."""

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
from hypothesis import given, settings, strategies as st

import tightflow as tf
from support.handles import no_leaks
from support.op_table import normal

seeded = settings(derandomize=True, deadline=None, max_examples=15, database=None)
small = st.integers(1, 4)


@seeded
@given(small, small, small, st.sampled_from(["SAME", "VALID"]))
def test_numeric_dilated_convolution_is_correlation(taps, rate, extra, padding):
    spread = np.zeros((taps - 1) * rate + 1)
    spread[::rate] = normal(taps)
    x = normal(len(spread) + extra)
    total = (len(spread) - 1) * (padding == "SAME")
    want = scipy.signal.correlate(np.pad(x, (total // 2, total - total // 2)), spread, "valid")
    got = tf.nn.convolution(x[None, :, None], normal(taps)[:, None, None], padding=padding, dilations=rate)
    np.testing.assert_allclose(got[0, :, 0], want, atol=1e-12)


@seeded
@given(small, st.floats(0, 20))
def test_numeric_matrix_exponential(size, scale):
    a = scale * normal(size, size)
    np.testing.assert_allclose(tf.linalg.expm(a), scipy.linalg.expm(a), rtol=1e-8, atol=1e-12)


def test_numeric_ctc_loss_of_a_long_sequence():
    # With uniform logits, one label has frames * (frames + 1) / 2 alignments.
    frames, classes = 120, 1000
    loss = tf.nn.ctc_loss([[1]], tf.zeros([frames, 1, classes]), [1], [frames])
    np.testing.assert_allclose(loss, frames * np.log(classes) - np.log(frames * (frames + 1) / 2), rtol=1e-5)


UNSAFE = {
    "filter rank": lambda x: tf.nn.conv2d(x, x[0], 1, "VALID"),
    "input rank": lambda x: tf.nn.conv2d(x[0, 0], x, 1, "VALID"),
    "empty filter": lambda x: tf.nn.conv2d(x, x[:0], 1, "SAME"),
    "zero stride": lambda x: tf.nn.conv2d(x, x, 0, "SAME"),
    "empty window": lambda x: tf.nn.avg_pool(x, 0, 1, "SAME"),
    "negative size": lambda x: tf.nn.conv2d_transpose(x, x, [1, -1, 2, 2], 1),
    "zero length": lambda x: tf.signal.rfft(x, [tf.size(x) * 0]),
    "zero step": lambda x: tf.signal.frame(x, 2, 0),
    "huge block": lambda x: tf.nn.depth_to_space(x, 2**16),
    "huge count": lambda x: tf.image.combined_non_max_suppression(
        tf.ones([1, 2, 1, 4]), x[:1, :, 0], 2, 2**31 - 1
    ),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_numeric_arguments_that_could_abort_are_refused(name):
    for call in (
        UNSAFE[name],
        tf.function(UNSAFE[name], input_signature=[tf.TensorSpec(None)], autograph=False),
    ):
        with pytest.raises((ValueError, tf.errors.InvalidArgumentError)):
            call(tf.ones([2, 2, 2, 2]))


def test_numeric_static_convolution_gradients_ask_for_no_shapes():
    @tf.function(autograph=False)
    def slopes(x, kernel):
        with tf.GradientTape() as tape:
            tape.watch([x, kernel])
            y = tf.nn.avg_pool(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME")), 2, 2, "VALID")
        return tape.gradient(y, [x, kernel])

    graph = slopes.get_concrete_function(tf.ones([2, 4, 4, 1]), tf.ones([3, 3, 1, 2])).graph
    types = {op.type for op in graph.get_operations()}
    assert "Conv2DBackpropInput" in types and not types & {"Shape", "ShapeN"}


def test_numeric_gradients_keep_no_handles():
    def step():
        x = tf.constant(normal(1, 4, 4, 3, dtype=np.float32))
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.image.rgb_to_hsv(tf.nn.convolution(x, tf.ones([2, 2, 3, 3]), dilations=2))
        tape.gradient(y, x)

    step()
    with no_leaks():
        step()
