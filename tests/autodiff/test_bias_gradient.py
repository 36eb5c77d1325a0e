"""A traced bias gradient of images is summed over a reshaped tensor."""

import numpy as np
import pytest

import tightflow as tf


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (0, 3, 4, 5), (2, 0, 4, 0)])
@pytest.mark.parametrize(("layout", "axis"), [("NHWC", 3), ("NCHW", 1)])
@pytest.mark.parametrize("known", [0, 1, 4], ids=["rank only", "channels", "whole shape"])
def test_it_is_the_sum_over_all_but_the_channels(shape, layout, axis, known):
    images = np.random.default_rng(0).normal(size=shape).astype("f4")
    dims = [size if known == 4 or (known and i == axis) else None for i, size in enumerate(shape)]

    @tf.function(input_signature=[tf.TensorSpec(dims), tf.TensorSpec([dims[axis]])])
    def gradient(x, bias):
        with tf.GradientTape() as tape:
            tape.watch(bias)
            y = tf.nn.bias_add(x, bias, data_format=layout)
        return tape.gradient(y, bias, output_gradients=x)

    expected = images.sum(tuple(i for i in range(4) if i != axis))
    np.testing.assert_allclose(gradient(images, np.zeros(shape[axis], "f4")), expected, atol=1e-5)
