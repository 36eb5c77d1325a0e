"""Putting the outputs of several batches together."""

from typing import Any

import numpy as np

import tightflow as tf
from tightflow._src.core import nest


def to_numpy(output: Any) -> Any:
    """Dense outputs as arrays; sparse and ragged ones stay as they are."""
    return np.asarray(output) if isinstance(output, tf.Tensor) else output


def _joined(*parts: Any) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    if isinstance(parts[0], tf.SparseTensor):
        return tf.sparse.concat(0, list(parts))
    if isinstance(parts[0], tf.RaggedTensor):
        return tf.concat(list(parts), 0)
    if len({np.shape(part)[1:] for part in parts}) > 1:  # As when each batch of text has its own length.
        return tf.concat([tf.RaggedTensor.from_tensor(part, ragged_rank=part.ndim - 1) for part in parts], 0)
    return np.concatenate(parts) if np.ndim(parts[0]) else np.stack(parts)


def join(batches: list[Any]) -> Any:
    if not batches:
        raise ValueError("There is nothing to predict: the input has no rows or batches.")
    return nest.map_structure(_joined, *batches)
