"""A unittest base class whose assertions take tensors."""

import contextlib
import random
import tempfile
import unittest
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import tightflow as tf

_SEED = 87654321


def _compare_nested(a: Any, b: Any, compare: Any, label: str) -> None:
    """Calls `compare` on each pair of arrays in two structures of mappings and sequences."""
    a, b = (value._asdict() if hasattr(value, "_asdict") else value for value in (a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        if set(a) != set(b):
            raise AssertionError(f"{label}: the keys differ: {list(a)} and {list(b)}")
        for key in a:
            _compare_nested(a[key], b[key], compare, f"{label}[{key!r}]")
        return
    left, right = _rectangular(a), _rectangular(b)
    if left is not None and right is not None:
        if left.shape != right.shape:
            raise AssertionError(f"{label}: the shapes differ: {left.shape} and {right.shape}")
        compare(left, right, label)
    elif not all(isinstance(value, (list, tuple)) for value in (a, b)) or len(a) != len(b):
        raise AssertionError(f"{label}: the structures differ: {a!r} and {b!r}")
    else:
        for index, (first, second) in enumerate(zip(a, b)):
            _compare_nested(first, second, compare, f"{label}[{index}]")


def _rectangular(value: Any) -> Any:
    """`value` as one array, with text as bytes; None if it is no such thing."""
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    if array.dtype.kind in "OSU":
        items = array.ravel().tolist()
        if any(isinstance(item, Mapping) for item in items):
            return None
        encoded = [item.encode() if isinstance(item, str) else item for item in items]
        return np.array(encoded, object).reshape(array.shape)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


class TestCase(unittest.TestCase):
    """Seeds the random generators before each test, and compares tensors, arrays and structures of them."""

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        tf.random.set_seed(_SEED)

    def get_temp_dir(self) -> str:
        """A folder for this test, removed when it ends."""
        if "_folder" not in vars(self):
            self._folder = tempfile.TemporaryDirectory()
            self.addCleanup(self._folder.cleanup)
        return self._folder.name

    def evaluate(self, tensors: Any) -> Any:
        """A structure of tensors and variables, as NumPy values."""
        if tf.executing_eagerly():
            return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    @contextlib.contextmanager
    def session(self, graph: Any = None, config: Any = None) -> Iterator[Any]:
        """A new Session, which is the default one inside the block."""
        with tf.compat.v1.Session(graph=graph, config=config) as session:
            yield session

    @contextlib.contextmanager
    def cached_session(self) -> Iterator[Any]:
        """The default Session, or else one on the default graph that lasts until the test ends."""
        session = tf.compat.v1.get_default_session() or vars(self).get("_session")
        if session is None or session.graph is not tf.compat.v1.get_default_graph():
            session = self._session = tf.compat.v1.Session()
            self.addCleanup(session.close)
        with session.as_default():
            yield session

    def _values(self, structure: Any) -> Any:
        def value_of(leaf: Any) -> Any:
            if isinstance(leaf, tf.RaggedTensor):
                return (leaf if tf.executing_eagerly() else self.evaluate(leaf)).to_list()
            if isinstance(leaf, tf.TensorShape):
                return leaf.as_list()
            return self.evaluate(leaf) if tf.is_tensor(leaf) or hasattr(leaf, "numpy") else leaf

        return tf.nest.map_structure(value_of, structure)

    def _array(self, value: Any) -> Any:
        return np.asarray(self._values(value))

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None) -> None:
        """The structures and shapes are the same, and `|a - b| <= atol + rtol * |b|` throughout."""

        def compare(left: Any, right: Any, label: str) -> None:
            np.testing.assert_allclose(left, right, rtol, atol, err_msg=label)

        _compare_nested(self._values(a), self._values(b), compare, msg or "values")

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """The shapes and all elements are the same; NaN equals NaN."""
        _compare_nested(self._values(a), self._values(b), np.testing.assert_array_equal, msg or "values")

    def assertNotAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None
    ) -> None:
        with self.assertRaises(AssertionError, msg=msg or "the values are close"):
            self.assertAllClose(a, b, rtol, atol)

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        with self.assertRaises(AssertionError, msg=msg or "the values are equal"):
            self.assertAllEqual(a, b)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: Any = None) -> None:
        self.assertAlmostEqual(float(f1), float(f2), delta=err, msg=msg)

    def _assert_all(self, values: Any, holds: Any, condition: str) -> None:
        if not np.all(holds):
            self.fail(f"Not every element is {condition}: {values}")

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self._assert_all(a, self._array(a) > self._array(comparison_target), f"> {comparison_target}")

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self._assert_all(a, self._array(a) >= self._array(comparison_target), f">= {comparison_target}")

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self._assert_all(a, self._array(a) < self._array(comparison_target), f"< {comparison_target}")

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self._assert_all(a, self._array(a) <= self._array(comparison_target), f"<= {comparison_target}")

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(target, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(target, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        self._assert_all(target, np.isin(self._array(target), list(expected_set)), f"in {expected_set}")

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: Any = None) -> None:
        self.assertEqual(tuple(input_a.shape), tuple(input_b.shape), msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(tf.as_dtype(self._array(target).dtype), tf.as_dtype(expected_dtype))

    def assertLen(self, container: Any, expected_len: int, msg: Any = None) -> None:
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: Any = None) -> None:
        self.assertLen(container, 0, msg)

    def assertNotEmpty(self, container: Any, msg: Any = None) -> None:
        self.assertGreater(len(container), 0, msg)


def main(argv: list[str] | None = None) -> None:
    """Runs the tests of the main module, and exits."""
    unittest.main(argv=argv)
