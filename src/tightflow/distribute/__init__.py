"""Training on several devices and machines."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.distribute.datasets import DistributedDataset as DistributedDataset
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
