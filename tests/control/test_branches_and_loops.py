import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, raised


def both(tf, function, *args):
    return function(*args), tf.function(function)(*args)


def test_branches_return_structures_and_composites():
    def program(tf):
        def choose(i):
            def first():
                return {
                    "a": i,
                    "b": (None, tf.ragged.constant([[1], [2, 3]])),
                    "c": tf.sparse.from_dense([0, 1]),
                }

            def second():
                return {"a": -i, "b": (None, tf.ragged.constant([[4]])), "c": tf.sparse.from_dense([5, 6, 0])}

            numbers = {0: lambda: i + 10, 1: lambda: i + 20}
            return (
                tf.cond(i > 0, first, second),
                tf.switch_case(i, numbers, default=lambda: i + 30),
                tf.case([(i > 1, lambda: [i]), (i > 0, lambda: [i * 7])], lambda: [-i]),
            )

        return [both(tf, choose, tf.constant(i)) for i in (-1, 0, 1, 2)]

    agree(program)


def test_static_shapes():
    def program(tf):
        with tf.Graph().as_default():
            x = tf.compat.v1.placeholder(tf.float32, [None, 3])
            array = tf.TensorArray(tf.float32, 4)
            _, array = tf.while_loop(lambda i, _: i < 4, lambda i, a: (i + 1, a.write(i, x[0])), (0, array))
            results = [
                tf.cond(x[0, 0] > 0, lambda: tf.ones([2, 3]), lambda: tf.ones([4, 3])),
                tf.map_fn(lambda row: row[:2], x),
                tf.scan(lambda total, row: total + row, x),
                tf.foldl(lambda total, row: total + row, x),
                array.stack(),
                array.read(0),
                array.concat(),
                array.gather([0, 1]),
            ]
            return [tensor.shape for tensor in results]

    agree(program)


def test_mistakes_raise_the_official_errors():
    def program(tf):
        yes, zero = tf.constant(True), tf.constant(0)
        mistakes = [
            lambda: tf.cond(yes, lambda: 1, lambda: 2.0),
            lambda: tf.cond(yes, lambda: 1, None),
            lambda: tf.case([(~yes, lambda: 1)]),
            lambda: tf.case([(yes, lambda: 1), (yes, lambda: 2)], lambda: 3, exclusive=True),
            lambda: tf.switch_case(zero, {0: lambda: 1, 2: lambda: 2}),
            lambda: tf.while_loop(lambda i: i < 3, lambda i: (tf.cast(i, tf.float32) + 1,), [zero]),
            lambda: tf.while_loop(
                lambda x: tf.size(x) < 3, lambda x: (tf.concat([x, x], 0),), [tf.ones([1])]
            ),
            lambda: tf.while_loop(lambda i, j: i < 3, lambda i, j: (i + 1,), [zero, zero]),
            lambda: tf.map_fn(lambda x: x, tf.constant(1)),
            lambda: tf.map_fn(lambda x: tf.cast(x, tf.float32), tf.range(3)),
            lambda: tf.TensorArray(tf.float32, 2).write(0, 1.0).write(1, [2.0]).stack(),
            lambda: tf.TensorArray(tf.float32, 2).write(2, 1.0).stack(),
        ]
        return [raised(tf.function(mistake, autograph=False)) for mistake in mistakes]

    agree(program)


def test_loops_carry_composites_under_shape_invariants():
    def program(tf):
        def grow(n):
            def body(i, ragged, sparse):
                return i + 1, tf.concat([ragged, tf.RaggedTensor.from_tensor([tf.range(i)])], 0), sparse * 2

            start = 0, tf.ragged.constant([[7], []]), tf.sparse.from_dense([0, 3])
            loose = (
                tf.TensorShape([]),
                tf.RaggedTensorSpec([None, None], tf.int32),
                tf.SparseTensorSpec([2], tf.int32),
            )
            return tf.while_loop(lambda i, *_: i < n, body, start, loose)

        return both(tf, grow, tf.constant(3))

    agree(program)


