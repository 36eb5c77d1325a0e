"""A read that is slow to start must still come before a later write, wherever each of them is."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import tightflow as tf


def late_zero():
    """An index of 0 that takes long enough for anything not waiting on it to go first."""
    x = tf.random.uniform([200, 200])
    for _ in range(6):
        x = tf.tanh(x @ x)
    return tf.cast(x[0, 0] > 2, tf.int32)


def in_a_call(read):
    return tf.function(read)()


def in_two_calls(read):
    return in_a_call(lambda: in_a_call(read))


def in_a_branch(read):
    return tf.cond(tf.random.uniform([]) < 2, read, lambda: tf.constant(-1.0))


def in_a_case(read):
    return tf.switch_case(tf.random.uniform([], 0, 1, tf.int32), [read, lambda: tf.constant(-1.0)])


def in_a_loop(read):
    return tf.while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, read()), [0, 0.0])[1]


def in_a_call_in_a_branch(read):
    return in_a_branch(lambda: in_a_call(read))


PLACES = [in_a_call, in_two_calls, in_a_branch, in_a_case, in_a_loop, in_a_call_in_a_branch]


@pytest.mark.parametrize("place", PLACES)
def test_a_write_waits_for_a_nested_read(place):
    v = tf.Variable([0.0])

    @tf.function
    def step():
        seen = place(lambda: v.sparse_read(late_zero()))
        v.assign_add([1.0])
        return seen

    assert [float(step()) for _ in range(5)] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("place", PLACES)
def test_a_write_waits_for_a_read_that_follows_a_nested_write(place):
    v = tf.Variable([0.0])

    def read():
        v.assign([1.0])
        return v.sparse_read(late_zero())

    @tf.function
    def step():
        seen = place(read)
        v.assign([2.0])
        return seen

    assert [float(step()) for _ in range(5)] == [1] * 5


@pytest.mark.parametrize("place", PLACES)
def test_an_insertion_waits_for_a_nested_lookup(place):
    table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, -1.0)

    @tf.function
    def step(value):
        seen = place(lambda: tf.reshape(table.lookup(late_zero()), []))
        table.insert(0, value)
        return seen

    assert [float(step(tf.constant(float(i)))) for i in range(5)] == [-1, 0, 1, 2, 3]


def test_a_loops_write_waits_for_the_read_of_the_round_before():
    v = tf.Variable([0.0])

    @tf.function
    def total():
        seen = 0.0
        for _ in tf.range(4):
            v.assign_add([1.0])
            seen += v.sparse_read(late_zero())
        return seen

    assert float(total()) == 1 + 2 + 3 + 4


def test_a_write_waits_for_a_loaded_functions_read(tmp_path):
    root = tf.Module()
    root.v = tf.Variable([0.0])
    root.read = tf.function(lambda: root.v.sparse_read(late_zero()), [])
    tf.saved_model.save(root, tmp_path)
    loaded = tf.saved_model.load(tmp_path)

    @tf.function
    def step():
        seen = loaded.read()
        loaded.v.assign_add([1.0])
        return seen

    assert [float(step()) for _ in range(5)] == [0, 1, 2, 3, 4]


def test_a_write_waits_for_the_read_of_a_call_under_a_tape():
    v = tf.Variable([1.0])
    read = tf.function(lambda x: x * v.sparse_read(late_zero()))

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = read(x)
        v.assign_add([1.0])
        return y, tape.gradient(y, x)

    np.testing.assert_array_equal([step(tf.constant(2.0)) for _ in range(3)], [[2, 1], [4, 2], [6, 3]])


def test_a_session_waits_for_the_read_of_a_call_that_a_write_depends_on():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        v = tf.Variable([0.0])
        seen = in_a_call(lambda: v.sparse_read(late_zero()))
        with tf.control_dependencies([seen]):
            write = v.assign_add([1.0])
        session.run(v.initializer)
        assert [session.run([seen, write])[0] for _ in range(5)] == [0, 1, 2, 3, 4]


def test_a_read_that_nothing_uses_is_not_run():
    v = tf.Variable([0.0])

    @tf.function
    def step(index):
        v.sparse_read(index)
        return index + 1

    assert int(step(tf.constant(5))) == 6


def test_a_write_waits_for_the_read_of_a_sessions_saved_model(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        v, x = tf.Variable([0.0]), v1.placeholder(tf.float32, [])
        seen = x * v.sparse_read(late_zero())
        session.run(v.initializer)
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"seen": seen})
    loaded = tf.saved_model.load(tmp_path / "model")

    @tf.function
    def step():
        seen = loaded.signatures["serving_default"](x=tf.constant(1.0))["seen"]
        loaded.variables[0].assign_add([1.0])
        return seen

    assert [float(step()) for _ in range(5)] == [0, 1, 2, 3, 4]


def test_a_write_does_not_wait_for_a_read_behind_a_switch_not_taken():
    v = tf.Variable([0.0])

    @tf.function
    def pick(taken):
        otherwise, index = tf.raw_ops.Switch(data=0, pred=taken)
        return tf.raw_ops.Merge(inputs=[v.sparse_read(index), tf.cast(otherwise, tf.float32)])[0]

    @tf.function
    def step(taken):
        seen = pick(taken)
        return seen, v.assign_add([1.0])[0]

    np.testing.assert_array_equal(step(tf.constant(False)), [0, 1])


STEPS = st.recursive(
    st.tuples(st.sampled_from(["read", "late read", "write", "late write"]), st.integers(0, 1)),
    lambda inner: st.tuples(st.sampled_from([*PLACES, "passed"]), st.lists(inner, min_size=1, max_size=3)),
    max_leaves=5,
)


def total_read(steps, variables):
    total = tf.constant(0.0)
    for kind, what in steps:
        if kind == "passed":
            total += tf.function(lambda *given, what=what: total_read(what, given))(*variables)
        elif callable(kind):
            total += kind(lambda what=what: total_read(what, variables))
        elif kind.endswith("read"):
            total += variables[what].sparse_read(late_zero() if kind == "late read" else 0)
        else:
            variables[what].assign_add([1 + tf.cast(late_zero() if kind == "late write" else 0, tf.float32)])
    return total


def modelled_total(steps, values):
    total = 0
    for kind, what in steps:
        if isinstance(what, list):
            total += [modelled_total(what, values) for _ in range(2 if kind is in_a_loop else 1)][-1]
        elif kind.endswith("read"):
            total += values[what]
        else:
            values[what] += 1
    return total


@given(st.lists(STEPS, min_size=2, max_size=4))
def test_any_nesting_of_reads_and_writes_keeps_program_order(steps):
    variables, values = [tf.Variable([0.0]), tf.Variable([100.0])], [0, 100]
    assert float(tf.function(lambda: total_read(steps, variables))()) == modelled_total(steps, values)
    assert [float(v[0]) for v in variables] == values
