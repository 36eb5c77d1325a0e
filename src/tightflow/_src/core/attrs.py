"""Op attributes: Python values to AttrValue messages and back.

`kind` is the type as an OpDef writes it: "int", "list(shape)" and so on.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from tightflow._src.core import dtypes, tensor_proto
from tightflow._src.core.shape import TensorShape, as_shape
from tightflow._src.native import _eager, protos


def _as_bytes(value: Any) -> bytes:
    if not isinstance(value, (str, bytes)):
        raise TypeError
    return value.encode() if isinstance(value, str) else value


def _as_bool(value: Any) -> bool:
    if value not in (False, True):
        raise TypeError
    return bool(value)


def _as_float(value: Any) -> float:
    if isinstance(value, (str, bytes)):
        raise TypeError
    return float(value)


def _as_shape(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        value = [None if extent is not None and extent == -1 else extent for extent in value]
    return as_shape(value).as_proto()


def _as_function(value: Any) -> Any:
    if isinstance(value, protos.NameAttrList):
        return value
    return protos.NameAttrList(name=value if isinstance(value, str) else value.name)


# kind -> its field in AttrValue, the conversion to it, the conversion back
_KINDS: dict[str, tuple[str, Any, Any]] = {
    "string": ("s", _as_bytes, bytes),
    "int": ("i", operator.index, int),
    "float": ("f", _as_float, float),
    "bool": ("b", _as_bool, bool),
    "type": ("type", lambda value: dtypes.as_dtype(value).as_datatype_enum, dtypes.as_dtype),
    "shape": ("shape", _as_shape, TensorShape),
    "tensor": ("tensor", tensor_proto.make_tensor_proto, lambda proto: proto),
    "func": ("func", _as_function, lambda proto: proto),
}
_FIELDS = {field: back for field, _, back in _KINDS.values()}
_PLAIN = (int, bool, str, dtypes.DType, TensorShape)


def encode(name: str, kind: str, value: Any) -> Any:
    """The AttrValue for a Python value."""
    if isinstance(value, protos.AttrValue):
        return value
    field, convert, _ = _KINDS[kind.removeprefix("list(").removesuffix(")")]
    try:
        if not kind.startswith("list"):
            return protos.AttrValue(**{field: convert(value)})
        if isinstance(value, (str, bytes)):
            raise TypeError
        return protos.AttrValue(list={field: [convert(item) for item in value]})
    except (TypeError, AttributeError):
        raise TypeError(f"Expected {kind} for attribute {name!r}, not {value!r:.100}.") from None


@functools.lru_cache(maxsize=1024, typed=True)
def _serialize_plain(name: str, kind: str, value: Any) -> bytes:
    return encode(name, kind, value).SerializeToString()


def serialize(name: str, kind: str, value: Any) -> bytes:
    cls = type(value)
    if cls in _PLAIN and not (cls is str and len(value) > 100):
        return _serialize_plain(name, kind, value)
    if (cls is list or cls is tuple) and all(type(item) in _PLAIN for item in value):
        return _serialize_plain(name, kind, tuple(value))
    return encode(name, kind, value).SerializeToString(deterministic=True)


def functions_in(kind: str, value: Any) -> list[Any]:
    """The Function objects that an attribute's value names."""
    if "func" not in kind or isinstance(value, protos.AttrValue):
        return []
    items = value if kind.startswith("list") else [value]
    return [
        getattr(item, "_function", item) for item in items if not isinstance(item, (str, protos.NameAttrList))
    ]


def serialize_for_eager(name: str, kind: str, value: Any) -> bytes:
    for function in functions_in(kind, value):
        function.register()
    return serialize(name, kind, value)


def decode(attr: Any) -> Any:
    """The Python value of an AttrValue. Strings come as bytes, tensors and functions as messages."""
    field = attr.WhichOneof("value")
    if field == "list":
        return [_FIELDS[kind.name](item) for kind, items in attr.list.ListFields() for item in items]
    if field == "type" and attr.type == 0:
        return None
    return _FIELDS[field](getattr(attr, field)) if field in _FIELDS else None


def deserialize(serialized: bytes) -> Any:
    return decode(protos.AttrValue.FromString(serialized))


def of_eager_op(op: _eager.Op, name: str, given: dict[str, Any], inputs: Sequence[Any]) -> Any:
    """An attribute of an op that ran eagerly, in the form that `decode` gives."""
    if name not in op.attrs:
        raise ValueError(f"{op.type} has no attribute {name!r}.")
    if given.get(name) is not None:
        return deserialize(serialize(name, op.attrs[name].kind, given[name]))
    # Ops with list arguments are given all their types, so here inputs and arguments pair up.
    for arg, tensor in zip(op.inputs, inputs):
        if arg.type_attr == name:
            return tensor.dtype
    default = op.attrs[name].default
    return list(default) if isinstance(default, list) else default
