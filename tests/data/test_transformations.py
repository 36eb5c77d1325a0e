"""Sources and transformations, against the official package and plain Python."""

import collections

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import tightflow as tf
from support.oracle import agree, raised

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "left right")


def values(dataset):
    return [np.asarray(item).tolist() for item in dataset.as_numpy_iterator()]


def test_structures():
    def program(tf):
        Dataset = tf.data.Dataset
        rows = Dataset.from_tensor_slices(
            {"a": ([1, 2, 3], [[1.0], [2], [3]]), "b": Pair([4, 5, 6], list("xyz"))}
        )
        with_none = Dataset.range(3).map(lambda i: (i, None)).batch(2)
        listed = Dataset.range(2).map(lambda i: [i, [i, i]])
        named = rows.map(lambda row: row["b"]).map(lambda pair: pair.left)
        unpacked = Dataset.from_tensors([1, 2]).map(lambda pair: (lambda a, b: a - b)(*tf.unstack(pair)))
        mixed = Dataset.range(2).batch(2, True).concatenate(Dataset.range(3).batch(3, True))
        datasets = [rows, listed, named, unpacked, mixed, rows.batch(2).unbatch(), rows.enumerate(7)]
        return (
            [(d.element_spec, list(d)) for d in datasets],
            list(with_none),
            list(with_none.as_numpy_iterator()),
        )

    agree(program)


def test_composite_elements():
    def program(tf):
        Dataset = tf.data.Dataset
        ragged = tf.ragged.constant([[[1], [2, 3]], [], [[4]]])
        sparse = tf.SparseTensor([[0, 1], [2, 0]], ["a", "b"], [3, 2])
        both = Dataset.from_tensor_slices((ragged, sparse))
        grids = Dataset.range(1, 4).map(
            lambda n: {"rows": tf.fill([n, 2], n), "columns": tf.fill([2, n], n), "n": n}
        )
        datasets = [
            both,
            both.batch(2),
            both.batch(2).map(lambda a, b: (a, b)).unbatch(),
            Dataset.from_tensors((ragged, sparse)).unbatch(),
            grids.ragged_batch(2),
            grids.map(lambda grid: grid["rows"]).sparse_batch(2, [4, 2]),
        ]
        shapes = [[spec.shape for spec in tf.nest.flatten(d.element_spec)] for d in datasets]
        nested = Dataset.from_tensor_slices([Dataset.range(2), Dataset.range(5, 7)]).flat_map(lambda d: d)
        return (
            [list(d) for d in datasets],
            shapes,
            list(both.map(lambda _, row: row.with_values(tf.strings.length(row.values))).as_numpy_iterator()),
            list(nested),
        )

    agree(program)


def test_seeded_order():
    def program(tf):
        Dataset = tf.data.Dataset
        parts = [Dataset.range(0, 10), Dataset.range(10, 20), Dataset.range(20, 25)]
        datasets = [
            Dataset.range(12).shuffle(5, seed=3),
            Dataset.range(6).shuffle(6, seed=0).repeat(2),
            Dataset.range(6).shuffle(6, seed=4, reshuffle_each_iteration=False),
            Dataset.random(4).take(3),
            Dataset.random(4, rerandomize_each_iteration=True).take(3),
            Dataset.sample_from_datasets(parts, seed=1),
            Dataset.sample_from_datasets(parts, [0.2, 0.0, 0.8], seed=1),
            Dataset.sample_from_datasets(parts, Dataset.from_tensors([0.5, 0.3, 0.2]).repeat(), 2, True),
        ]
        tf.random.set_seed(5)
        datasets += [Dataset.range(9).shuffle(9), Dataset.range(9).shuffle(9, seed=2)]
        tf.random.set_seed(None)
        return [[list(d.batch(99)) for _ in range(2)] for d in datasets]

    agree(program)


def test_padding_buckets_and_rebatching():
    def program(tf):
        rows = tf.data.Dataset.from_tensor_slices([3, 1, 5, 2, 0, 4]).map(lambda n: (tf.range(n), n))
        fours = tf.data.Dataset.range(12).batch(4, True)

        def bucketed(*args, **kwargs):
            return rows.bucket_by_sequence_length(lambda row, n: n, *args, **kwargs)

        datasets = [
            rows.padded_batch(4, ([-1], []), 9, drop_remainder=True),
            rows.padded_batch(4, (tf.constant([6], tf.int64), ()), (7, None)),
            bucketed([2, 4], [2, 1, 3], padding_values=-1),
            bucketed([3, 7], [2, 2, 2], pad_to_bucket_boundary=True, drop_remainder=True),
            fours.rebatch(2),
            fours.rebatch([1, 5]),
            fours.rebatch(5, drop_remainder=True),
        ]
        too_long = raised(list, bucketed([3], [2, 2], pad_to_bucket_boundary=True))
        return [(d.element_spec, list(d)) for d in datasets], too_long

    agree(program)


