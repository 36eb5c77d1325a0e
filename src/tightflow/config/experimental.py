"""Further runtime settings."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.core.config import (
        enable_op_determinism as enable_op_determinism,
        get_memory_growth as get_memory_growth,
        get_visible_devices as get_visible_devices,
        list_logical_devices as list_logical_devices,
        list_physical_devices as list_physical_devices,
        set_memory_growth as set_memory_growth,
        set_visible_devices as set_visible_devices,
    )
    from tightflow._src.core.config_extras import (
        VirtualDeviceConfiguration as VirtualDeviceConfiguration,
        get_virtual_device_configuration as get_virtual_device_configuration,
        set_virtual_device_configuration as set_virtual_device_configuration,
    )
    from tightflow._src.tracing.engine import (
        get_engine_promotion as get_engine_promotion,
        set_engine_promotion as set_engine_promotion,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
