"""Each expression is evaluated with `np` as NumPy and as `tf.experimental.numpy`, eagerly and traced."""

import hypothesis.extra.numpy as arrays
import numpy as np
import pytest
from hypothesis import given, strategies

import tightflow as tf
from support.handles import no_leaks
from support.oracle import agree
from support.processes import output_of

tnp = tf.experimental.numpy
_random = np.random.default_rng(0)
VALUES = {
    "x": _random.normal(size=(2, 3, 4)),
    "m": _random.normal(size=(3, 4)),
    "v": _random.uniform(0.1, 0.9, size=4),
    "i": _random.integers(-9, 9, size=(3, 4)),
    "k": np.array([3, -1, 0, 2]),
    "odd": np.array([np.nan, -np.inf, -0.0, 0.0, 1.5, np.inf, -2.5]),
    "z": _random.normal(size=4) + 1j * _random.normal(size=4),
}
UNARY = """abs arccos arcsin arcsinh arctan arctanh cbrt ceil conj cos cosh deg2rad exp exp2 expm1 fabs fix floor
    log log10 log1p log2 negative positive rad2deg reciprocal sign sin sinc sinh sqrt square tan tanh"""
SPECIAL = (
    "isfinite isinf isnan isneginf isposinf signbit fix sort argsort logical_not nansum nonzero cbrt round"
)
BINARY = """add arctan2 divide divmod equal floor_divide greater greater_equal heaviside hypot less less_equal
    logaddexp logaddexp2 logical_and logical_or logical_xor maximum minimum mod multiply nextafter not_equal
    subtract isclose allclose array_equal kron outer inner dot matmul append"""
