"""Exchanging tensors with other array libraries through DLPack."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.dlpack import from_dlpack as from_dlpack, to_dlpack as to_dlpack
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
