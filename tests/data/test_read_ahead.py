"""Cheap maps over memory keep more calls in flight, and nothing but the speed shows it."""

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, assert_same, official, plain

Dataset = tf.data.Dataset


def triple(value):
    return value * 3


WIDENED = {
    "map": lambda numbers: numbers.map(triple),
    "batch": lambda numbers: numbers.map(triple).batch(4),
    "whole batches": lambda numbers: numbers.map(triple).batch(7, drop_remainder=True).prefetch(2),
    "autotune": lambda numbers: numbers.map(triple, num_parallel_calls=-1).batch(4).prefetch(-1),
    "two maps": lambda numbers: numbers.map(triple).map(lambda i: (i, i > 9)).batch(4),
    "shuffle": lambda numbers: numbers.shuffle(50, seed=1).map(triple).batch(4).take(20),
    "repeat": lambda numbers: numbers.map(triple).skip(3).batch(4).repeat(2),
    "zip": lambda numbers: numbers.zip((numbers, numbers.skip(1))).map(lambda a, b: a * b).batch(4),
}


def is_widened(dataset):
    return dataset._plan is not None and bool(dataset._plan.steps)


@pytest.mark.parametrize("build", WIDENED.values(), ids=WIDENED)
def test_every_pass_gives_the_official_elements(build):
    def program(tf):
        dataset = build(tf.data.Dataset.range(200))
        count = tf.function(lambda: dataset.reduce(0, lambda total, _: total + 1))
        return list(dataset), next(iter(dataset)), count(), list(dataset)

    assert is_widened(build(Dataset.range(200)))
    agree(program)


@pytest.mark.parametrize("build", WIDENED.values(), ids=WIDENED)
def test_an_iterators_checkpoint_crosses_both_ways(build, tmp_path):
    def write(tf, prefix):
        iterator = iter(build(tf.data.Dataset.range(200)))
        next(iterator), next(iterator)
        tf.train.Checkpoint(iterator=iterator).write(prefix)
        return list(iterator)

    def read(tf, prefix):
        iterator = iter(build(tf.data.Dataset.range(200)))
        tf.train.Checkpoint(iterator=iterator).read(prefix).assert_consumed()
        return list(iterator)

    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    assert_same(plain(write(tf, ours)), official(read, ours))
    rest = official(write, theirs)
    assert_same(plain(read(tf, theirs)), rest)


def test_pipelines_that_could_show_it_are_left_alone():
    numbers, factor, options = Dataset.range(9), tf.Variable(2, dtype=tf.int64), tf.data.Options()
    options.autotune.enabled = False
    generated = Dataset.from_generator(lambda: range(9), output_signature=tf.TensorSpec([], tf.int64))
    for dataset in (
        numbers.map(triple, synchronous=True),
        numbers.map(triple, num_parallel_calls=2),
        numbers.map(lambda i: i * factor),
        numbers.map(lambda i: tf.random.uniform([])),
        numbers.map(lambda i: tf.fill([200, 200], i)),
        numbers.map(tf.range),
        numbers.map(tf.strings.as_string),
        numbers.map(triple).with_options(options),
        numbers.with_options(options).map(triple),
        numbers.shuffle(9).repeat().map(triple),
        numbers.map(triple).shuffle(9),
        numbers.map(triple).cache(),
        generated.map(triple),
    ):
        assert not is_widened(dataset)


def test_an_error_comes_at_its_own_element():
    quotients = iter(Dataset.range(100).map(lambda i: 60 // (5 - i)))
    assert [int(next(quotients)) for _ in range(5)] == [12, 15, 20, 30, 60]
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        next(quotients)
    assert int(next(quotients)) == -60


def test_an_iterator_outlives_its_dataset_and_leaves_nothing():
    def second_batch():
        offset = tf.constant([1.0, 2.0])
        batches = iter(Dataset.from_tensor_slices(np.ones((99, 2), "f4")).map(lambda x: x + offset).batch(2))
        next(batches)
        return next(batches).numpy().tolist()

    second_batch()
    with no_leaks():
        assert second_batch() == [[2, 3], [2, 3]]
