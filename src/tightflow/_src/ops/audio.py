"""WAV data."""

from typing import Any

from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor, TensorLike


def decode_wav(
    contents: TensorLike, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> Any:
    """16-bit PCM as `audio`, floats from -1 to 1 of shape [samples, channels], and its `sample_rate`."""
    return raw.DecodeWav(
        contents, desired_channels=desired_channels, desired_samples=desired_samples, name=name
    )


def encode_wav(audio: TensorLike, sample_rate: TensorLike, name: str | None = None) -> Tensor:
    """The bytes of a 16-bit PCM file for floats from -1 to 1 of shape [samples, channels]."""
    return raw.EncodeWav(audio, sample_rate, name=name)
