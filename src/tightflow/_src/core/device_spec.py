"""Device names, whole or partial, such as "/job:worker/task:1/device:CPU:0"."""

import dataclasses
import functools
from typing import Any


@dataclasses.dataclass(frozen=True)
class DeviceSpec:
    """A device, or the set of devices that match the parts given."""

    job: Any = None
    replica: Any = None
    task: Any = None
    device_type: Any = None
    device_index: Any = None

    def __post_init__(self) -> None:
        if self.device_type in ("cpu", "gpu"):
            object.__setattr__(self, "device_type", self.device_type.upper())
        for part in ("replica", "task", "device_index"):
            value = getattr(self, part)
            object.__setattr__(self, part, None if value in (None, "*") else int(value))

    @classmethod
    def from_string(cls, spec: str) -> "DeviceSpec":
        parts: dict[str, Any] = {}
        for piece in filter(None, spec.split("/")):
            key, *values = piece.split(":")
            if key in ("job", "replica", "task") and len(values) == 1:
                parts[key] = values[0]
            elif key == "device" and len(values) in (1, 2):
                parts.update(zip(("device_type", "device_index"), values))
            elif key.upper() in ("CPU", "GPU", "TPU", "XLA_CPU", "XLA_GPU") and len(values) < 2:
                parts.update(zip(("device_type", "device_index"), (key.upper(), *values)))
            else:
                raise ValueError(f"Unknown part {piece!r} in the device name {spec!r}.")
        return cls(**parts)

    def parse_from_string(self, spec: str) -> "DeviceSpec":
        return self.from_string(spec)

    def to_string(self) -> str:
        named = (("job", self.job), ("replica", self.replica), ("task", self.task))
        text = "".join(f"/{key}:{value}" for key, value in named if value is not None)
        if self.device_type is not None:
            text += f"/device:{self.device_type}:{'*' if self.device_index is None else self.device_index}"
        return text

    def replace(self, **kwargs: Any) -> "DeviceSpec":
        return dataclasses.replace(self, **kwargs)

    def make_merged_spec(self, dev: "DeviceSpec") -> "DeviceSpec":
        """This spec, with each part that `dev` gives taken from `dev`."""
        return self.replace(**{key: value for key, value in vars(dev).items() if value is not None})


@functools.lru_cache(maxsize=256)
def merge(outer: str, inner: str) -> str:
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()
