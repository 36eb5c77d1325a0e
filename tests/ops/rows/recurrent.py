"""The fused LSTM. Its kernels are for float32, and have no second derivative."""

import numpy as np

from support.op_table import normal, row

SHAPES = [(3, 2, 2), (2, 2), (2, 2), (4, 8), (2,), (2,), (2,), (8,)]
ARRAYS = [normal(*shape, seed=seed, dtype=np.float32) / 2 for seed, shape in enumerate(SHAPES)]


def states(op, arrays, **attrs):
    names = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
    result = op(seq_len_max=3, **dict(zip(names, arrays)), **attrs)
    return result.cs, result.h


ROWS = [
    row(lambda tf, *arrays: states(tf.raw_ops.BlockLSTMV2, arrays), *ARRAYS, order=1),
    row(lambda tf, *arrays: states(tf.raw_ops.BlockLSTM, arrays, use_peephole=True), *ARRAYS, order=1),
]
