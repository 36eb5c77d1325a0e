"""Random numbers: from seeded streams, from generators, or as pure functions of a seed."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.random.seeds import set_seed as set_seed
    from tightflow.random import experimental as experimental
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
