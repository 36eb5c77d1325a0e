"""Neural-network ops."""

import numpy as np

from support.op_table import normal, positive, row, uniform

f32 = np.float32
X, IMAGES, FILTER = normal(3, 4), normal(2, 5, 6, 2), normal(3, 2, 2, 3)
VOLUMES, SOLID = normal(1, 4, 3, 4, 2), normal(2, 2, 2, 2, 3)
PADS = [[0, 0], [1, 0], [1, 1], [0, 0]]


def distinct(*shape):
    """Values far enough apart that a finite difference moves no maximum."""
    return np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype(f32) / 20


def batch_norm(op, **attrs):
    return lambda tf, x, scale, offset: getattr(tf.raw_ops, op)(
        x=x, scale=scale, offset=offset, mean=[0.1, -0.2], variance=[0.5, 2.0], **attrs
    )[0]


def sampled(loss):
    values = np.array([0, 3, 4]), f32([[0.2, 0.3], [0.4, 0.1]]), f32([0.5, 0.2, 0.1])
    return lambda tf, w, b, x: getattr(tf.nn, loss)(
        w, b, np.array([[3, 1], [2, 1]]), x, 3, 5, 2, values, True
    )


def ids_and_weights(tf, weights, ids=(1, 3, 0, 1)):
    indices = [[0, 0], [0, 1], [2, 0], [2, 2]]
    return tf.SparseTensor(indices, np.array(ids), [4, 3]), tf.SparseTensor(indices, weights, [4, 3])


NORM = normal(2, 2, 3, 2, dtype=f32), positive(2, dtype=f32), normal(2, dtype=f32)
SAMPLED = normal(5, 3, dtype=f32), normal(5, dtype=f32), normal(2, 3, dtype=f32)

