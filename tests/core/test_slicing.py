import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

import tightflow as tf

ARRAY = np.arange(60).reshape(3, 4, 5)


@settings(max_examples=200)
@given(basic_indices(ARRAY.shape, allow_newaxis=True))
def test_slices_are_numpys_eagerly_and_traced(key):
    tensor = tf.constant(ARRAY)
    for result in tensor[key], tf.function(lambda x: x[key], autograph=False)(tensor):
        np.testing.assert_array_equal(result.numpy(), ARRAY[key], strict=True)


def test_far_bounds_are_clipped_and_far_indices_refused():
    tensor = tf.constant(ARRAY)
    for far in 2**15, 2**30, 2**31, 2**40:
        np.testing.assert_array_equal(tensor[-far:far, 1:far], ARRAY[:, 1:])
        with pytest.raises(tf.errors.InvalidArgumentError, match="out of bounds"):
            tensor[far]
