"""Dropping the last reference is enough: no test here lets the cycle collector run."""

from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, strategies as st

import tightflow as tf
from support.handles import no_leaks


def taped(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * x
    return tape.gradient(y, x)


def in_a_session(x):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        result = session.run(tf.constant(x.numpy()) + 1)
    return tf.constant(result)


STEPS = [
    lambda x: x + 1,
    lambda x: tf.Variable(x).assign_add(x).read_value(),
    lambda x: tf.function(lambda y: y * x)(x),
    lambda x: tf.cast(tf.size(tf.fill([3], "a" * 50)), tf.float32) * x,
    taped,
    in_a_session,
]


@given(st.lists(st.tuples(st.sampled_from(STEPS), st.booleans()), max_size=6))
def test_any_program_gives_its_handles_back(program):
    with no_leaks():
        kept = [tf.constant([0.5, 1.0])]
        for step, keep in program:
            kept = [*kept[: len(kept) * keep], step(kept[-1])]
        del kept


def test_an_unused_tape_and_an_unrun_graph_go_with_their_last_reference():
    with no_leaks():
        with tf.GradientTape() as tape:
            y = tf.Variable(1.0) * 2
        with tf.Graph().as_default():
            z = tf.constant(1) + 2
        assert z.op.inputs[0].graph is z.graph
        del tape, y, z


def test_threads_leave_nothing_behind():
    with no_leaks(), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: float(taped(tf.constant(float(i)))), range(40))) == list(
            range(0, 80, 2)
        )