REDUCTIONS = (
    "all any amax amin argmax argmin average count_nonzero cumprod cumsum mean nanmean prod ptp std sum var"
)
OTHERS = """
    angle(z); real(z); imag(z); iscomplex(z); isreal(z); vdot(z, z); var(z); sort(z); power(v, m); arccosh(v + 1)
    logaddexp(odd, odd); hypot(odd, 1e200); heaviside(odd, 0.5); isclose(odd, odd, equal_nan=True); amax(odd)
    gcd(i, k); lcm(i, 6); bitwise_and(i, k); bitwise_or(i > 0, k > 0); bitwise_xor(i, 5); bitwise_not(i)
    floor_divide(i, 4); mod(i, -4); divide(i, 4); around(m, 2); around(i * 7, -1); clip(m, -0.5, None); sum(i > 0)
    var(x, (0, 2), ddof=1, keepdims=True); average(x, 2, v, returned=True); average(m, None, m * m); sum(x, ())
    diff(x, 2, 1); diff(i > 0); trace(x, 1, 2, 1); polyval([1, -2, 3], m); nanprod(odd[:1])
    tensordot(x, m); tensordot(x, m, ([2], [1])); tensordot(v, v, 0); dot(m, np.swapaxes(x, 1, 2)); matmul(i, k)
    matmul(x, np.transpose(m)); matmul(v, np.swapaxes(x, 1, 2)); einsum('abc,bc->ac', x, m); einsum('ij->j', i)
    cross(m[:, :3], v[1:]); cross(m, m * m, axis=0)
    reshape(x, (4, -1)); reshape(x, (4, 6), order='F'); ravel(x); transpose(x, (1, -1, 0)); moveaxis(x, (0, 1), (-1, 0))
    expand_dims(m, (0, -1)); squeeze(x[:1], 0); atleast_1d(1.0, v); atleast_2d(v); atleast_3d(v); atleast_3d(m)
    broadcast_to(v, (2, 4)); broadcast_arrays(x, v); flip(x); fliplr(m); flipud(m); rot90(x, 1); rot90(x, -1, (2, 1))
    roll(m, 5); roll(x, (1, -1), (0, 2)); tile(m, (2, 1, 2)); tile(m, 2); repeat(m, 2); repeat(m, [2, 0, 1], 0)
    pad(m, 1, 'constant', constant_values=3); pad(m, ((5, 0), (1, 9)), 'reflect'); pad(m, (4, 2), 'symmetric')
    pad(v, 5, 'wrap'); pad(v, 2, 'edge'); concatenate([m, i], 1); concatenate([m, v], None); stack([v, k], -1)
    hstack([v, k]); hstack([m, m]); vstack([m, v]); dstack([m, i]); split(m, 2, 1); split(v, [1, 3, 9])
    split(v, [3, 1]); hsplit(m, [-1]); vsplit(m, 3); dsplit(x, 2); take(m, k, 1, mode='raise')
    take(m, k * 9, mode='wrap'); take(m, k * 2, 0, mode='clip'); take_along_axis(m, np.argsort(m, 0), 0)
    take_along_axis(x, k[None, None], 2); compress([0, 1, 1], m, 0); where(i > 0, m, 0); where(i)
    select([i > 3, i < 0], [m, -m], 9); diag(v, -2); diag(m, 1); diag(m, 7); diagflat(m[:2, :2], 1)
    diagonal(x, -1, 2, 1); tril(x, 1); triu(m, -1); tril(v); sort(x, 1); argsort(i, None, 'stable'); sort(i > 0)
    zeros((2, 0)); ones(3, int); full((2, 4), v); full_like(i, 2.7); zeros_like(x); eye(3, 4, -1); identity(2)
    tri(3, 2, 1); arange(5); arange(5, 1); arange(1, 2, 0.3); arange(k[0], -3, -2); arange(0.5, 4, dtype=float)
    linspace(0, 1, 7); linspace(v, 2, 3, False, True, axis=1); linspace(1, 2, 1); linspace(0, 9, 5, dtype=int)
    logspace(0, 2, 4, base=3); geomspace(-1, -1000, 4); meshgrid(v, k[:2], k[:3]); vander(k, 3); vander(v, None, True)
    meshgrid(v, k, indexing='ij', sparse=True); ix_([0, 2], [True, False, True]); array(v, ndmin=3); size(x, 1)
"""
EXPRESSIONS = [
    *[f"{name}(v)" for name in UNARY.split()],
    *[f"{name}(odd)" for name in SPECIAL.split()],
    *[f"{name}(m, v)" for name in BINARY.split()],
    *[f"{name}(x{axis})" for name in REDUCTIONS.split() for axis in ("", ", -2")],
    *[text.strip() for line in OTHERS.strip().splitlines() for text in line.split(";")],
]


def assert_equal_results(got, want):
    if isinstance(want, (list, tuple)):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_equal_results(*pair)
        return
    got, want = got.numpy(), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, rtol=1e-12, atol=1e-14)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_results_are_numpys(expression):
    code = compile(f"np.{expression}", expression, "eval")
    used = {name: value for name, value in VALUES.items() if name in code.co_names}
    want = eval(code, {"np": np, **used})

    def ours(tensors):
        return eval(code, {"np": tnp, **tensors})

    tensors = {name: tf.constant(value) for name, value in used.items()}
    assert_equal_results(ours(tensors), want)
    specs = {name: tf.TensorSpec([None] * value.ndim, value.dtype) for name, value in used.items()}
    assert_equal_results(tf.function(ours, input_signature=[specs], autograph=False)(tensors), want)


@given(
    arrays.arrays(strategies.sampled_from(["f4", "f8", "i1", "i8", "u4", "u8", "?"]), arrays.array_shapes())
)
def test_sorting_is_stable_for_any_values(x):
    if x.dtype.kind == "f":
        x[np.abs(x) < np.finfo(x.dtype).tiny] = 0  # Kernels take subnormal numbers as zero.
    np.testing.assert_array_equal(tnp.argsort(x, 0), np.argsort(x, 0, kind="stable"))


