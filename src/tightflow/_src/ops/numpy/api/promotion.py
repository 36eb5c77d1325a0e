"""NumPy's choice of dtypes, in which Python numbers give way to arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tightflow._src.core import dtypes, nest
from tightflow._src.core.conversion import convert_to_tensor, is_tensor
from tightflow._src.core.dtypes import DType
from tightflow._src.core.tensor import Tensor
from tightflow._src.ops.numpy.kernels import astype

Rule = Callable[[DType], DType]
"""Gives the dtype that a function computes in, from that of its promoted arguments."""

_SAMPLES = {bool: False, int: 0, float: 0.0, complex: 0j}
_python_float = dtypes.float64


def prefer_float32(prefer: bool) -> None:
    """Chooses the dtype of Python floats where no array settles it."""
    global _python_float
    _python_float = dtypes.float32 if prefer else dtypes.float64
    _common.cache_clear()


def as_dtype(dtype: Any) -> DType:
    if dtype is float or dtype is None:
        return _python_float
    return dtypes.as_dtype(np.dtype(dtype) if isinstance(dtype, str) and dtype != "bfloat16" else dtype)


def _kind(value: Any) -> Any:
    if type(value) in _SAMPLES:
        return type(value)
    if isinstance(value, (str, bytes)):
        return dtypes.string
    return dtypes.as_dtype(value.dtype if is_tensor(value) else np.asarray(value).dtype).base_dtype


@functools.cache
def _common(kinds: frozenset[Any]) -> DType:
    arrays = {kind for kind in kinds if type(kind) is DType}
    if len(kinds) == 1 and arrays:
        return next(iter(arrays))
    if dtypes.string in arrays:
        raise TypeError("Strings and numbers have no common dtype.")
    # NumPy does not know bfloat16; it ranks as float16 does, and the two together need float32.
    half = np.float32 if dtypes.float16 in arrays else np.float16
    known = [half if kind is dtypes.bfloat16 else kind.as_numpy_dtype for kind in arrays]
    found = dtypes.as_dtype(np.result_type(*known, *[_SAMPLES[kind] for kind in kinds - arrays] or [False]))
    if found is dtypes.float64 and float in kinds and not any(kind.is_floating for kind in arrays):
        return _python_float
    return dtypes.bfloat16 if found is dtypes.float16 and dtypes.bfloat16 in arrays else found


def common_dtype(*values: Any) -> DType:
    leaves = [
        leaf for value in values for leaf in (nest.flatten(value) if nest.is_nested(value) else [value])
    ]
    return _common(frozenset(map(_kind, leaves))) if leaves else _python_float


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype in which arrays, numbers and dtypes like these are combined."""
    named = (DType, np.dtype, type, str)
    values = [
        np.zeros((), as_dtype(x).as_numpy_dtype) if isinstance(x, named) else x for x in arrays_and_dtypes
    ]
    return common_dtype(*values)


def promote_types(type1: Any, type2: Any) -> Any:
    """The smallest NumPy dtype that holds the values of both."""
    return np.dtype(result_type(type1, type2).as_numpy_dtype)


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether the first dtype is, or is a kind of, the second."""
    return np.issubdtype(*[getattr(arg, "as_numpy_dtype", arg) for arg in (arg1, arg2)])


def finfo(dtype: Any) -> Any:
    """The limits of a floating-point dtype."""
    return np.finfo(as_dtype(dtype).as_numpy_dtype)


def iinfo(int_type: Any) -> Any:
    """The limits of an integer dtype."""
    return np.iinfo(as_dtype(int_type).as_numpy_dtype)


def asarray(a: Any, dtype: Any = None) -> Tensor:
    """`a` as a tensor. Python ints become int64, and floats float64."""
    if is_tensor(a):
        a = convert_to_tensor(a)
        return a if dtype is None else astype(a, as_dtype(dtype))
    wanted = common_dtype(a) if dtype is None else as_dtype(dtype)
    try:
        return convert_to_tensor(a, wanted)
    except TypeError:  # NumPy casts where TensorFlow refuses, as from floats to integers.
        return astype(convert_to_tensor(a, common_dtype(a)), wanted)


def promote(*values: Any, rule: Rule | None = None) -> list[Tensor]:
    dtype = common_dtype(*values)
    return [asarray(value, dtype if rule is None else rule(dtype)) for value in values]


def to_inexact(dtype: DType) -> DType:
    return dtype if dtype.is_floating or dtype.is_complex else _python_float


def to_double(dtype: DType) -> DType:
    return dtypes.complex128 if dtype.is_complex else dtypes.float64


def to_quotient(dtype: DType) -> DType:
    return dtypes.float32 if dtype.is_integer and dtype.size <= 2 else to_inexact(dtype)


def to_bool(dtype: DType) -> DType:
    return dtypes.bool


def to_total(dtype: DType) -> DType:
    if dtype.is_floating or dtype.is_complex:
        return dtype
    return dtypes.uint64 if dtype.is_unsigned else dtypes.int64


def converted(a: Any, dtype: Any, rule: Rule) -> Tensor:
    """`a` in the dtype that the caller named, or else in the one that `rule` gives."""
    return promote(a, rule=rule)[0] if dtype is None else asarray(a, dtype)


def refuse(**arguments: Any) -> None:
    """For NumPy arguments that tensors cannot honour, such as `out`: each must be None."""
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"tf.experimental.numpy does not support the argument `{name}`.")
