"""Reductions, scans, segments and counts."""

import numpy as np

from support.op_table import complex_normal, normal, row

X, Z, GAPS = normal(3, 4, 2), complex_normal(2, 3, 2), np.array([[2.0, 0, 3, 0], [1, 2, 0, 4]])
IDS = np.int32([[1, 3, 1], [0, 1, 4]])
REDUCTIONS = ["sum", "mean", "prod", "max", "min", "logsumexp", "variance", "std", "euclidean_norm"]


def reduction(name):
    def function(tf, x):
        reduce = getattr(tf.math, f"reduce_{name}")
        return [reduce(x, -1), reduce(x, [0, -2], keepdims=True), reduce(x / 2)]

    return function


def segments(name, *arguments):
    return row(lambda tf, x: getattr(tf.math, name)(x, *arguments), X, name=name)


ROWS = [
    *(row(reduction(name), X, name=name) for name in REDUCTIONS),
    *(row(reduction(name), Z, name=f"{name}-complex") for name in ("mean", "prod", "std", "euclidean_norm")),
    *(row(reduction(name), normal(0, 2, 2), name=f"{name}-empty") for name in ("sum", "prod")),
    *(segments(f"segment_{name}", [0, 0, 2]) for name in REDUCTIONS[:5]),
    *(segments(f"unsorted_segment_{name}", [1, -1, 1], 2) for name in ("sum", "mean", "prod", "sqrt_n")),
    *(segments(f"unsorted_segment_{name}", [1, 0, 1], 2) for name in ("max", "min")),
    row(lambda tf, x: [tf.reduce_prod(x, 1), tf.math.cumprod(x, 1)], GAPS, order=1),
    row(lambda tf, x: tf.math.unsorted_segment_prod(x, [0, 0], 1), GAPS, order=1),
    row(lambda tf, x: [tf.cumsum(x, -1, True), tf.math.cumprod(x, 1, True, True)], X),
    row(lambda tf, x: tf.math.cumulative_logsumexp(x, 1, reverse=True), X),
    row(lambda tf, x: tf.math.l2_normalize(x, -1), Z),
    row(lambda tf, x: [tf.argmax(x), tf.argmin(x, -1), tf.math.count_nonzero(x, 1)], GAPS, order=0),
    row(lambda tf, x: tf.math.zero_fraction(x), GAPS, order=0),
    row(lambda tf, x: [tf.math.top_k(x, 1), tf.sort(x, 1), tf.argsort(x, 0, "DESCENDING")], X),
    row(lambda tf, x: tf.raw_ops.NthElement(input=x, n=1), X),
    row(lambda tf, x: tf.sort(x), np.int32([3, -(2**31), 2**31 - 1, 0]), numpy=np.sort),
    row(lambda tf, x: tf.math.in_top_k([2, 0], x, 1), np.float32(GAPS), order=0),
    row(lambda tf, x: tf.searchsorted(tf.sort(x), x, "right"), IDS),
    row(
        lambda tf, x: [tf.math.bincount(x, maxlength=4), tf.math.bincount(x, axis=-1, binary_output=True)],
        IDS,
    ),
    row(lambda tf, x, w: tf.math.bincount(x, w, minlength=7), IDS, normal(2, 3)),
    row(lambda tf, x, w: tf.math.confusion_matrix(x[0], x[1], weights=w, dtype=w.dtype), IDS, normal(3)),
    row(lambda tf, x: tf.histogram_fixed_width(x, np.float64([-1, 1]), 4), X),
    row(lambda tf, x: tf.histogram_fixed_width_bins(x, [-1.0, 1.0], 4), np.float32(X), order=0),
]