def test_loops_over_rows():
    def program(tf):
        def run(x, ragged):
            return [
                tf.map_fn(tf.reduce_sum, ragged, fn_output_signature=tf.int32),
                tf.map_fn(lambda row: row * 2, ragged),
                tf.map_fn(lambda row: {"n": tf.size(row)}, x, fn_output_signature={"n": tf.int32}),
                tf.map_fn(lambda row: row * 2, tf.sparse.from_dense(x)),
                tf.scan(lambda a, b: a * 2 + b[0] - b[1], (x, x * x), tf.zeros([2]), reverse=True),
                tf.scan(lambda a, b: a + b, x[:1]),
                tf.foldr(lambda a, b: a * 3 + b, x, tf.ones([2])),
                tf.vectorized_map(lambda pair: (pair[0] + pair[1], tf.argmax(pair[0])), (x, x[:1])),
            ]

        return both(
            tf, run, tf.constant([[1.0, 0.0], [3.0, 4.0], [0.0, 6.0]]), tf.ragged.constant([[1, 2], [], [3]])
        )

    agree(program)


def test_no_rows():
    double = tf.function(
        lambda x: tf.map_fn(lambda row: row * 2, x), input_signature=[tf.TensorSpec([None, None])]
    )
    assert double(tf.zeros([0, 3])).shape[0] == 0
    assert tf.vectorized_map(lambda row: row[:2], tf.zeros([0, 3])).shape == (0, 2)
    assert tf.scan(lambda a, b: a + b, tf.zeros([0, 3]), tf.zeros([3])).shape == (0, 3)


def test_rows_of_unequal_number_are_refused():
    add = tf.function(
        lambda *pair: tf.map_fn(sum, pair, fn_output_signature=tf.float32),
        input_signature=[tf.TensorSpec([None])] * 2,
    )
    with pytest.raises(tf.errors.InvalidArgumentError):
        add([1.0, 2.0], [1.0, 2.0, 3.0])


def test_eager_tensor_arrays():
    def program(tf):
        array = tf.TensorArray(tf.float32, 2, dynamic_size=True).write(3, [1.0, 2.0])
        first = array.stack(), array.size(), array.element_shape, array.read(3)
        errors = [raised(array.read, 3), raised(array.read, 4), raised(array.write, 0, tf.constant([1, 2]))]
        return first, errors, raised(tf.TensorArray(tf.int32, 1).write, 1, 5)

    agree(program)


def test_tensor_arrays_cross_function_boundaries():
    append = tf.function(lambda array, x: array.write(array.size(), x))
    array = tf.TensorArray(tf.int32, 1, dynamic_size=True).write(0, 5)
    assert append(append(array, tf.constant(6)), tf.constant(7)).stack().numpy().tolist() == [5, 6, 7]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(-50, 50), min_size=1, max_size=9))
def test_scan_is_a_running_sum(values):
    np.testing.assert_array_equal(_running_sum(values), np.cumsum(values))


_running_sum = tf.function(lambda x: tf.scan(tf.add, x), input_signature=[tf.TensorSpec([None], tf.int32)])


def test_effects_in_a_session():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        count, flag = tf.Variable(0), tf.compat.v1.placeholder(tf.bool, [])
        bump = tf.cond(flag, lambda: tf.group(count.assign_add(10)), tf.no_op)
        loop = tf.while_loop(lambda i: i < 3, lambda i: (i + 1 + 0 * count.assign_add(1),), [0])
        session.run(count.initializer)
        for fetch, value in ((bump, True), (bump, False), (loop, False)):
            session.run(fetch, {flag: value})
        assert session.run(count) == 13


def test_print(tmp_path):
    def program(tf, path):
        def show(x):
            options = {"output_stream": f"file://{path}{tf.__name__}"}
            tf.print("a", 1, x, [tf.constant("b"), {"k": x[0]}], None, **options)
            tf.print(tf.constant("alone"), end="!\n", **options)
            tf.print(x, tf.sparse.from_dense([0, 1]), sep="|", summarize=-1, **options)
            tf.print(tf.ragged.constant([[1, 2], []]), **options)

        both(tf, show, tf.range(9))
        with open(f"{path}{tf.__name__}") as file:
            return file.read()

    agree(program, str(tmp_path / "out"))


def test_control_flow_leaves_nothing_behind():
    def run():
        def body(i, x):
            return i + 1, tf.cond(x > 2, lambda: x - 1, lambda: x * 2)

        return tf.function(lambda x: tf.while_loop(lambda i, _: i < 4, body, (0, x))[1])(
            tf.constant(1.0)
        ).numpy()

    assert run() == 2
    with no_leaks():
        run()
