import numpy as np
from hypothesis import given, strategies as st

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree, raised


def draws(tf, seed=None):
    random = tf.random
    return [
        random.uniform([3], seed=seed),
        random.uniform([2], -1, [2, 5], tf.float64, seed),
        random.uniform([4], 3, 90, tf.int64, seed),
        random.normal([2, 2], 1, 3, seed=seed),
        random.truncated_normal([3], seed=seed),
        random.shuffle(tf.range(9), seed),
        random.categorical([[0.0, 1, 2], [1, 1, 1]], 6, seed=seed),
        random.gamma([2], [0.5, 4], 2, seed=seed),
        random.poisson([3], [2.0, 40.0], seed=seed),
        random.log_uniform_candidate_sampler([[1]], 1, 3, True, 20, seed),
    ]


def test_seeded_streams_are_the_official_ones():
    def program(tf):
        found = []
        for seed in (0, 2**40 + 7, 0):
            tf.random.set_seed(seed)
            traced = tf.function(lambda: draws(tf), autograph=False)
            found += [draws(tf), draws(tf, 0), draws(tf, 0), traced(), traced()]
            tf.random.set_seed(seed)
            found.append(traced())
        tf.random.set_seed(None)
        return found, draws(tf, 5)

    agree(program)


def test_stateless_ops():
    def program(tf):
        random, seed = tf.random, [3, -4]
        return [
            random.stateless_uniform([3], seed, None, None, tf.uint32, alg="philox"),
            random.stateless_binomial([4, 2], seed, [10, 20], 0.3),
            random.stateless_poisson([3], seed, 4.0),
            random.stateless_categorical([[0.0, 1]], 5, seed),
            random.experimental.stateless_shuffle(tf.range(7), seed),
            random.fold_in(random.split(seed, 3)[1], 9),
            tf.random_normal_initializer(seed=1)([2]),
            tf.random_uniform_initializer(seed=1)([2], tf.float64),
            tf.constant_initializer([1, 2])([2, 1], tf.float32),
            raised(random.stateless_uniform, [1], seed, dtype=tf.int32),
            raised(random.stateless_normal, [1], seed, alg="dice"),
        ]

    agree(program)


def test_generators():
    def program(tf):
        g = tf.random.Generator.from_seed(2**70 + 2**63)
        traced = tf.function(lambda: g.normal([2]), autograph=False)
        found = [traced(), traced(), g.uniform([]), g.uniform([2], 0, 9, tf.int32), g.truncated_normal([2])]
        found += [g.binomial([2], 9.0, 0.5), g.make_seeds(2), [child.normal([]) for child in g.split(2)]]
        g.reset_from_seed([1, 2])
        return found, g.key, g.skip(3), g.state, g.algorithm, tf.random.Generator(g).uniform_full_int([2])

    agree(program)


def test_a_checkpoint_keeps_a_generators_place(tmp_path):
    generator = tf.random.Generator.from_seed(1)
    checkpoint = tf.train.Checkpoint(generator=generator)
    path = checkpoint.write(str(tmp_path / "state"))
    first = generator.normal([3])
    checkpoint.read(path)
    np.testing.assert_array_equal(generator.normal([3]), first)


@given(st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_sorting_undoes_shuffling(values):
    assert tf.sort(tf.random.shuffle(tf.constant(values, tf.int64))).numpy().tolist() == sorted(values)


def test_draws_keep_no_handles():
    draws(tf)
    with no_leaks():
        draws(tf)
