"""Derivatives through traced control flow, against the same program run op by op."""

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, assert_same, official, plain

POINT = np.array([0.3, -0.8, 1.1])


def branches(x):
    y = tf.cond(x[0] > 0, lambda: tf.sin(x) * x[1], lambda: x * x)
    return tf.switch_case(tf.argmax(x, output_type=tf.int32), [lambda: y, lambda: -y, lambda: tf.exp(y) * x])


def loop(x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(y * x) + tf.exp(x)), (0, x))[1]


def no_iterations(x):
    return tf.while_loop(lambda y: x[0] > 5, lambda y: (tf.sin(y) * x,), [x * x * x])[0]


def nested(x):
    def body(i, y):
        inner = tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, tf.sin(z * x)), (0, y))[1]
        return i + 1, tf.cond(i % 2 == 0, lambda: loop(inner), lambda: inner * y)

    return tf.while_loop(lambda i, _: i < 3, body, (0, x))[1]


def crossing(x):
    def body(i, a, b, c):
        return i + 1, b, c * a, tf.sin(x)

    one = tf.ones_like(x)
    return tf.while_loop(lambda i, *_: i < 5, body, (0, one, one, one))[1] ** 2


def growing(x):
    def body(y):
        return (tf.concat([y, tf.sin(y[-2:]) * x[0]], 0),)

    return tf.while_loop(lambda y: tf.size(y) < 8, body, [x], [tf.TensorShape([None])])[0]


def arrays(x):
    source = tf.TensorArray(x.dtype, 3, clear_after_read=False).unstack(x)

    def body(i, out):
        return i + 1, out.write(i + 1, tf.sin(out.read(i) * source.read(i) + source.read(0)))

    start = tf.TensorArray(x.dtype, 1, dynamic_size=True, clear_after_read=False).write(0, x[2])
    return tf.while_loop(lambda i, _: i < 3, body, (0, start))[1].stack()


def array_ops(x):
    spread = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter([3, 0, 1], x * x).write(0, x[0])
    pieces = tf.TensorArray(x.dtype, 2, infer_shape=False).split(tf.sin(x), [1, 2])
    return spread.gather([3, 3, 0]) * pieces.concat()


def rows(x):
    return tf.scan(lambda a, b: tf.tanh(a * b + x[0]), x) * tf.map_fn(lambda item: item * item * x[-1], x)


def calls(x):
    inner = tf.function(lambda y: (tf.sin(y) * x, y))
    return tf.foldl(lambda y, item: inner(y)[0] * item, x, x)


def custom(x):
    @tf.custom_gradient
    def bent(y):
        e = tf.exp(y)
        return e * y, lambda upstream: upstream * (e * y + e)

    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.sin(bent(y))), (0, x))[1]


PROGRAMS = [branches, loop, no_iterations, nested, crossing, growing, arrays, array_ops, rows, calls, custom]


def derivative(function):
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
            y = y * tf.cast(tf.range(1, tf.size(y) + 1), y.dtype)
        return tf.convert_to_tensor(tape.gradient(y, x))

    return slope


def symbolic(function):
    def slope(x):
        y = function(x)
        return tf.convert_to_tensor(tf.gradients(y * tf.cast(tf.range(1, tf.size(y) + 1), y.dtype), x)[0])

    return slope