def test_state_is_loosened_until_it_fits():
    def program(tf):
        numbers = tf.data.Dataset.range(4, output_type=tf.int32)
        grown = numbers.scan(tf.zeros([0], tf.int32), lambda seen, i: (tf.concat([seen, [i]], 0), seen))
        total = numbers.reduce(
            {"sum": 0, "all": [9]}, lambda s, i: {"sum": s["sum"] + i, "all": tf.tile(s["all"], [2])}
        )
        counter = tf.data.Dataset.counter(5, -2, tf.int32)
        return grown.element_spec, list(grown), total, list(counter.take(3)), counter.cardinality()

    agree(program)


def test_bad_arguments():
    def program(tf):
        Dataset = tf.data.Dataset
        ten = Dataset.range(10)
        calls = [
            lambda: Dataset.from_tensor_slices(3),
            lambda: Dataset.range(),
            lambda: Dataset.range(1, 5, 0),
            lambda: Dataset.zip(ten, 3),
            lambda: Dataset.zip([ten, ten]),
            lambda: ten.batch(0),
            lambda: ten.shuffle(0),
            lambda: ten.shard(2, 2),
            lambda: ten.unbatch(),
            lambda: ten.filter(lambda i: i),
            lambda: ten.apply(lambda d: 1),
            lambda: ten.concatenate(Dataset.from_tensors(1.0)),
            lambda: ten.reduce(0.0, lambda s, i: i),
            lambda: ten.scan(np.int64(0), lambda s, i: s),
            lambda: ten.padded_batch(2, [3]),
            lambda: ten.padded_batch(2, padding_values="a"),
            lambda: ten.get_single_element(),
            lambda: ten.window(2).as_numpy_iterator(),
            lambda: ten.take(1, name="not valid"),
            lambda: len(ten.filter(lambda i: True)),
            lambda: list(ten.apply(tf.data.experimental.assert_cardinality(3))),
            lambda: Dataset.list_files("no/such/*.file"),
            lambda: Dataset.from_generator(iter([1]), tf.int32),
        ]
        return [raised(call) for call in calls]

    agree(program)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 30), st.integers(0, 8), st.integers(1, 4), st.integers(1, 5))
def test_selection_equals_slicing(count, skipped, shards, size):
    kept = list(range(count))[skipped:][::shards]
    dataset = Dataset.range(count).skip(skipped).shard(shards, 0).batch(size)
    assert values(dataset) == [kept[i : i + size] for i in range(0, len(kept), size)]
    assert len(dataset) == -(-len(kept) // size)


def test_mapped_functions_may_use_python_control_flow():
    def collatz(n):
        steps = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        return steps

    assert values(Dataset.range(1, 8).map(collatz, tf.data.AUTOTUNE)) == [0, 1, 7, 2, 5, 8, 16]


def test_options_merge_and_reach_the_runtime():
    first, second = tf.data.Options(), tf.data.Options()
    first.deterministic, first.threading.private_threadpool_size = False, 2
    second.deterministic = True
    second.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    dataset = Dataset.range(4).with_options(first).map(lambda i: i + 1).with_options(second).batch(4)
    merged = dataset.options()
    assert (merged.deterministic, merged.threading.private_threadpool_size, merged.autotune.enabled) == (
        True,
        2,
        None,
    )
    assert merged.experimental_distribute.auto_shard_policy is tf.data.experimental.AutoShardPolicy.OFF
    native = merged._message.FromString(tf.raw_ops.GetOptions(input_dataset=dataset._variant_tensor).numpy())
    assert native.deterministic and native.threading_options.private_threadpool_size == 2
    assert values(dataset) == [[1, 2, 3, 4]]
    with pytest.raises(ValueError, match="with_options"):
        merged.threading.private_threadpool_size = 3
    with pytest.raises(AttributeError, match="determinstic"):
        first.determinstic = True
    with pytest.raises(TypeError, match="bool"):
        first.deterministic = "yes"
