"""Files that travel with a SavedModel."""

import os
from typing import Any

from tightflow._src.core import dtypes, scopes
from tightflow._src.core.conversion import convert_to_tensor
from tightflow._src.core.tensor import EagerTensor, Tensor
from tightflow._src.core.trackable import Trackable


class Asset(Trackable):
    """A file that is copied into a SavedModel. After loading, `asset_path` names the copy."""

    def __init__(self, path: Any) -> None:
        with scopes.init_scope():
            path = os.fspath(path) if isinstance(path, os.PathLike) else path
            self._path: Any = convert_to_tensor(path, dtypes.string, name="asset_path")
        if isinstance(self._path, EagerTensor):
            self._path = self._path._alias()
            # Functions take the path as an input, not as a constant, so that loading can change it.
            self._path._always_captured = True

    @property
    def asset_path(self) -> Tensor:
        """Where the file is, as a scalar string tensor."""
        return self._path

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self._path

    def __reduce__(self) -> tuple[Any, ...]:
        return Asset, (self._path,)
