"""SavedModels from folders, archives and URLs."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from keras_tightflow.hub import KerasLayer as KerasLayer
    from tightflow._src.saving.hub import load as load, resolve as resolve
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
