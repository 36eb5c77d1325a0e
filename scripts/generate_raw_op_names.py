"""Regenerates renames.json: the parameters of tf.raw_ops that are not named as in their OpDef."""

import inspect
import json
import pathlib

import tensorflow

from tightflow._src.core.dispatch import describe
from tightflow._src.ops.raw_ops import wrappers


def renames_of(op_type: str) -> dict[str, str]:
    ours = list(wrappers.parameters_of(describe(op_type)))
    *theirs, _ = inspect.signature(getattr(tensorflow.raw_ops, op_type)).parameters
    old, new = [name for name in ours if name not in theirs], [name for name in theirs if name not in ours]
    return dict(zip(old, new, strict=True))


def main() -> None:
    shared = [name for name in wrappers.op_types() if hasattr(tensorflow.raw_ops, name)]
    ops = {name: found for name in shared if (found := renames_of(name))}
    table = {"generated_by": "scripts/generate_raw_op_names.py", "ops": ops}
    pathlib.Path(wrappers.__file__).with_name("renames.json").write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
