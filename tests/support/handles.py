"""Checking that native handles are given back."""

import contextlib
import gc

from tightflow._src.native import ledger


@contextlib.contextmanager
def no_leaks(collect=False):
    """The block must leave as many live handles as it found. Unless `collect`, without the collector's help."""
    gc.collect()
    before = ledger.live_counts()
    gc.disable()
    try:
        yield
        if collect:
            gc.collect()
        assert ledger.live_counts() == before
    finally:
        gc.enable()
