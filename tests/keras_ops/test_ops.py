"""Keras's ops and layers, against Keras on the official package and against NumPy."""

import numpy as np
import pytest
import scipy.ndimage

import tightflow as tf
from support.op_table import normal
from support.oracle import agree
from tightflow import keras
from tightflow.keras import layers, ops

IMAGES = normal(2, 7, 8, 4, dtype=np.float32)


def test_seeded_streams_are_the_official_ones():
    def program(tf):
        random, seed = tf.keras.random, tf.keras.random.SeedGenerator(7)
        return [
            random.normal((3,), 1.0, 2.0, seed=seed),
            random.uniform((3,), 2, 3, "float64", seed=seed),
            random.truncated_normal((3,), seed=2**31 + 5),
            random.randint((3,), 0, 99, seed=seed),
            random.dropout(np.ones((2, 9), "f"), 0.4, (None, 9), seed=seed),
            random.shuffle(np.arange(7), seed=seed),
            random.categorical(np.zeros((1, 9), "f"), 4, seed=seed),
            random.gamma((2,), 2.0, seed=seed),
            random.beta((2,), 2.0, 3.0, seed=seed),
            random.binomial((4,), 20, 0.4, seed=seed),
            tf.keras.initializers.GlorotUniform(seed=3)((2, 2)),
        ]

    agree(program)


def test_dropout_drops_the_same_elements_under_xla():
    def drop(x, generator):
        return keras.random.dropout(x, 0.3, seed=generator)

    x, compiled = tf.ones([33, 7]), keras.random.SeedGenerator(5)
    got = tf.function(lambda: drop(x, compiled), jit_compile=True, autograph=False)()
    np.testing.assert_allclose(got, drop(x, keras.random.SeedGenerator(5)), rtol=1e-6)


LAYERS = [
    ("Conv2D", (6, 3), {"groups": 2, "padding": "same", "strides": 2}),
    ("Conv2D", (8, 2), {"groups": 4, "dilation_rate": 2}),
    ("DepthwiseConv2D", (3,), {"depth_multiplier": 2, "dilation_rate": 2, "padding": "same"}),
    ("SeparableConv2D", (3, 3), {"strides": 2}),
    ("Conv2DTranspose", (3, 3), {"strides": 2, "padding": "same"}),
    ("AveragePooling2D", (3, 2), {"padding": "same"}),
    ("MaxPooling2D", (2,), {}),
    ("BatchNormalization", (), {}),
    ("LayerNormalization", (), {"axis": (1, 3)}),
    ("Dense", (3, "gelu"), {}),
    ("Dense", (3, "softmax"), {"dtype": "float64"}),
    ("Dense", (3, "silu"), {"dtype": "mixed_float16"}),
    ("Resizing", (5, 3), {"crop_to_aspect_ratio": True}),
    ("Resizing", (9, 4), {"pad_to_aspect_ratio": True, "fill_value": 2.0}),
    ("UpSampling2D", (), {}),
]


@pytest.mark.parametrize("name, args, options", LAYERS)
def test_layers_give_the_official_outputs_and_gradients_for_any_batch(name, args, options):
    def program(tf, images):
        layer = getattr(tf.keras.layers, name)(*args, **options)
        layer.build(images.shape)
        for weight in layer.trainable_weights:
            weight.assign(np.random.default_rng(0).normal(size=weight.shape) / 4)

        @tf.function(input_signature=[tf.TensorSpec([None, *images.shape[1:]])], autograph=False)
        def run(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = layer(x, training=True) if name == "BatchNormalization" else layer(x)
                loss = tf.reduce_mean(tf.sin(y))
            return y, tape.gradient(loss, [x, *layer.trainable_weights])

        return run(images), run.get_concrete_function().structured_outputs[0].shape

    half = "16" in options.get("dtype", "")
    agree(program, IMAGES, rtol=2e-2 if half else 1e-3, atol=1e-2 if half else 1e-5)


def test_a_dense_layer_and_its_loss_are_few_ops():
    layer = layers.Dense(3, "softmax")
    layer.build((None, 4))
    loss = tf.function(lambda x, y: ops.sparse_categorical_crossentropy(y, layer(x)), autograph=False)
    graph = loss.get_concrete_function(tf.TensorSpec([None, 4]), tf.TensorSpec([None], tf.int32)).graph
    types = {op.type for op in graph.get_operations()} - {"Placeholder", "ReadVariableOp", "Identity"}
    assert types == {"MatMul", "BiasAdd", "Softmax", "SparseSoftmaxCrossEntropyWithLogits"}


@pytest.mark.parametrize("from_logits", [False, True])
def test_a_label_out_of_range_is_named(from_logits):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"32.*\[0, 3\)"):
        ops.sparse_categorical_crossentropy(np.array([0, 32]), np.full((2, 3), 1 / 3, "f"), from_logits)


