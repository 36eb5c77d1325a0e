"""Checks on values, shapes and dtypes."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.control.asserts import Assert as Assert
    from tightflow._src.core.config import (
        get_log_device_placement as get_log_device_placement,
        set_log_device_placement as set_log_device_placement,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
