"""Iterators: in functions, in Sessions, over generators, and what they leave behind."""

import itertools
import os
import weakref

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, raised
from support.processes import output_of
from tightflow._src.data import graph_iterators

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def test_functions_take_and_return_pipelines():
    @tf.function(input_signature=[tf.data.DatasetSpec(INT)])
    def doubled(dataset):
        return dataset.map(lambda i: 2 * i)

    @tf.function
    def weighted(dataset):
        total = tf.constant(0, tf.int64)
        for position, value in enumerate(dataset):
            total += position * value
        return total

    @tf.function(input_signature=[tf.data.IteratorSpec(INT)])
    def next_or_minus_one(iterator):
        optional = iterator.get_next_as_optional()
        return optional.get_value() if optional.has_value() else tf.constant(-1, tf.int64)

    iterator = iter(tf.data.Dataset.range(2))
    sums = [weighted(doubled(tf.data.Dataset.range(n))) for n in (0, 5)]
    assert sums == [0, 60] and weighted.experimental_get_tracing_count() == 1
    assert [next_or_minus_one(iterator) for _ in range(3)] == [0, 1, -1]


def test_optionals():
    def program(tf):
        Optional = tf.data.experimental.Optional
        full, empty = (
            Optional.from_value({"a": [1, 2], "b": "x"}),
            Optional.empty(tf.TensorSpec([], tf.int32)),
        )
        return (
            full.element_spec,
            full.has_value(),
            full.get_value(),
            empty.has_value(),
            raised(empty.get_value),
        )

    agree(program)


def test_gradients_pass_a_loop_over_a_dataset():
    weight = tf.Variable(2.0)

    @tf.function
    def loss(dataset):
        total = 0.0
        for x in dataset:
            total += weight * weight * x
        return total

    with tf.GradientTape() as tape:
        value = loss(Dataset.from_tensor_slices([1.0, 2.0, 3.0]))
    assert float(tape.gradient(value, weight)) == 24


def test_position_can_be_saved(tmp_path):
    shuffled = Dataset.range(10).shuffle(10, seed=1).map(lambda i: i * 2)
    iterator = iter(shuffled)
    next(iterator)
    path = tf.train.Checkpoint(iterator=iterator).save(str(tmp_path / "state"))
    rest, fresh = [int(i) for i in iterator], iter(shuffled)
    tf.train.Checkpoint(iterator=fresh).restore(path).assert_consumed()
    assert [int(i) for i in fresh] == rest and len(rest) == 9
    arrays = Dataset.range(3).as_numpy_iterator()
    state = (next(arrays), arrays.save())[1]
    assert list(arrays) == [1, 2]
    arrays.restore(state)
    assert list(arrays) == [1, 2]


def test_session_iterators():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        limit, offset = tf.compat.v1.placeholder(tf.int64, []), tf.constant(10, tf.int64)
        fed = graph_iterators.make_initializable_iterator(Dataset.range(limit))
        once = (
            Dataset.from_generator(lambda: [1, 2], tf.int64, [])
            .map(lambda i: i + offset)
            .make_one_shot_iterator()
        )
        handle = tf.compat.v1.placeholder(tf.string, [])
        either = graph_iterators.Iterator.from_string_handle(handle, tf.int64, []).get_next()
        session.run(fed.initializer, {limit: 2})
        first, second = session.run([fed.string_handle(), once.string_handle()])
        assert [session.run(either, {handle: h}) for h in (first, second, second, first)] == [0, 11, 12, 1]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(either, {handle: second})
        with pytest.raises(ValueError, match="make_initializable_iterator"):
            Dataset.range(limit).make_one_shot_iterator()
        with pytest.raises(RuntimeError, match="tf.Graph"):
            iter(Dataset.range(2))


def test_generator_values_are_converted():
    def program(tf):
        def items(prefix):
            yield [1, 2], prefix + b"a", tf.SparseTensor([[1]], [2.0], [3])
            yield np.array([3.0]), "é", tf.SparseTensor([[0]], [1.0], [3])

        signature = tf.TensorSpec([None]), tf.TensorSpec([], tf.string), tf.SparseTensorSpec([3])
        typed = tf.data.Dataset.from_generator(lambda: [{"x": [1, 2]}], {"x": tf.float64}, {"x": [None]})
        pairs = tf.data.Dataset.from_generator(lambda: [(1, np.int64(2))], (tf.int32, tf.int32))
        full = tf.data.Dataset.from_generator(items, args=["x"], output_signature=signature)
        return list(full), list(typed), typed.element_spec, list(pairs)

    agree(program)


def test_an_error_in_a_generator_reaches_the_consumer():
    def failing():
        yield 1
        raise KeyError("the missing key")

    iterator = iter(Dataset.from_generator(failing, output_signature=INT).prefetch(2))
    assert next(iterator) == 1
    with pytest.raises(tf.errors.UnknownError, match="(?s)the missing key.*in failing"):
        next(iterator)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shape \(2,\)"):
        list(Dataset.from_generator(lambda: [[1, 2]], output_signature=INT))


def test_an_abandoned_iterator_closes_its_generator_and_threads():
    closed = []

    def endless():
        try:
            yield from itertools.count()
        finally:
            closed.append(True)

    def use():
        iterator = iter(
            Dataset.from_generator(endless, output_signature=INT).map(lambda i: i + 1, 2).prefetch(4)
        )
        assert [int(next(iterator)) for _ in range(20)] == list(range(1, 21))

    def threads():
        return len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 0

    use()
    before = threads()
    with no_leaks():
        for count in range(2, 12):
            use()
            assert len(closed) == count
    assert threads() <= before + 2  # A thread that was joined may be listed for a moment longer.


def test_a_pipeline_keeps_what_it_needs_and_no_longer():
    def make():
        scale = tf.Variable(3, dtype=tf.int64)

        def scaled(i):
            return tf.numpy_function(np.negative, [i], tf.int64) * scale

        return (
            next(iter(Dataset.range(4).map(scaled).window(2))),
            iter(Dataset.range(3).map(scaled)),
            weakref.ref(scale),
        )

    with no_leaks():
        window, iterator, scale = make()
        assert [int(i) for i in window] == [0, -3] and [int(i) for i in iterator] == [0, -3, -6]
        del window, iterator
    assert scale() is None


def test_a_live_generator_does_not_hang_the_exit():
    source = """
        import itertools, time
        def slow():
            for i in itertools.count():
                time.sleep(0.01)
                yield i
        batches = iter(tf.data.Dataset.from_generator(slow, tf.int64).prefetch(1000))
        print(int(next(batches)))
    """
    assert output_of(source, timeout=60) == "0"
