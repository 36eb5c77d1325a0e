import weakref

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, raised
from support.processes import output_of


def test_values_cross_in_both_directions():
    def program(tf):
        @tf.numpy_function(Tout=[tf.string, tf.int64])
        def describe(words, x):
            return np.array([word.upper() for word in words], object), np.int64(x.ndim)

        def run(words, ragged):
            doubled = tf.py_function(lambda r: r * 2, [ragged], tf.RaggedTensorSpec([None, None], tf.int32))
            return describe(words, tf.eye(2)), doubled, tf.py_function(lambda: 3, [], tf.float32)

        args = tf.constant(["a\0b", "c" * 50]), tf.ragged.constant([[1], [2, 3]])
        return run(*args), tf.function(run)(*args)

    agree(program)


def test_errors_have_the_official_classes():
    def program(tf):
        def failing(error):
            def fail():
                raise error

            return fail

        functions = [
            failing(cls("why"))
            for cls in (ValueError, TypeError, StopIteration, KeyError, NotImplementedError)
        ]
        functions += [lambda: (np.float32(1), np.float32(2)), lambda: tf.constant(1)]
        return [
            raised(tf.function(lambda f=f, call=call: call(f, [], tf.float32), autograph=False))
            for f in functions
            for call in (tf.numpy_function, tf.py_function)
        ]

    agree(program)


def test_an_error_keeps_its_message():
    with pytest.raises(tf.errors.UnknownError, match="KeyError: 'absent'"):
        tf.function(lambda: tf.numpy_function(lambda: {}["absent"], [], tf.float32))()


def test_a_callback_lives_as_long_as_its_function():
    def make():
        def negate(x):
            return -x

        return tf.function(
            lambda x: tf.numpy_function(negate, [x], tf.float32), autograph=False
        ), weakref.ref(negate)

    make()[0](tf.constant(1.0))
    with no_leaks():
        function, callback = make()
        assert function(tf.constant(2.0)).numpy() == -2
        del function
        assert callback() is None


def test_py_function_is_differentiated_without_running_again():
    factors = []

    def scaled_square(x):
        factors.append(len(factors) + 2.0)
        return x * x * factors[-1]

    @tf.function
    def slopes(x):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = tf.map_fn(
                    lambda item: tf.ensure_shape(tf.py_function(scaled_square, [item], x.dtype), []), x
                )
            first = inner.gradient(y, x)
        return first, outer.gradient(first, x)

    for start in (2, 5):
        first, second = slopes(tf.constant([1.0, 2.0, 3.0]))
        np.testing.assert_allclose(second, 2 * np.arange(start, start + 3))
        np.testing.assert_allclose(first, second * [1, 2, 3])


def test_recorded_calls_do_not_pile_up():
    square, x = tf.function(lambda x: tf.py_function(tf.square, [x], tf.float32)), tf.Variable(3.0)

    def run(times):
        for _ in range(times):
            with tf.GradientTape() as tape:
                y = square(x)
            assert tape.gradient(y, x).numpy() == 6
            square(x)

    run(2)
    with no_leaks():
        run(20)


def test_exit_while_a_thread_is_calling_back():
    source = """
        import threading, time
        started = threading.Event()
        def tick(i):
            started.set()
            time.sleep(0.01)
            return i
        step = lambda i: (tf.reshape(tf.numpy_function(tick, [i], tf.int32), []),)
        def spin():
            try:
                tf.function(lambda: tf.while_loop(lambda i: i < 1, step, [0]), autograph=False)()
            except tf.errors.CancelledError:
                pass
        threading.Thread(target=spin, daemon=True).start()
        print(started.wait(60))
    """
    assert output_of(source) == "True"