ROWS = [
    row(lambda tf, x: [f(4 * x) for f in (tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.crelu)], X),
    row(lambda tf, x: [tf.nn.leaky_relu(x, 0.3), tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.silu(x, 2.0)], X),
    row(
        lambda tf, x, b: [tf.nn.bias_add(x, b), tf.nn.bias_add(x, b, "NCW"), tf.nn.l2_loss(x)],
        normal(2, 3, 3),
        normal(3),
    ),
    row(lambda tf, x: [tf.nn.isotonic_regression(x), tf.nn.isotonic_regression(x, False, 0)], X),
    row(lambda tf, x, k: [tf.nn.conv2d(x, k, [2, 1], "SAME"), tf.nn.conv2d(x, k, 1, PADS)], IMAGES, FILTER),
    row(lambda tf, x, k: tf.nn.conv2d(x, k, 1, "VALID"), normal(2, 1, 4, 3, 2), FILTER),
    row(
        lambda tf, x, k: tf.nn.conv2d(x, k, 1, "SAME"), normal(1, 3, 3, 4), normal(2, 2, 2, 4), dynamic=False
    ),
    row(lambda tf, x, k: tf.nn.conv1d(x, k, 2, "SAME"), IMAGES[0], FILTER[0]),
    row(lambda tf, x, k: tf.nn.conv3d(x, k, [1, 2, 1, 1, 1], "SAME"), VOLUMES, SOLID),
    row(lambda tf, x, k: tf.nn.convolution(x, k, padding="SAME", dilations=[2, 3]), IMAGES, FILTER),
    row(
        lambda tf, x, k: tf.raw_ops.Conv(input=x, filter=k, strides=[1, 2, 1, 1], padding="SAME"),
        IMAGES,
        FILTER,
        order=1,
    ),
    row(lambda tf, x, k: tf.nn.conv2d_transpose(x, k, [2, 9, 12, 3], 2), IMAGES, normal(3, 2, 3, 2)),
    row(lambda tf, x, k: tf.nn.conv1d_transpose(x, k, [5, 13, 3], 2, "VALID"), IMAGES[0], normal(3, 3, 2)),
    row(lambda tf, x, k: tf.nn.conv_transpose(x, k, [1, 4, 3, 4, 3], 1), VOLUMES, normal(2, 2, 2, 3, 2)),
    row(
        lambda tf, x, k: tf.nn.atrous_conv2d_transpose(x, k, [2, 5, 6, 3], 2, "SAME"),
        IMAGES,
        normal(3, 2, 3, 2),
    ),
    row(lambda tf, x, k: tf.nn.depthwise_conv2d(x, k, [1, 2, 2, 1], "SAME"), IMAGES, FILTER),
    row(
        lambda tf, x, k, p: tf.nn.separable_conv2d(x, k, p, [1] * 4, PADS, dilations=[2, 1]),
        IMAGES,
        FILTER,
        normal(1, 1, 6, 2),
    ),
    row(
        lambda tf, x, k: tf.nn.erosion2d(x, k, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]),
        IMAGES,
        normal(2, 3, 2),
        dynamic=False,
    ),
    row(lambda tf, x: [tf.nn.max_pool(x, 3, 2, "SAME"), tf.nn.avg_pool(x, [2, 3], 2, "SAME")], IMAGES),
    row(
        lambda tf, x: [tf.nn.max_pool2d(x, 2, 2, PADS), tf.nn.max_pool1d(x[0], 2, 1, "VALID")],
        IMAGES,
        order=3,
    ),
    row(
        lambda tf, x: tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="SAME"),
        IMAGES,
    ),
    row(
        lambda tf, x: [tf.nn.max_pool3d(x, 2, 2, "SAME"), tf.nn.avg_pool3d(x, 2, 1, "VALID")],
        distinct(1, 3, 3, 2, 2),
    ),
    row(
        lambda tf, x: [
            tf.nn.pool(x, [2, 2], "MAX", dilations=[2, 1]),
            tf.nn.pool(x, [3, 2], "AVG", [2, 1], "SAME"),
        ],
        IMAGES,
    ),
    row(
        lambda tf, x: [
            tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", include_batch_in_index=b) for b in (False, True)
        ],
        IMAGES,
    ),
    row(lambda tf, x: tf.nn.fractional_max_pool(x, 1.5, overlapping=True, seed=3), IMAGES),
    row(lambda tf, x: tf.nn.fractional_avg_pool(x, [1, 1.6, 1.4, 1], True, seed=3), IMAGES),
    row(lambda tf, x: tf.nn.depth_to_space(tf.nn.space_to_depth(x, 2) ** 2, 2), IMAGES[:, :4]),
    row(lambda tf, x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75), normal(1, 2, 2, 4, dtype=f32)),
    row(batch_norm("FusedBatchNormV3"), *NORM),
    row(batch_norm("FusedBatchNormV3", is_training=False, data_format="NCHW"), *NORM),
    row(batch_norm("FusedBatchNormV2", is_training=False), *NORM),
    row(batch_norm("FusedBatchNorm", data_format="NCHW"), *NORM),
    row(
        lambda tf, x, s: tf.nn.batch_normalization(x, *tf.nn.moments(x, [0]), s, s, 1e-3),
        X,
        normal(4),
        order=1,
    ),
    row(lambda tf, x, w: tf.nn.weighted_moments(x, [-1], w), X, positive(4)),
    row(lambda tf, x, s: tf.nn.normalize_moments(*tf.nn.sufficient_statistics(x, [0], s)), X, normal(4)),
    row(
        lambda tf, x, y: tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(y, 1), x, 1),
        normal(2, 3, 2),
        uniform(2, 3, 2),
    ),
    row(lambda tf, x: tf.nn.sparse_softmax_cross_entropy_with_logits([[0, 2], [1, 1]], x), normal(2, 2, 3)),
    row(
        lambda tf, x, y: [
            tf.nn.sigmoid_cross_entropy_with_logits(y, x),
            tf.nn.weighted_cross_entropy_with_logits(y, x, 3),
        ],
        X,
        uniform(3, 4),
    ),
    row(lambda tf, x, y: tf.nn.log_poisson_loss(y, x, True), X, positive(3, 4)),
    row(
        lambda tf, x, w: [tf.nn.compute_average_loss(x, w), tf.nn.scale_regularization_loss(x)],
        normal(3, dtype=f32),
        positive(3, dtype=f32),
    ),
    row(lambda tf, a, b: tf.nn.embedding_lookup([a, b], [[4, 0], [2, 3]], max_norm=1.5), X, normal(2, 4)),
    row(
        lambda tf, x, w: [
            tf.nn.embedding_lookup_sparse(x, *ids_and_weights(tf, w), c) for c in ("sum", "mean", "sqrtn")
        ],
        normal(4, 2),
        positive(4),
    ),
    row(
        lambda tf, x, w: [
            tf.nn.safe_embedding_lookup_sparse(x, *ids_and_weights(tf, w, (1, -1, 0, 3)), default_id=d)
            for d in (None, 2)
        ],
        normal(4, 2),
        positive(4),
    ),
    row(sampled("nce_loss"), *SAMPLED),
    row(sampled("sampled_softmax_loss"), *SAMPLED),
    row(lambda tf, x: tf.nn.ctc_loss([[1, 1, 2], [3, 0, 0]], x, [3, 1], [5, 3]), normal(5, 2, 4, dtype=f32)),
    row(
        lambda tf, x: tf.nn.ctc_loss(
            tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [0, 3, 2], [2, 2]),
            x,
            None,
            [5, 3],
            False,
            blank_index=1,
        ),
        normal(2, 5, 4, dtype=f32),
        order=1,
    ),
]
