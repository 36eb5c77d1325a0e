"""Input pipelines."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.data.dataset import Dataset as Dataset, DatasetSpec as DatasetSpec
    from tightflow._src.data.iterators import (
        Iterator as Iterator,
        IteratorSpec as IteratorSpec,
        NumpyIterator as NumpyIterator,
    )
    from tightflow._src.data.options import Options as Options, ThreadingOptions as ThreadingOptions
    from tightflow._src.data.readers import (
        FixedLengthRecordDataset as FixedLengthRecordDataset,
        TextLineDataset as TextLineDataset,
        TFRecordDataset as TFRecordDataset,
    )
    from tightflow._src.data.stage import (
        AUTOTUNE as AUTOTUNE,
        INFINITE_CARDINALITY as INFINITE_CARDINALITY,
        UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY,
    )
    from tightflow.data import experimental as experimental
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
