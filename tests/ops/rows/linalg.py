"""Linear algebra."""

import numpy as np

from support.op_table import complex_normal, normal, row

A, Z = normal(2, 3, 3) + 3 * np.eye(3), complex_normal(3, 3) + 4 * np.eye(3)
B, W, TALL = normal(2, 3, 2), complex_normal(3, 2), normal(4, 3)
BANDS = normal(2, 3, 4) + np.array([0, 5, 0])[:, None]


def gram(tf, a):
    return tf.matmul(a, a, adjoint_b=True)


def polar(tf, a):
    s, u, v = tf.linalg.svd(a)
    return s, tf.matmul(u, v, adjoint_b=True), tf.abs(u)


def sorted_eig(tf, a):
    values, vectors = tf.linalg.eig(a)
    order = tf.argsort(tf.math.real(values) + 0.1 * tf.math.imag(values))
    return (
        tf.gather(values, order),
        tf.abs(tf.gather(vectors, order, axis=1)),
        tf.reduce_sum(tf.eigvals(a) ** 2),
    )


def einsum(equation, *shapes):
    arrays = [complex_normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    return row(
        lambda tf, *x: tf.einsum(equation, *x),
        *arrays,
        numpy=lambda *x: np.asarray(np.einsum(equation, *x)),
        name=equation,
    )


ROWS = [
    einsum("...ij,...jk", (2, 1, 2, 3), (4, 3, 2)),
    einsum("...b,bc->...c", (2, 2, 3), (3, 2)),
    einsum("i...i,j...k->...k", (2, 1, 2), (2, 3, 4, 2)),
    einsum("iij->j", (2, 2, 3)),
    einsum("ab,bc,cd,a->d", (2, 3), (3, 2), (2, 4), (2,)),
    row(
        lambda tf, a, b: [
            tf.tensordot(a, b, [[-1, 0], [1, 0]]),
            tf.tensordot(a, b, 0),
            tf.linalg.matvec(a, b[..., 0]),
        ],
        A,
        B,
    ),
    row(lambda tf, a: tf.linalg.cross(a[0], a[1]), A),
    row(lambda tf, a: [tf.norm(a, o, (-2, -1), True) for o in ("fro", 1, 2, np.inf)], A),
    row(lambda tf, a: [tf.norm(a, o, 0) for o in (1, 2, 2.5, np.inf)] + [tf.linalg.normalize(a, 1, 1)], Z),
    row(lambda tf, a: [tf.linalg.band_part(a, 1, 0), tf.linalg.trace(a), tf.linalg.adjoint(a)], Z),
    row(lambda tf, a, p: tf.linalg.diag(a, k=(-1, 1), num_rows=3, num_cols=4, padding_value=p), A, 0.5),
    row(lambda tf, a, p: tf.linalg.diag_part(a, k=(0, 2), padding_value=p, align="LEFT_RIGHT"), A, 0.5),
    row(lambda tf, a, d: tf.linalg.set_diag(a, d, k=-1), A, normal(2, 2)),
    row(lambda tf, a: [tf.linalg.tensor_diag(a), tf.linalg.tensor_diag_part(a)], Z),
    row(
        lambda tf, a: [tf.linalg.inv(a), tf.linalg.inv(a, True), tf.linalg.det(a / 4), tf.linalg.slogdet(a)],
        Z,
    ),
    row(lambda tf, a: [tf.linalg.cholesky(gram(tf, a)), tf.linalg.logdet(gram(tf, a))], Z),
    row(
        lambda tf, a, b: [tf.linalg.solve(a, b), tf.linalg.solve(a, b, True), tf.linalg.cholesky_solve(a, b)],
        Z,
        W,
    ),
    row(lambda tf, a, b: tf.linalg.triangular_solve(a, b, False, True), A, B[0]),
    row(
        lambda tf, a, b: [
            tf.linalg.banded_triangular_solve(a, b),
            tf.linalg.banded_triangular_solve(a, b, False, True),
        ],
        normal(2, 3) + 4,
        B,
    ),
    row(lambda tf, a, b: [tf.linalg.lstsq(a[..., :2], b, 0.1), tf.linalg.lstsq(a[:, :2], b[:, :2])], A, B),
    row(lambda tf, a, b: tf.raw_ops.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=0.2), TALL, normal(4, 1)),
    row(lambda tf, a: [tf.linalg.qr(a), tf.linalg.qr(tf.transpose(a))], W, dynamic=False),
    row(lambda tf, a: tf.linalg.lu(a), complex_normal(2, 3, 3)),
    row(
        lambda tf, a, b: [
            tf.linalg.lu_solve(*(f := tf.linalg.lu(a)), b),
            tf.linalg.lu_reconstruct(*f),
            tf.linalg.lu_matrix_inverse(*f),
        ],
        A[:, ::-1],
        B[0],
    ),
    row(lambda tf, a: [tf.linalg.eigvalsh(a), tf.abs(tf.linalg.eigh(a)[1])], normal(2, 3, 3)),
    row(lambda tf, a: tf.abs(tf.linalg.eigh(gram(tf, a))[1]), Z),
    row(sorted_eig, normal(3, 3)),
    row(polar, W),
    row(
        lambda tf, a: [
            polar(tf, tf.transpose(a)),
            tf.linalg.svd(a, compute_uv=False),
            tf.linalg.pinv(a),
            tf.linalg.matrix_rank(a),
        ],
        TALL,
    ),
    row(lambda tf, a: [tf.abs(part) for part in tf.linalg.svd(a, full_matrices=True)], TALL, dynamic=False),
    row(lambda tf, a: [tf.linalg.sqrtm(a), tf.linalg.logm(a)], Z),
    row(lambda tf, a: tf.linalg.expm(a), normal(2, 2, 2) * np.array([0.1, 6])[:, None, None] - 2 * np.eye(2)),
    row(
        lambda tf, d, b: [tf.linalg.tridiagonal_matmul(d, b), tf.linalg.tridiagonal_solve(d, b)],
        BANDS,
        normal(2, 4, 2),
    ),
    row(
        lambda tf, a, b: [
            tf.linalg.tridiagonal_matmul(a, b, "matrix"),
            tf.linalg.tridiagonal_solve(a, b[:, 0], "matrix", conjugate_rhs=True),
        ],
        Z,
        W,
    ),
]