def test_dtypes_are_the_official_ones():
    def program(tf):
        tnp = tf.experimental.numpy
        kinds = [tf.ones([2, 2], name) for name in ("uint8", "int32", "int64", "float16", "float32")]
        unary = [tnp.sum, tnp.cumsum, tnp.mean, tnp.std, tnp.sqrt, tnp.floor, tnp.log2, tnp.trace, tnp.argmax]
        return [
            [function(x).dtype for function in unary for x in kinds],
            [tnp.add(x, y).dtype for x in kinds for y in (*kinds, 1, 1.0, [1.0, 2.0], np.float64(1))],
            [tnp.divide(x, x).dtype for x in kinds],
            [tnp.array(value).dtype for value in (1, 1.0, 1j, True, "a", [1, 2.0])],
        ]

    agree(program)


def test_gradients_flow_through_sorting_and_indexing():
    x = tf.constant([3.0, 1.0, 2.0])
    with no_leaks():
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tnp.dot(tnp.sort(x), [1.0, 10.0, 100.0]) + tnp.trace(tnp.diag(x))
        np.testing.assert_array_equal(tape.gradient(y, x), [101, 2, 11])
        del tape, y


@pytest.mark.parametrize(
    "expression",
    [
        "sum(m, 2)",
        "sum(m, (0, 0))",
        "amax(m[:0], 0)",
        "amax(m, out=m)",
        "split(v, 3)",
        "squeeze(m, 0)",
        "pad(v, 1, 'mean')",
        "repeat(v, -1)",
        "arange(0, 1, 0)",
        "tensordot(m, m, 1)",
        "where(v, 1)",
    ],
)
def test_bad_arguments_are_refused(expression):
    with pytest.raises(ValueError):
        eval(f"tnp.{expression}", {"tnp": tnp, **VALUES})


def test_random_values_follow_their_bounds_and_the_seed():
    tnp.random.seed(1)
    first = tnp.random.uniform(2, [3, 4], (500, 2)).numpy()
    tnp.random.seed(1)
    np.testing.assert_array_equal(tnp.random.uniform(2, [3, 4], (500, 2)), first)
    tf.random.set_seed(None)
    assert first.dtype == np.float64 and first.min() >= 2 and first[:, 0].max() < 3 < first[:, 1].max() < 4
    assert set(tnp.random.randint(3, size=200).numpy()) == {0, 1, 2}
    assert abs(tnp.random.randn(50, 80).numpy().std() - 1) < 0.1


def test_numpy_behavior_gives_promotion_methods_and_array_indices():
    program = """
        tf.experimental.numpy.experimental_enable_numpy_behavior()
        a, i = np.arange(24, dtype="int32").reshape(2, 3, 4), np.array([[0], [1]])
        for text in '''x + 0.5; 2 ** x[0] / x[1]; x * np.float32(2); x == 1.5; x.T; x.reshape(4, 6).astype("f");
            x[[1, 0]]; x[:, i, [1, -1]]; x[i, :, [1, 2]]; x[..., [0, 3]]; x[x > 20]; x[0, :, [1]];
            x[None, :, a[0] > 5]; x[1, ::2]'''.split(";"):
            got, want = eval(text.strip(), globals() | {"x": tf.constant(a)}), eval(text.strip(), globals() | {"x": a})
            assert got.dtype == want.dtype and np.array_equal(got, want), text
        print(tf.function(lambda x: x[[1]] + 0.5)(tf.constant([1, 2])).numpy())
    """
    assert output_of(program) == "[2.5]"


def test_cross_takes_plane_vectors_as_numpy_once_did():
    assert tnp.cross([1, 2], [3, 5]).numpy().tolist() == np.cross([1, 2, 0], [3, 5, 0])[2]
    assert tnp.cross([1, 2], [3, 5, 7]).numpy().tolist() == np.cross([1, 2, 0], [3, 5, 7]).tolist()
