"""Recurrent cells."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.v1.rnn import (
        BasicLSTMCell as BasicLSTMCell,
        BasicRNNCell as BasicRNNCell,
        GRUCell as GRUCell,
        LSTMStateTuple as LSTMStateTuple,
        MultiRNNCell as MultiRNNCell,
        RNNCell as RNNCell,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
