"""Sparse and ragged tensors, each built around one vector of six values."""

import numpy as np

from support.op_table import normal, row

X = np.array([0.3, -1.2, 0.8, 1.7, 0.6, -0.9])
INDICES = [[0, 0], [0, 3], [2, 1]]


def sparse(tf, x):
    return tf.SparseTensor([[0, 0], [0, 3], [2, 1], [2, 2]], x[:4], [3, 4])


def other(tf, x):
    return tf.SparseTensor([[0, 3], [1, 1]], x[4:], [3, 4])


def ragged(tf, x):
    return tf.RaggedTensor.from_row_lengths(x, [3, 0, 2, 1])


def deep(tf, x):
    return tf.RaggedTensor.from_row_lengths(ragged(tf, x), [1, 3])


def pairs(tf, x):
    return tf.RaggedTensor.from_row_lengths(tf.reshape(x, [3, 2]), [2, 0, 1])


def dense(tf, x):
    return tf.reshape(tf.tile(x, [2]), [3, 4]) * normal(3, 4)


def through_variants(tf, value, batched):
    spec = tf.type_spec_from_value(value)
    encode = spec._to_batched_tensor_list if batched else spec._to_tensor_list
    return spec._from_tensor_list(encode(value))


def ragged_gather(tf, x):
    splits = deep(tf, x).nested_row_splits
    return tf.raw_ops.RaggedGather(
        params_nested_splits=splits, params_dense_values=x, indices=[1, 0, 1], OUTPUT_RAGGED_RANK=2
    )[1]


def scalar_to_dense(tf, x):
    return tf.raw_ops.SparseToDense(
        sparse_indices=[0, 2], output_shape=[4], sparse_values=x[0], default_value=x[1]
    )


def gradient_kernels(tf, x):
    """Ops that only the official package's gradients emit; a loaded model may hold them."""
    raw = tf.raw_ops
    return (
        raw.SparseAddGrad(
            backprop_val_grad=x[:3], a_indices=INDICES[:2], b_indices=INDICES[1:], sum_indices=INDICES
        ),
        raw.SparseSliceGrad(
            backprop_val_grad=x[:2],
            input_indices=INDICES,
            input_start=[0, 1],
            output_indices=[[0, 2], [2, 0]],
        ),
        raw.SparseFillEmptyRowsGrad(reverse_index_map=[0, 1, 4], grad_values=x),
    )


ROWS = [
    row(lambda tf, x: tf.sparse.transpose(sparse(tf, x)), X),
    row(lambda tf, x: tf.sparse.slice(sparse(tf, x), [0, 1], [3, 2]), X),
    row(lambda tf, x: tf.sparse.split(sparse(tf, x), 2, 1)[1], X),
    row(lambda tf, x: tf.sparse.concat(1, [sparse(tf, x), other(tf, x)]), X),
    row(lambda tf, x: tf.sparse.fill_empty_rows(sparse(tf, x), x[5])[0], X),
    row(lambda tf, x: tf.sparse.to_dense(sparse(tf, x), x[4]), X),
    row(lambda tf, x: tf.sparse.add(sparse(tf, x), other(tf, x), 0.5), X),
    row(lambda tf, x: tf.sparse.add(sparse(tf, x), dense(tf, x)), X),
    row(lambda tf, x: tf.sparse.maximum(sparse(tf, x), other(tf, x)), X),
    row(lambda tf, x: sparse(tf, x) * x[2:], X),
    row(lambda tf, x: sparse(tf, x) / x[3:, None], X),
    row(lambda tf, x: tf.sparse.reduce_sum(sparse(tf, x), -1), X),
    row(lambda tf, x: tf.sparse.reduce_sum(sparse(tf, x), 0, output_is_sparse=True), X),
    row(lambda tf, x: tf.sparse.reduce_max(sparse(tf, x), 1, True), X),
    row(lambda tf, x: tf.sparse.reduce_max(sparse(tf, x), 1, output_is_sparse=True), X),
    row(lambda tf, x: tf.sparse.softmax(sparse(tf, x)), X),
    row(lambda tf, x: tf.sparse.sparse_dense_matmul(sparse(tf, x), dense(tf, x), adjoint_b=True), X),
    row(lambda tf, x: tf.sparse.sparse_dense_matmul(sparse(tf, x), dense(tf, x), adjoint_a=True), X),
    row(lambda tf, x: tf.sparse.segment_mean(dense(tf, x), [0, 2, 2], [0, 0, 2], 4, sparse_gradient=True), X),
    row(lambda tf, x: tf.sparse.segment_sqrt_n(dense(tf, x), [0, 2, 2], [0, 0, 2]), X),
    row(lambda tf, x: deep(tf, x).to_tensor(x[0]), X),
    row(lambda tf, x: pairs(tf, x).to_tensor(x[:2], shape=[4, 1, 2]), X),
    row(lambda tf, x: pairs(tf, x).to_sparse(), X),
    row(lambda tf, x: through_variants(tf, deep(tf, x), False), X),
    row(lambda tf, x: through_variants(tf, deep(tf, x), True), X),
    row(lambda tf, x: ragged(tf, x) * x[:4, None], X),
    row(lambda tf, x: tf.reduce_mean(deep(tf, x), 0), X),
    row(lambda tf, x: tf.nn.softmax(ragged(tf, x)), X),
    row(ragged_gather, X),
    row(scalar_to_dense, X),
    row(gradient_kernels, X, order=1),
]
