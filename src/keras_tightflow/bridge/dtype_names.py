"""Lets `np.dtype("bfloat16")` work, as it does once Keras is imported, before ml_dtypes is.

ml_dtypes takes longer to import than all of Keras. NumPy looks names up in `sctypeDict` and reads the
`dtype` of a class that it does not know, so a stand-in there can do the import, which replaces it.
"""

import importlib
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np


class _OnDemand:
    def __get__(self, instance: Any, owner: type) -> np.dtype[Any]:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), owner.__name__))


def _names() -> list[str]:
    """All of them, so that the table does not grow under a loop over it that causes the import."""
    spec = importlib.util.find_spec("ml_dtypes")
    source = Path(spec.origin).read_text("utf-8") if spec and spec.origin else ""
    return re.findall(r"^from ml_dtypes._ml_dtypes_ext import (\w+)$", source, re.MULTILINE)


def promise() -> None:
    if "ml_dtypes" in sys.modules or "bfloat16" in np.sctypeDict:
        return
    if "bfloat16" not in (names := _names()):  # A version whose names cannot be told in advance.
        importlib.import_module("ml_dtypes")
        return
    importlib.import_module("numpy.ma")  # Imported later, it would ask for every dtype in the table.
    table: dict[str, Any] = np.sctypeDict
    table.update({name: type(name, (), {"dtype": _OnDemand()}) for name in names})
