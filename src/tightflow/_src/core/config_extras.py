"""Older spellings of the device settings, and questions about GPUs."""

from tightflow._src.core import config

VirtualDeviceConfiguration = config.LogicalDeviceConfiguration
get_virtual_device_configuration = config.get_logical_device_configuration
set_virtual_device_configuration = config.set_logical_device_configuration
is_built_with_gpu_support = config.is_built_with_cuda


def gpu_device_name() -> str:
    """The name of the first GPU, or "" if there is none."""
    return next((device.name for device in config.list_logical_devices("GPU")), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: None = None) -> bool:
    """Whether ops can run on a GPU. Only CUDA GPUs are ever found."""
    found = bool(config.get_visible_devices("GPU"))
    if found and min_cuda_compute_capability is not None:
        raise ValueError("tightflow cannot tell a GPU's compute capability; omit the argument.")
    return found