def test_64_bits_are_kept():
    assert ops.add(np.int64([2**53]), 1).numpy() == 2**53 + 1
    assert ops.multiply(np.float64([1]), 1 + 1e-12).numpy() == 1 + 1e-12
    assert ops.convert_to_tensor([2**53 + 1, 2.0], "float64").dtype == tf.float64
    assert ops.cast([2**40], "int64").numpy() == 2**40
    assert ops.add(np.float16([1]), 1.5).dtype == tf.float16


def test_embedding_gradients_are_sparse():
    layer = layers.Embedding(5, 2)
    with tf.GradientTape() as tape:
        total = ops.sum(layer(np.array([1, -1, 1])))
    gradient = tape.gradient(total, layer.embeddings)
    assert isinstance(gradient, tf.IndexedSlices)
    np.testing.assert_array_equal(ops.convert_to_numpy(gradient)[:, 0], [0, 2, 0, 0, 1])


def test_ops_on_repeated_rows_give_the_official_results():
    def program(tf):
        ops = tf.keras.ops
        rows = tf.IndexedSlices(
            tf.constant([[1.0, -2], [3, 4], [5, -6]]), tf.constant([1, 3, 1]), tf.constant([4, 2])
        )
        results = [
            ops.square(rows),
            ops.abs(rows),
            ops.clip(rows, -1.5, 2),
            ops.multiply(rows, 2.0),
            ops.sum(rows),
        ]
        return [tf.convert_to_tensor(result) for result in results]

    agree(program)


def test_a_thawed_variable_gets_gradients():
    variable = keras.Variable([2.0], trainable=False)
    variable.trainable = True
    with tf.GradientTape() as tape:
        square = variable * variable
    assert tape.gradient(square, variable).numpy() == 4


@pytest.mark.parametrize(
    "compute, stays_sparse",
    [
        (lambda ops, a, b, d: ops.subtract(a, b), True),
        (lambda ops, a, b, d: ops.maximum(a, b), True),
        (lambda ops, a, b, d: ops.multiply(d[0], a), True),
        (lambda ops, a, b, d: ops.divide(a, d * (d > 0)), True),
        (lambda ops, a, b, d: ops.transpose(ops.concatenate([a, b], 1)), True),
        (lambda ops, a, b, d: ops.mean(ops.tanh(a), 0), True),
        (lambda ops, a, b, d: ops.matmul(a, d.T), False),
        (lambda ops, a, b, d: ops.matmul(d.T, a), False),
        (lambda ops, a, b, d: ops.cos(a) + ops.add(b, d), False),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_sparse_tensors_compute_as_dense_ones(compute, stays_sparse):
    a, b, d = (normal(3, 4, seed=seed) for seed in range(3))
    a, b = a * (a > 0), b * (b < 0)
    result = compute(ops, tf.sparse.from_dense(a), tf.sparse.from_dense(b), d)
    assert isinstance(result, tf.SparseTensor) == stays_sparse
    np.testing.assert_allclose(ops.convert_to_numpy(result), compute(np, a, b, d))


def test_ragged_tensors_keep_their_rows():
    x = tf.ragged.constant([[1, 2], [], [3]])
    assert ops.multiply(ops.square(x), [[0.5], [1.0], [2.0]]).to_list() == [[0.5, 2], [], [18]]
    assert ops.take(np.array([5, 6, 7, 8]), x, 0).to_list() == [[6, 7], [], [8]]


@pytest.mark.parametrize("traced", [False, True])
def test_scans_and_quantiles_with_unknown_lengths(traced):
    def compute(x):
        total, running = ops.scan(
            lambda carry, row: (carry + row,) * 2, ops.zeros(3, "float64"), x, reverse=True
        )
        prefix = ops.associative_scan(ops.add, x)
        return total, running, prefix, ops.quantile(x, [0.3, 0.9], 0), ops.slice_update(x, (1, 0), x[:2] * 0)

    x = normal(7, 3)
    run = tf.function(compute, [tf.TensorSpec([None, 3], tf.float64)], False) if traced else compute
    cleared = x * np.isin(range(7), (1, 2), invert=True)[:, None]
    want = x.sum(0), x[::-1].cumsum(0)[::-1], x.cumsum(0), np.quantile(x, [0.3, 0.9], 0), cleared
    for pair in zip(run(tf.constant(x)), want):
        np.testing.assert_allclose(*pair)


@pytest.mark.parametrize(
    "mode, in_scipy",
    [("constant", "grid-constant"), ("wrap", "grid-wrap"), ("mirror",) * 2, ("reflect",) * 2],
)
def test_interpolation_matches_scipy(mode, in_scipy):
    x, points = normal(4, 5), 4 * normal(2, 30)
    want = scipy.ndimage.map_coordinates(x, points, order=1, mode=in_scipy, cval=2)
    np.testing.assert_allclose(ops.image.map_coordinates(x, points, 1, mode, 2), want, atol=1e-12)
