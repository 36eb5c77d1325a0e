import numpy as np
import pytest

import tightflow as tf
from support.oracle import agree, raised


def test_custom_gradients():
    def program(tf):
        w = tf.Variable([2.0, 3.0])

        class Layer:
            @tf.custom_gradient
            def __call__(self, x):
                def backward(upstream, variables):
                    return -upstream * w, [upstream * x * 10 for _ in variables]

                return x * w, backward

        @tf.custom_gradient
        def pair(x, y):
            return (x * y, x + y), lambda a, b: (a + 2 * b, None)

        @tf.custom_gradient
        def forgetful(x):
            return x * w, lambda upstream: upstream

        def slopes(function):
            x = tf.constant([0.5, -1.0])
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = function(x) ** 2
            return y, tape.gradient(y, [x, w])

        functions = [
            Layer(),
            lambda x: pair(x, x * w)[1],
            tf.recompute_grad(lambda x: tf.tanh(x * w)),
        ]
        return [
            (slopes(f), slopes(tf.function(lambda x, f=f: f(x))), tf.function(lambda f=f: slopes(f))())
            for f in functions
        ], raised(forgetful, tf.ones([2]))

    agree(program)


def test_grad_pass_through():
    x, rounded = tf.Variable([0.4, 1.6]), tf.grad_pass_through(tf.round)
    for function in (rounded, tf.function(rounded)):
        with tf.GradientTape() as tape:
            y = function(x) ** 2
        np.testing.assert_array_equal(tape.gradient(y, x), [0, 4])


def test_jacobians():
    def program(tf):
        w, idle = tf.Variable([[1.0, 2.0, 0.5], [-1.0, 0.3, 0.2]]), tf.Variable([1.0])

        def run(x):
            with tf.GradientTape() as outer:
                with tf.GradientTape(persistent=True) as tape:
                    tape.watch(x)
                    y, z = tf.tanh(x @ w), tf.gather(w, [1, 1]) ** 2
                found = (
                    tape.jacobian(y, {"x": x, "w": w, "idle": idle}),
                    tape.batch_jacobian(y, x),
                    tape.jacobian(z, w),
                )
            return found, outer.gradient(found[1], w), tape.jacobian(y, idle, unconnected_gradients="zero")

        x = tf.constant([[0.1, 0.2], [0.3, -0.4]])
        return run(x), tf.function(run, input_signature=[tf.TensorSpec([None, 2])])(x)

    agree(program)


def test_a_jacobian_through_a_loop_can_be_differentiated():
    def run(x):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = tf.scan(lambda a, b: tf.sin(a * b), x)
            jacobian = tape.jacobian(y, x)
        return outer.gradient(jacobian, x)

    x = tf.constant([0.4, 0.9, -1.3], tf.float64)
    np.testing.assert_allclose(tf.function(run)(x), run(x))


def test_accumulators_nest_with_each_other_and_with_tapes():
    def program(tf):
        x = tf.constant([1.1, 0.4])
        with tf.autodiff.ForwardAccumulator(x, tf.ones([2])) as outer:
            with tf.autodiff.ForwardAccumulator(x, tf.constant([2.0, 1.0])) as inner:
                with tf.GradientTape() as tape:
                    tape.watch(x)
                    y = tf.exp(x) * x**3.5
        tangent = inner.jvp(y)
        return tangent, outer.jvp(tangent), inner.jvp(outer.jvp(y)), tape.gradient(tangent, x)

    agree(program)


def test_symbolic_gradients():
    def program(tf):
        outside = tf.constant([1.0, 2.0])

        @tf.function
        def run(x):
            hidden = x * outside
            y = tf.reduce_sum(tf.sin(hidden) * x)
            inside = tf.cond(y > -9, lambda: tf.gradients(hidden * hidden, x)[0], lambda: x)
            return (
                tf.gradients(y, [x, outside]),
                tf.gradients(y, x, stop_gradients=hidden),
                tf.hessians(y, x),
                inside,
            )

        return run(tf.constant([0.3, 0.6])), raised(tf.gradients, outside, outside)

    agree(program)


def test_a_deep_graph_needs_no_recursion():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        y = x = tf.constant(1.0)
        for _ in range(3001):
            y = -y
        assert session.run(tf.gradients(y, x)) == [-1]


def test_an_op_without_a_gradient_matters_only_when_one_is_needed():
    x = tf.Variable([[2.0, 0.5]])
    function = tf.function(
        lambda x: (x * x, tf.raw_ops.NextAfter(x1=tf.raw_ops.Bitcast(input=x, type=x.dtype), x2=x))
    )
    with tf.GradientTape(persistent=True) as tape:
        fine, broken = function(x * 1)
    np.testing.assert_allclose(tape.gradient(fine, x), [[4, 1]])
    with pytest.raises(LookupError, match="Bitcast"):
        tape.gradient(broken, x)
