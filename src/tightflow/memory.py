"""Native memory: what is alive, which line made it, and what grows."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.diagnostics.monitor import Growth as Growth, monitor as monitor
    from tightflow._src.diagnostics.tracking import Leak as Leak, Tracker as Tracker, track as track
    from tightflow._src.diagnostics.usage import Amount as Amount, Usage as Usage, usage as usage
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
