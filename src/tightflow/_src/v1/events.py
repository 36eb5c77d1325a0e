"""Reading an event file back."""

from collections.abc import Iterator
from typing import Any

from tightflow._src.core import scopes
from tightflow._src.data.readers import TFRecordDataset
from tightflow._src.native import protos


def summary_iterator(path: Any) -> Iterator[Any]:
    """The `Event` messages of a file that a summary writer made, in order."""
    with scopes.eager_mode():
        records = iter(TFRecordDataset(path))
    while True:
        with scopes.eager_mode():  # Not around the yield: the caller may be building a graph.
            record = next(records, None)
        if record is None:
            return
        yield protos.Event.FromString(record.numpy())
