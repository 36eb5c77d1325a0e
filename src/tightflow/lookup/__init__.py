"""Tables that map keys to values."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.lookup.initializers import (
        KeyValueTensorInitializer as KeyValueTensorInitializer,
        TextFileIndex as TextFileIndex,
        TextFileInitializer as TextFileInitializer,
    )
    from tightflow._src.ops.lookup.tables import (
        StaticHashTable as StaticHashTable,
        StaticVocabularyTable as StaticVocabularyTable,
    )
    from tightflow.lookup import experimental as experimental
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
