import inspect

import numpy as np
import pytest

import tightflow as tf


def test_usage_counts_handles_and_bytes_by_kind():
    before = tf.memory.usage().kinds
    held = [
        tf.zeros([100]),
        tf.constant([b"x" * 1000]),
        tf.Variable(np.zeros(50)),
        iter(tf.data.Dataset.range(2)),
    ]
    after = tf.memory.usage().kinds
    grown = {
        kind: tuple(np.subtract(after[kind], before.get(kind, (0, 0))))
        for kind in ("string", "variable", "iterator")
    }
    assert grown == {"string": (1, 1024), "variable": (1, 400), "iterator": (1, 0)}
    assert after["tensor"].bytes >= before.get("tensor", tf.memory.Amount()).bytes + 4 * len(held[0])


def test_track_names_the_line_of_what_is_still_alive():
    kept, older = [], tf.zeros([1000])
    with tf.memory.track() as tracker:
        for _ in range(3):
            older + 1
            kept.append(tf.zeros([10]))
        line = inspect.currentframe().f_lineno - 1
        kept.append(tf.Variable(tf.zeros([100])))
    found = [(leak.file, leak.line, leak.kind, leak.count, leak.bytes) for leak in tracker.leaks]
    assert found == [(__file__, line + 2, "variable", 1, 400), (__file__, line, "tensor", 3, 120)]


def test_monitor_tells_handles_from_python_objects():
    tensors, arrays = [], []
    leaking = tf.memory.monitor(lambda: tensors.append(tf.zeros([1000])), epochs=2, iterations=50)
    assert (leaking.handles, leaking.handle_bytes, leaking.leaks[0].count) == (1, 4000, 50)
    hoarding = tf.memory.monitor(lambda: arrays.append(tf.zeros([10_000]).numpy()), epochs=2, iterations=50)
    assert (
        hoarding.handles == 0
        and hoarding.python_bytes == pytest.approx(40_000, rel=0.05)
        and not hoarding.leaks
    )


def test_the_fixture_fails_a_test_that_leaks_and_no_other(pytester):
    pytester.makepyfile("""
        import tightflow as tf
        kept = []
        def test_clean(tightflow_no_leaks): tf.zeros([2]) + 1
        def test_leaky(tightflow_no_leaks): kept.append(tf.zeros([2]))
        def test_unwatched(): kept.append(tf.zeros([2]))
    """)
    result = pytester.runpytest_inprocess("-p", "no:cacheprovider")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*.py:4: 1 x tensor, 8 B"])
