"""A function for each op that the loaded library registers. Arguments go by keyword."""

from tightflow._src.ops.raw_ops import wrappers as _wrappers

__getattr__ = _wrappers.raw_op
__dir__ = _wrappers.op_types
