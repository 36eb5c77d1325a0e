"""Names that TensorFlow keeps under `experimental`."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.data.optional import Optional as Optional
    from tightflow.experimental import dlpack as dlpack, numpy as numpy
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
