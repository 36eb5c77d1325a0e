import numpy as np
import pytest

import tightflow as tf
from tightflow._src.tracing import engine, engine_rule


@pytest.fixture(autouse=True)
def quick_promotion(monkeypatch):
    monkeypatch.setattr(engine, "CALLS_BEFORE_SURVEY", 2)
    monkeypatch.setattr(engine_rule.Survey, "calls_to_repay_xla", lambda self, steps=1: 4)


def heat(function, *args, calls=6):
    results = [function(*args) for _ in range(calls)]
    return results, function.get_concrete_function(*args).engine


def test_a_hot_function_moves_through_the_engines_and_keeps_its_value():
    x = np.linspace(-1, 1, 16, dtype=np.float32).reshape(4, 4)
    function, engines = tf.function(lambda a: tf.tanh(a @ a) + a), []
    for _ in range(5):
        np.testing.assert_allclose(function(tf.constant(x)), np.tanh(x @ x) + x, atol=1e-6)
        engines.append(function.get_concrete_function(x).engine)
    assert engines == ["graph", "inline", "inline", "xla", "xla"]


def test_a_promoted_training_step_updates_its_variable():
    w = tf.Variable([1.0, 2.0])

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(w * x))
        w.assign_sub(0.1 * tape.gradient(loss, w))

    assert heat(step, tf.ones([3, 2]))[1] == "xla"
    np.testing.assert_allclose(w, np.array([1, 2]) * 0.9**6, rtol=1e-5)


def asserting(x):
    if x < 5:
        tf.debugging.Assert(x > 0, [x])
    return x


@pytest.mark.parametrize(
    ("body", "good", "bad"),
    [
        (lambda i: tf.gather([1.0, 2.0], i), 1, 2),
        (lambda i: tf.range(3.0)[i], 1, 3),
        (lambda n: 12 // n, 4, 0),
        (lambda n: 2**n, 4, -1),
        (lambda n: tf.reshape(tf.ones(4), [n, -1]), 2, 3),
        (lambda x: tf.debugging.check_numerics(tf.math.log(x), "log"), 2.0, -1.0),
        (lambda y: tf.nn.sparse_softmax_cross_entropy_with_logits(y, tf.eye(2)), [0, 1], [0, 2]),
        (asserting, 1.0, -1.0),
    ],
)
def test_promotion_loses_no_error(body, good, bad):
    function = tf.function(body)
    assert heat(function, tf.constant(good))[1] != "xla"
    with pytest.raises(tf.errors.InvalidArgumentError, match="test_engine.py"):
        function(tf.constant(bad))


def test_promotion_changes_no_seeded_stream(monkeypatch):
    def draws():
        return np.array(heat(tf.function(lambda: tf.random.uniform([2], seed=3)))[0])

    promoted = draws()
    monkeypatch.setattr(engine, "_promoting", False)
    np.testing.assert_array_equal(promoted, draws())
    assert len(np.unique(promoted)) == promoted.size


def test_the_switch_the_budget_and_jit_compile_are_obeyed(monkeypatch):
    x = tf.ones(2)
    assert heat(tf.function(lambda a: a * 3, jit_compile=False), x)[1] == "inline"
    assert heat(tf.function(lambda a: a * 3, jit_compile=True), x, calls=1)[1] == "xla"
    inner = tf.function(lambda a: a * 3, jit_compile=False)
    assert heat(tf.function(lambda a: inner(a) + 1), x)[1] == "graph"
    monkeypatch.setattr(engine, "MAX_COMPILES", 0)
    assert heat(tf.function(lambda a: a * 5), x)[1] == "inline"
    engine.set_engine_promotion(False)
    try:
        assert heat(tf.function(lambda a: a * 3), x)[1] == "graph"
    finally:
        engine.set_engine_promotion(True)


def test_a_function_that_xla_refuses_falls_back(monkeypatch):
    concrete = tf.function(lambda s: tf.strings.lower(s)).get_concrete_function(tf.TensorSpec([], tf.string))
    monkeypatch.setattr(engine.engine_rule, "survey", lambda _: engine.engine_rule.Survey(1, 1, True, False))
    runner = engine.Runner(concrete._function)
    runner.expect(10**6)
    seen = [(runner.run([tf.constant("A")])[0].numpy(), runner.engine) for _ in range(3)]
    assert seen == [(b"a", "xla"), (b"a", "graph"), (b"a", "graph")]


def test_convolutions_go_to_grappler_unless_there_is_a_check():
    kernel, image = tf.Variable(tf.ones([2, 2, 1, 1])), tf.ones([1, 3, 3, 1])

    def convolve(x):
        return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "VALID"), [1.0]))

    results, chosen = heat(tf.function(convolve), image)
    assert chosen == "grappler"
    np.testing.assert_allclose(results[-1], np.full([1, 2, 2, 1], 5))
    picked = tf.function(lambda x, i: tf.gather(convolve(x), i))
    assert heat(picked, image, tf.constant(0))[1] == "inline"
