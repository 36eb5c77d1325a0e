import numpy as np
import pytest

import tightflow as tf
from tightflow._src.native import library
from tightflow._src.tracing.compiled_parts.rewriting import Rewrite

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def as_without_onednn(monkeypatch):
    monkeypatch.setattr(library, "uses_onednn", lambda: False)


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


def lstm_step(units, steps):
    sizes = [6, 3, 5], [3, units], [3, units], [5 + units, 4 * units], [4 * units]
    tensors = [tf.constant(RNG.normal(0, 0.2, size), tf.float32) for size in sizes]
    calls, no_peephole = tf.Variable(0), dict.fromkeys(("wci", "wcf", "wco"), tf.zeros([units]))

    def fused(steps, x, cell, hidden, w, b):
        result = tf.raw_ops.BlockLSTMV2(
            seq_len_max=steps, x=x, cs_prev=cell, h_prev=hidden, w=w, b=b, **no_peephole
        )
        return result.cs, result.h

    def written_out(steps, x, cell, hidden, w, b):
        states = []
        for t in range(steps):
            admit, keep, candidate, show = tf.split(tf.concat([x[t], hidden], 1) @ w + b, 4, 1)
            cell = tf.sigmoid(keep) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
            hidden = tf.sigmoid(show) * tf.tanh(cell)
            states.append((cell, hidden))
        return map(tf.stack, zip(*states))

    def gradients(layer, steps, *tensors):
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            cells, hidden = layer(steps, *tensors)
            loss = tf.sin(cells) + hidden * hidden
        calls.assign_add(1)
        return tape.gradient(loss, list(tensors))

    inputs = [tf.constant(steps, tf.int64), *tensors]
    return (lambda *inputs: gradients(fused, *inputs)), inputs, gradients(written_out, steps, *tensors)


def assert_close(got, want):
    for pair in zip(got, want, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("steps", [6, 4])
def test_the_compiled_lstm_gradient_is_that_of_the_formulas(steps):
    step, inputs, want = lstm_step(100, steps)
    concrete = tf.function(step).get_concrete_function(*inputs)
    rewritten = Rewrite(concrete._function).apply(lambda part: True)
    assert "BlockLSTMGradV2" in {node.op for node in concrete._function.definition.node_def}
    assert "BlockLSTMGradV2" not in {node.op for node in rewritten.definition.node_def}
    assert_close(rewritten.run([*inputs, *concrete.captured_inputs]), want)


@pytest.mark.parametrize("steps", [6, 4])
def test_a_large_lstm_has_its_own_gradient_loop_at_any_batch_size(steps):
    step, inputs, want = lstm_step(130, steps)
    loose = [tf.TensorSpec([], tf.int64), tf.TensorSpec([None, None, 5]), *[tf.TensorSpec([None, 130])] * 2]
    traced = tf.function(step).get_concrete_function(*loose, *inputs[4:])
    assert "BlockLSTMGradV2" not in {node.op for node in traced._function.definition.node_def}
    assert_close(traced(*inputs), want)
    assert_close(step(*inputs), want)
