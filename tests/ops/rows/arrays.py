"""Rearranging, gathering and building."""

import numpy as np

from support.op_table import complex_normal, normal, row

X, IMAGE, PICKS = normal(3, 4, 2), normal(1, 4, 4, 1), np.int32([[1, 1], [0, 3], [2, 0]])
EDGES, NO_EDGES = [[1, 0], [0, 2], [1, 1]], [[0, 0], [0, 0]]


def scatter(name):
    return row(lambda tf, x, u: getattr(tf, name)(x, [[2, 1], [0, 3]], u), X, normal(2, 2), name=name)


def update_slice(tf, x, value):
    return tf.raw_ops.TensorStridedSliceUpdate(input=x, begin=[1], end=[3], strides=[1], value=value)


ROWS = [
    row(lambda tf, x: [tf.reshape(x, [-1, 3]), tf.squeeze(tf.expand_dims(x, -2), -2), tf.identity(x)], X),
    row(lambda tf, x: [tf.transpose(x), tf.transpose(x, [2, 0, 1], conjugate=True)], complex_normal(2, 3, 2)),
    row(
        lambda tf, x: [
            tf.broadcast_to(x[:, :1], [2, 3, 5, 2]),
            tf.tile(x, [2, 1, 3]),
            tf.fill([2], x[0, 0, 0]),
        ],
        X,
    ),
    row(lambda tf, x: [tf.concat([x, x[:, :1], x[:, :0]], -2), tf.stack([x, x * x], -1)], X),
    row(lambda tf, x: tf.raw_ops.Concat(concat_dim=1, values=[x, x * x]), X),
    row(lambda tf, x: [tf.split(x, 2, 1), tf.split(x, [1, -1], -2)[1], tf.unstack(x, 2, -1)[0]], X),
    row(lambda tf, x: [x[::-2, None, ..., 1], x[2:1], x[x > 0], tf.slice(x, [1, 0, 1], [-1, 2, 1])], X),
    row(lambda tf, x: tf.strided_slice(x, [0, 1], [2, 3], shrink_axis_mask=1), X),
    row(update_slice, X, normal(2, 4, 2)),
    row(
        lambda tf, x, c: [tf.pad(x, EDGES), tf.pad(x, EDGES, constant_values=c), tf.pad(x, EDGES, "reflect")],
        X,
        0.5,
    ),
    row(
        lambda tf, x: [
            tf.reverse(x, [-1, 0]),
            tf.roll(x, [1, -1], [0, -2]),
            tf.reverse_sequence(x, [2, 4, 0], 1),
        ],
        X,
    ),
    row(
        lambda tf, x: [
            tf.repeat(x, 2),
            tf.repeat(x, 2, -2),
            tf.repeat(x, [2, 0, 1], 0),
            tf.repeat(x, [0], 1),
        ],
        X,
    ),
    row(lambda tf, x, n: tf.repeat(x, n, -1), X, np.int64([0, 3])),
    row(
        lambda tf, x: tf.batch_to_space(tf.space_to_batch(x, [2, 2], NO_EDGES) ** 2, 2, [[0, 1], [1, 0]]),
        IMAGE,
    ),
    row(lambda tf, x: tf.raw_ops.SpaceToBatch(input=x, paddings=NO_EDGES, block_size=2), IMAGE),
    row(lambda tf, n: tf.required_space_to_batch_paddings(n, [2, 3], [[1, 0], [0, 0]]), np.int32([4, 7])),
    row(
        lambda tf, x, i: [tf.gather(x, i % 3), tf.gather(x, i, axis=-2), tf.gather(x, i, batch_dims=1)],
        X,
        PICKS,
    ),
    row(lambda tf, x, i: [tf.gather(x, i % 2, axis=2, batch_dims=1), tf.gather(x, i[:0], axis=1)], X, PICKS),
    row(lambda tf, x: tf.raw_ops.Gather(params=x, indices=2), X),
    row(
        lambda tf, x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1]), tf.gather_nd(x, i[..., None], 1)],
        X,
        PICKS,
    ),
    row(lambda tf, x: tf.boolean_mask(x, np.eye(4, 2, dtype=bool), axis=1), X),
    row(lambda tf, x: tf.scatter_nd([[1], [1], [3]], x, [4, 4, 2]), X),
    *(scatter(f"tensor_scatter_nd_{name}") for name in ("update", "add", "sub", "max", "min")),
    row(lambda tf, x: tf.dynamic_partition(x, [1, 0, 1], 3), X),
    row(lambda tf, x: tf.dynamic_stitch([[3, 0, 1], 2], [x, x[0] ** 2]), X),
    row(lambda tf, x: tf.identity_n([x, x * x])[1], X),
    row(
        lambda tf, a, b: [tf.linspace(a, b, 4, axis=-1), tf.linspace(a, b, 1), tf.linspace(a, a, 0)],
        0.5,
        normal(2),
    ),
    row(lambda tf, a, b: [tf.meshgrid(a, b, a), tf.meshgrid(a, b, indexing="ij")], normal(2), normal(3)),
    row(
        lambda tf, i: [tf.one_hot(i, 3), tf.one_hot(i, 2, "y", "n", 0), tf.one_hot(i, 2, True, False)],
        PICKS,
    ),
    row(lambda tf, i: [tf.sequence_mask(i), tf.sequence_mask(i, 2, tf.int8), tf.sequence_mask(i[:0])], PICKS),
    row(
        lambda tf, i: [tf.unique_with_counts(i[:, 1]), tf.unravel_index(i[1], [2, 2]), tf.fingerprint(i)],
        PICKS,
    ),
    row(lambda tf, i: [tf.bitcast(i, tf.uint8), tf.shape_n([i, i[0]]), tf.ones_like(i, tf.half)], PICKS),
]

# In tests/arrays/test_gradients.py: these need variables or a fixed sample, or they raise.
TESTED_ELSEWHERE = [
    "ReadVariableOp",
    "ResourceGather",
    "PreventGradient",
    "StatelessRandomGammaV3",
    "StatelessParameterizedTruncatedNormal",
]
