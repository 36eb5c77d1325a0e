"""DLPack, the array protocol and pickling."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import tightflow as tf
from support.handles import no_leaks

dlpack = tf.experimental.dlpack
TYPES = ["bool", "int8", "uint8", "int32", "int64", "float16", "bfloat16", "float32", "float64", "complex64"]
VALUES = [[0, 1, 1], [1, 0, 1]]
needs_views = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="no DLPack 1")


def sample(dtype):
    return tf.cast(VALUES, dtype)


def assert_sample(tensor, dtype):
    assert tensor.dtype == dtype
    assert tensor.numpy().tolist() == VALUES


@pytest.mark.parametrize("dtype", TYPES)
def test_capsules_round_trip(dtype):
    with no_leaks():
        assert_sample(dlpack.from_dlpack(dlpack.to_dlpack(sample(dtype))), dtype)
        assert_sample(dlpack.from_dlpack(sample(dtype).__dlpack__(max_version=(1, 0))), dtype)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_every_shape_reaches_numpy(shape):
    np.testing.assert_array_equal(np.from_dlpack(tf.ones(shape)), np.ones(shape, "float32"), strict=True)


@needs_views
def test_a_view_is_shared_read_only_and_outlives_its_tensor():
    with no_leaks():
        tensor = tf.range(1000.0) * 2
        view = np.from_dlpack(tensor)
        assert np.shares_memory(view, np.from_dlpack(tensor, copy=False))
        assert not np.shares_memory(view, np.from_dlpack(tensor, copy=True))
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        del tensor
        tf.range(1000.0) * 3
        np.testing.assert_array_equal(view, np.arange(1000) * 2)
        del view


def test_a_view_does_not_see_later_updates_of_a_variable():
    variable = tf.Variable([1.0, 2.0])
    view = np.from_dlpack(variable.read_value())
    variable.assign_add([1.0, 1.0])
    variable.scatter_add(tf.IndexedSlices([5.0], [0]))
    assert view.tolist() == [1, 2]


def test_a_tensor_does_not_see_later_writes_of_its_source():
    source = np.arange(64.0).reshape(8, 8)
    whole, strided = dlpack.from_dlpack(source), dlpack.from_dlpack(source.T[::2].__dlpack__())
    expected = source.copy()
    source[:] = -1
    np.testing.assert_array_equal(whole, expected)
    np.testing.assert_array_equal(strided, expected.T[::2])


def test_what_dlpack_cannot_do_is_refused():
    capsule = dlpack.to_dlpack(tf.ones(2))
    dlpack.from_dlpack(capsule)
    for bad in (capsule, [1.0]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="only once"):
            dlpack.from_dlpack(bad)
    with pytest.raises(tf.errors.InvalidArgumentError, match="string"):
        dlpack.to_dlpack(tf.constant("text"))
    with pytest.raises(BufferError, match="without a copy"):
        tf.ones(2).__dlpack__(copy=False)
    with pytest.raises(BufferError, match="host memory"):
        tf.ones(2).__dlpack__(dl_device=(2, 0))
    with pytest.raises(TypeError, match="eager"):
        tf.function(lambda x: dlpack.to_dlpack(x))(tf.ones(2))


@pytest.mark.parametrize("dtype", TYPES)
def test_pytorch(dtype):
    torch = pytest.importorskip("torch")
    expected = torch.tensor(VALUES).to(getattr(torch, dtype))
    for source in (sample(dtype), dlpack.to_dlpack(sample(dtype))):
        torch.testing.assert_close(torch.from_dlpack(source), expected)
    assert_sample(dlpack.from_dlpack(expected), dtype)
    assert_sample(dlpack.from_dlpack(torch.utils.dlpack.to_dlpack(expected)), dtype)
    if dtype != "bfloat16":
        assert_sample(tf.convert_to_tensor(expected), dtype)


def test_pytorch_tensors_are_operands_and_are_copied():
    torch = pytest.importorskip("torch")
    source = torch.ones(64)
    tensors = [tf.constant(source), dlpack.from_dlpack(source), tf.zeros(64) + source]
    source.zero_()
    torch.from_dlpack(dlpack.to_dlpack(tensors[0])).zero_()
    assert [float(tf.reduce_sum(tensor)) for tensor in tensors] == [64] * 3


@pytest.mark.parametrize("dtype", [name for name in TYPES if name not in ("int64", "float64")])
def test_jax(dtype):
    jnp = pytest.importorskip("jax.numpy")
    for array in (jnp.from_dlpack(sample(dtype)), jnp.asarray(sample(dtype))):
        assert (array.dtype.name, array.tolist()) == (dtype, VALUES)
        assert_sample(dlpack.from_dlpack(array), dtype)
        assert_sample(tf.convert_to_tensor(array), dtype)
        assert_sample(tf.function(tf.identity)(array), dtype)


def test_numpy_functions_take_tensors_and_variables():
    assert np.linalg.det(tf.Variable([[2.0, 0], [0, 3]])) == pytest.approx(6)
    assert np.concatenate([tf.range(2), tf.range(1)]).tolist() == [0, 1, 0]
    assert isinstance(np.ones(2, "float32") * tf.ones(2), tf.Tensor)


def test_pickles_of_the_first_release_load_and_round_trip():
    stored = pickle.loads((Path(__file__).parents[1] / "fixtures/values-v1.pickle").read_bytes())
    for values in (stored, pickle.loads(pickle.dumps(stored))):
        assert values["floats"].numpy().tolist() == [[1.5, 2.5]]
        assert values["text"].numpy().tolist() == [b"a\0", b"bc"]
        assert (values["half"].dtype, float(values["half"])) == (tf.bfloat16, 3)
        variable = values["variable"]
        assert (variable.name, variable.trainable, variable.numpy().tolist()) == ("counts:0", False, [1, 2])
        assert values["ragged"].to_list() == [[1], [2, 3]]
        assert values["spec"] == tf.TensorSpec([None, 2], tf.int64)
        variable.assign_add([1, 1])
