"""Every row of tests/ops/rows: values, tracing and derivatives. See support/op_table.py."""

import functools
import pathlib
import runpy

import numpy as np
import pytest

import tightflow as tf
from support.op_table import complex_normal, normal
from support.oracle import assert_same, official, plain
from tightflow._src.autodiff import backprop, registry

TABLES = [runpy.run_path(str(path)) for path in sorted(pathlib.Path(__file__).parent.glob("rows/*.py"))]
ROWS = [row for table in TABLES for row in table["ROWS"]]
each_row = pytest.mark.parametrize("row", ROWS, ids=[row.name for row in ROWS])


def run(library, function, arrays):
    return function(library, *map(library.constant, arrays))


@each_row
def test_values(row):
    want = plain(row.numpy(*row.arrays)) if row.numpy else official(run, row.function, row.arrays)
    assert_same(plain(run(tf, row.function, row.arrays)), want, row.rtol)


@each_row
def test_tracing_changes_nothing(row):
    def with_gradients(*tensors):
        slopes = pullback(functools.partial(row.function, tf))(*tensors) if row.order else []
        return row.function(tf, *tensors), slopes

    tensors = [tf.constant(array) for array in row.arrays]
    want = plain(with_gradients(*tensors))
    for unknown in {False, row.dynamic}:
        specs = [tf.TensorSpec([None] * x.ndim if unknown else x.shape, x.dtype) for x in tensors]
        traced = tf.function(with_gradients, input_signature=specs, autograph=False)
        assert_same(plain(traced(*tensors)), want, row.rtol)


def smooth(tensor):
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def score(outputs):
    """One real number, to which each element contributes with a weight of its own."""
    total = tf.constant(0, tf.float64)
    for index, y in enumerate(filter(smooth, tf.nest.flatten(outputs, expand_composites=True))):
        phases = tf.range(tf.size(y), dtype=tf.float64) * 1.7 + index + 0.5
        flat = tf.reshape(y, [-1])
        total += tf.reduce_sum(tf.cast(tf.math.real(flat), tf.float64) * tf.sin(phases))
        if y.dtype.is_complex:
            total += tf.reduce_sum(tf.cast(tf.math.imag(flat), tf.float64) * tf.cos(phases))
    return total


def pullback(function):
    """The gradients of the score. It is bent, so that second derivatives pass through linear rules too."""

    def gradients(*tensors):
        sources = list(filter(smooth, tensors))
        with tf.GradientTape() as tape:
            tape.watch(sources)
            total = bent_score(function(*tensors))
        found = tape.gradient(total, sources, unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in found]

    return gradients


def bent_score(outputs):
    total = score(outputs)
    return total + tf.sqrt(total * total + 100) / 2


def check_derivative(function, arrays, rtol):
    tensors = [tf.constant(array) for array in arrays]
    varied = [index for index, tensor in enumerate(tensors) if smooth(tensor)]
    for index, gradient in zip(varied, pullback(function)(*tensors)):
        x = arrays[index]
        assert (gradient.dtype, gradient.shape) == (tensors[index].dtype, x.shape)
        coarse = any(tensors[i].dtype.real_dtype is not tf.float64 for i in varied)
        step, tolerance = (2e-3, 3e-2) if coarse else (1e-6, 1e-5)
        for seed in (1, 2):
            direction = (complex_normal if x.dtype.kind == "c" else normal)(*x.shape, seed=seed + 50)
            ends = []
            for sign in (1, -1):
                moved = tf.constant(np.asarray(x + sign * step * direction, x.dtype))
                ends.append(float(bent_score(function(*tensors[:index], moved, *tensors[index + 1 :]))))
            want = pytest.approx(
                (ends[0] - ends[1]) / (2 * step), rel=rtol or tolerance, abs=rtol or tolerance
            )
            assert np.vdot(gradient.numpy(), direction).real == want, f"by argument {index}"


def derivatives(row):
    """The row's function, then its gradient, and so on: each is checked by differentiating it."""
    function = functools.partial(row.function, tf)
    for _ in range(row.order):
        yield function
        function = pullback(function)


@each_row
def test_derivatives_match_finite_differences(row):
    for function in derivatives(row):
        check_derivative(function, row.arrays, row.rtol and max(row.rtol, 1e-5))


def test_every_rule_has_a_row(monkeypatch):
    """A table may list, in `TESTED_ELSEWHERE`, ops whose rules no such row can reach."""
    used, find = set(), backprop.rule_for

    def spy(record):
        used.add(record.type)
        return find(record)

    monkeypatch.setattr(backprop, "rule_for", spy)
    for row in ROWS:
        for function in derivatives(row):
            pullback(function)(*map(tf.constant, row.arrays))
    rules = {name: rule.function for name, rule in registry.load_all().items() if rule.function}
    ours = {name for name, function in rules.items() if function.__module__.startswith("tightflow.")}
    used |= {name for table in TABLES for name in table.get("TESTED_ELSEWHERE", ())}
    # Versions of one op share a rule, and one row serves for them all.
    exercised = {rules[name] for name in used & ours}
    missing = sorted(name for name in ours if rules[name] not in exercised)
    assert not missing, " ".join(missing)
