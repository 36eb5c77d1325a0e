"""Elementwise functions and matrix products."""

import numpy as np

from support.op_table import complex_normal, normal, positive, row, uniform

X, Z, W = normal(2, 3), complex_normal(2, 3) / 2, complex_normal(3, seed=1)
PAIR = positive(2, 1, 3), positive(4, 1, seed=1)
X32 = np.float32(X)


def each(names, *arrays, module=lambda tf: tf.math, **options):
    label = arrays[0].dtype.name + str(arrays[0].shape)
    return [
        row(lambda tf, *xs, n=n: getattr(module(tf), n)(*xs), *arrays, name=f"{n}-{label}", **options)
        for n in names.split()
    ]


ROWS = [
    *each("negative square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tan asin acos atan", uniform(3)),
    *each("sinh cosh tanh asinh atanh sigmoid erf erfc erfinv erfcinv ndtri lgamma digamma", uniform(3)),
    *each("abs sign softplus softsign log_sigmoid floor ceil round rint angle imag reciprocal_no_nan", X),
    *each("softmax log_softmax is_finite is_non_decreasing is_strictly_increasing", X),
    *each("acosh lbeta", positive(2, 3) + 1),
    *each("square sqrt rsqrt reciprocal exp log sin tanh sigmoid abs sign real imag angle conj", Z),
    *each(
        "bessel_i0 bessel_i1 bessel_i0e bessel_i1e bessel_j0 bessel_j1 dawsn",
        X,
        module=lambda tf: tf.math.special,
    ),
    *each("bessel_k0 bessel_k1 bessel_k0e bessel_k1e", positive(3), module=lambda tf: tf.math.special),
    *each("bessel_y0 bessel_y1 expint spence", positive(3), module=lambda tf: tf.math.special),
    *each("fresnel_cos fresnel_sin", X, module=lambda tf: tf.math.special),
    *each("add subtract multiply divide pow maximum minimum atan2 floormod squared_difference", *PAIR),
    *each("xlogy xlog1py xdivy divide_no_nan multiply_no_nan nextafter floordiv less not_equal", *PAIR),
    *each("add multiply divide maximum", positive(0, 3), positive(3)),
    *each("multiply divide pow divide_no_nan squared_difference", Z, W),
    *each("igamma igammac", *PAIR, order=1),
    *each("divide floordiv floormod divide_no_nan", np.int32([-7, 7]), np.int32([2, -3])),
    *each("logical_and logical_or logical_xor", np.array([True, False]), np.array([[True], [False]])),
    *each(
        "bitwise_and bitwise_xor left_shift right_shift",
        np.int8([-7, 9]),
        np.int8(2),
        module=lambda tf: tf.bitwise,
    ),
    row(lambda tf, x, y: tf.truncatemod(x, y), X * 5, positive(3), numpy=np.fmod),
    row(lambda tf, x: tf.math.polygamma(np.float64(2), x), positive(3)),
    row(lambda tf, q: tf.math.zeta(np.float64(2.5), q), positive(3)),
    row(lambda tf, x: tf.math.betainc(np.float64(2), np.float64(3), x), uniform(3)),
    row(lambda tf, x, y: tf.complex(x, y), *PAIR),
    row(lambda tf, g, x: tf.raw_ops.SoftplusGrad(gradients=g, features=x), X + 1, X),
    row(lambda tf, x, y: tf.where(x > y, x, -y), *PAIR),
    row(lambda tf, x: tf.raw_ops.Select(condition=[True, False], x=x, y=x * x), X),
    row(lambda tf, x, a: tf.raw_ops.ClipByValue(t=x, clip_value_min=-a, clip_value_max=a), X, 0.5),
    row(lambda tf, x: tf.math.add_n([x, x * x, x]), X),
    row(lambda tf, x: tf.math.polyval([2.0, x, 1.0], x) + tf.scalar_mul(2, x), X32),
    row(lambda tf, x: [tf.cast(x, tf.float64), tf.cast(x, tf.complex64), tf.cast(x, tf.int8)], X32),
    row(lambda tf, x: [tf.saturate_cast(x * 1e10, t) for t in (tf.int32, tf.uint8, tf.half)], X32, order=0),
    row(lambda tf, x: [tf.saturate_cast(x, t) for t in (tf.int8, tf.uint32)], [-(2**40), 5, 2**40]),
    row(lambda tf, x: [tf.clip_by_value(x, -0.5, 0.5), tf.clip_by_norm(x, 1.0, [-1])], X),
    row(lambda tf, x, y: tf.clip_by_global_norm([x, y], 1.0), *PAIR),
    row(lambda tf, x: [tf.math.softmax(x, 0), tf.math.log_softmax(x, -2)], normal(2, 3, 2)),
    row(lambda tf, x: tf.debugging.check_numerics(tf.ensure_shape(x, [2, None]), "x"), X),
    row(
        lambda tf, a, b: [a @ tf.transpose(b), tf.matmul(a, b, True), tf.matmul(a, b, adjoint_b=True)],
        Z,
        Z**2,
    ),
    row(
        lambda tf, a, b: [tf.matmul(a, b, True), tf.matmul(a, b, adjoint_b=True)], complex_normal(2, 2, 3), Z
    ),
    row(lambda tf, a, b: tf.matmul(a, b, True, True), normal(2, 1, 3, 2), normal(3, 4, 3)),
    row(lambda tf, a, b: tf.matmul(a, b, transpose_b=True, a_is_sparse=True), X32, X32 + 1),
]
