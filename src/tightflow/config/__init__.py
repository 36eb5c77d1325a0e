"""Devices and runtime settings."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.config import (
        LogicalDevice as LogicalDevice,
        LogicalDeviceConfiguration as LogicalDeviceConfiguration,
        PhysicalDevice as PhysicalDevice,
        get_logical_device_configuration as get_logical_device_configuration,
        get_soft_device_placement as get_soft_device_placement,
        get_visible_devices as get_visible_devices,
        list_logical_devices as list_logical_devices,
        list_physical_devices as list_physical_devices,
        set_logical_device_configuration as set_logical_device_configuration,
        set_soft_device_placement as set_soft_device_placement,
        set_visible_devices as set_visible_devices,
    )
    from tightflow._src.tracing.function import (
        functions_run_eagerly as functions_run_eagerly,
        run_functions_eagerly as run_functions_eagerly,
    )
    from tightflow._src.tracing.settings import (
        experimental_functions_run_eagerly as experimental_functions_run_eagerly,
        experimental_run_functions_eagerly as experimental_run_functions_eagerly,
    )
    from tightflow.config import experimental as experimental, optimizer as optimizer, threading as threading
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
