import numpy as np
import pytest

import tightflow as tf
from tightflow._src.tracing.compiled_parts.rewriting import Rewrite

RNG = np.random.default_rng(0)


def training_step(shape, window, padding, activation):
    # Whole numbers make ties common and every sum exact.
    kernel, bias = (
        tf.Variable(RNG.integers(-2, 3, size).astype("float32")) for size in ([3, 4, 1, 16], [16])
    )
    steps = tf.Variable(0)

    @tf.function
    def step(images):
        with tf.GradientTape() as tape:
            features = activation(tf.nn.bias_add(tf.nn.conv2d(images, kernel, 1, padding), bias))
            pooled = tf.nn.max_pool2d(features, window, window, "VALID")
            loss = pooled * (tf.cumsum(tf.ones_like(pooled), 2) % 3)
        steps.assign_add(1)
        return pooled, *tape.gradient(loss, [kernel, bias, features])

    return step, tf.constant(RNG.integers(0, 2, shape).astype("float32")), steps


@pytest.mark.parametrize(
    ("window", "padding", "activation"), [([2, 2], "VALID", tf.nn.relu), ([3, 2], "SAME", tf.abs)]
)
def test_the_parts_give_the_kernels_values(window, padding, activation):
    step, images, steps = training_step([16, 29, 28, 1], window, padding, activation)
    concrete = step.get_concrete_function(images)
    rewritten = Rewrite(concrete._function).apply(lambda part: True)
    left = {node.op for node in rewritten.definition.node_def}
    assert not left & {"MaxPool", "MaxPoolGrad", "Conv2D", "Conv2DBackpropFilter"}
    for got, want in zip(rewritten.run([images, *concrete.captured_inputs]), step(images), strict=True):
        np.testing.assert_array_equal(got, want)
    assert int(steps) == 2


def test_a_hot_step_becomes_mixed_only_when_that_repays_the_compiles():
    step, images, _ = training_step([16, 29, 28, 1], [2, 2], "VALID", tf.nn.relu)
    concrete = step.get_concrete_function(images)
    for expected_calls, engine in (150, "graph"), (10_000, "mixed"):
        concrete._runners.for_inputs([images]).expect(expected_calls)
        step(images)
        assert concrete.engine == engine