def traced(function, shape=(3,), **options):
    return tf.function(
        function, input_signature=[tf.TensorSpec(shape, tf.float64)], autograph=False, **options
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_first_and_second_derivatives(program):
    x = tf.constant(POINT)
    first, second = derivative(program)(x), derivative(derivative(program))(x)
    np.testing.assert_allclose(derivative(traced(program))(x), first)
    np.testing.assert_allclose(traced(derivative(program), [None])(x), first)
    np.testing.assert_allclose(derivative(derivative(traced(program)))(x), second)
    np.testing.assert_allclose(traced(derivative(derivative(program)))(x), second)
    np.testing.assert_allclose(traced(symbolic(symbolic(program)), [None])(x), second)


def test_op_by_op_derivatives_match_finite_differences():
    def total(point):
        return np.sum(nested(tf.constant(point)).numpy() * [1, 2, 3])

    numeric = [(total(POINT + step) - total(POINT - step)) / 2e-6 for step in np.eye(3) * 1e-6]
    np.testing.assert_allclose(derivative(nested)(tf.constant(POINT)), numeric, rtol=1e-5)


@pytest.mark.parametrize("program", [branches, loop])
def test_third_derivatives(program):
    x = tf.constant(POINT)
    want = derivative(derivative(derivative(program)))(x)
    np.testing.assert_allclose(traced(derivative(derivative(derivative(program))))(x), want)
    np.testing.assert_allclose(derivative(derivative(derivative(traced(program))))(x), want)


@pytest.mark.parametrize("program", [branches, loop, rows, calls])
def test_forward_mode(program):
    def directional(function):
        def run(x):
            with tf.autodiff.ForwardAccumulator(x, tf.constant([1.0, -2.0, 0.5], tf.float64)) as accumulator:
                y = function(x)
            return accumulator.jvp(y)

        return run

    x, step = tf.constant(POINT), np.array([1.0, -2.0, 0.5]) * 1e-6
    for function in (program, derivative(program)):
        want = (function(x + step) - function(x - step)) / 2e-6
        for run in (directional(function), directional(traced(function)), traced(directional(function))):
            np.testing.assert_allclose(run(x), want, rtol=1e-5, atol=1e-8)


def test_bounded_loops_are_differentiated_under_xla():
    def bounded(x):
        def body(i, y):
            return i + 1, tf.cond(y[0] > 0, lambda: tf.sin(y * x), lambda: rows(y))

        return tf.while_loop(lambda i, _: i < 3, body, (0, x), maximum_iterations=5)[1]

    def simple(x):
        return rows(branches(x))

    x = tf.constant(POINT)
    for program in (simple, bounded):
        want = derivative(program)(x)
        np.testing.assert_allclose(traced(derivative(program), jit_compile=True)(x), want)
    outside = derivative(traced(simple, jit_compile=True))
    np.testing.assert_allclose([outside(x), traced(outside)(x)], [derivative(simple)(x)] * 2)


def test_variables_that_change_between_and_during_iterations():
    def run(wrap):
        w, steady, x = tf.Variable(2.0), tf.Variable(0.5), tf.constant(1.5)

        def body(i, y):
            y = y * w * steady
            w.assign_add(1.0)
            return i + 1, y

        with tf.GradientTape() as tape:
            tape.watch(x)
            y = wrap(lambda x: tf.while_loop(lambda i, _: i < 3, body, (0, x))[1])(x)
            steady.assign(100.0)
        return [*tape.gradient(y, [x, w, steady]), w]

    np.testing.assert_allclose(run(tf.function), run(lambda function: function))


def test_loop_invariants_are_not_stored_for_each_iteration():
    w = tf.Variable(tf.eye(5))

    def slope(x):
        y = tf.while_loop(lambda i, _: i < 4, lambda i, y: (i + 1, y @ (w * 2)), (0, x))[1]
        return tf.gradients(y, [x, w])

    graph = tf.function(slope).get_concrete_function(tf.ones([1, 5])).graph
    assert [op.type for op in graph.get_operations()].count("EmptyTensorList") == 1


def test_unconnected_and_sparse_gradients():
    def program(tf):
        table, idle, x = tf.Variable([[1.0], [2.0], [3.0]]), tf.Variable(1.0), tf.constant(2.0)

        def lookup():
            return tf.gather(table, [2, 2]) * x

        functions = [
            lookup,
            lambda: (lookup(), idle * 2)[0],
            lambda: lookup() * tf.stop_gradient(idle),
            lambda: tf.cond(x > 0, lookup, lambda: tf.zeros([2, 1]) * idle),
            lambda: tf.cond(x < 0, lookup, lambda: tf.zeros([2, 1])),
            lambda: tf.while_loop(
                lambda i, _: i < 2, lambda i, y: (i + 1, y * tf.gather(table, i)), (0, tf.ones([1]))
            )[1],
        ]
        results = []
        for function in functions:
            with tf.GradientTape() as tape:
                y = tf.function(function)()
            found = tape.gradient(y, [table, idle])
            results.append(
                [
                    (type(g).__name__ == "IndexedSlices", g if g is None else tf.convert_to_tensor(g))
                    for g in found
                ]
            )
        with tf.GradientTape() as tape:
            used, _ = tf.function(lambda: (lookup(), idle * 2))()
        return results, tape.gradient(used, idle)

    agree(program)


def test_a_random_draw_is_made_once():
    x = tf.Variable(tf.ones([50]))
    with tf.GradientTape() as tape:
        y = tf.function(lambda: x * tf.random.uniform([50]))()
    np.testing.assert_array_equal(tape.gradient(y, x), y)


def test_a_persistent_tape_differentiates_its_own_gradients():
    w, x = tf.Variable(2.0), tf.Variable(0.5)
    with tf.GradientTape(persistent=True) as tape:
        y = tf.function(lambda: tf.exp(w * x))()
        w.assign(7.0)
        for _ in range(3):
            y = tape.gradient(y, x)
    np.testing.assert_allclose(y, 8 * np.e, rtol=1e-6)


def test_differentiated_functions_leave_nothing_behind():
    def run():
        derivative(derivative(traced(nested)))(tf.constant(POINT))

    run()
    with no_leaks():
        run()


def test_functions_saved_by_the_official_package(tmp_path):
    def program(tf, folder):
        if tf.__name__ == "tensorflow":
            module = tf.Module()
            module.w = tf.Variable([0.5, -1.0])

            def run(x):
                y = tf.scan(
                    lambda a, row: tf.cond(a[0] > 0, lambda: tf.sin(a * row), lambda: a + row), x * module.w
                )
                return tf.map_fn(lambda row: row * row * module.w, y)

            module.run = tf.function(run, input_signature=[tf.TensorSpec([None, 2])])
            tf.saved_model.save(module, folder)
        loaded, x = tf.saved_model.load(folder), tf.constant([[-0.2, 1.0], [2.0, 3.0], [0.5, 0.7]])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = loaded.run(x)
        return y, tape.gradient(y, [x, loaded.w])

    want = official(program, str(tmp_path))
    assert_same(plain(program(tf, str(tmp_path))), want)
