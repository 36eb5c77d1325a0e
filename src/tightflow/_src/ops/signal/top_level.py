"""The top-level N-dimensional transforms, whose parameters differ from those in tf.signal."""

from typing import Any

from tightflow._src.core import dtypes
from tightflow._src.core.tensor import Tensor, TensorLike
from tightflow._src.ops.signal import fourier
from tightflow._src.primitives.casts import cast


def fftnd(input: TensorLike, fft_length: TensorLike, axes: TensorLike, name: str | None = None) -> Tensor:
    """The Fourier transform over `axes`, which are first cut or padded to `fft_length`."""
    return fourier.fftnd(input, fft_length, axes, name=name)


def ifftnd(input: TensorLike, fft_length: TensorLike, axes: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `fftnd`."""
    return fourier.ifftnd(input, fft_length, axes, name=name)


def rfftnd(
    input: TensorLike,
    fft_length: TensorLike,
    axes: TensorLike,
    Tcomplex: Any = dtypes.complex64,
    name: str | None = None,
) -> Tensor:
    """`fftnd` for real input, in the dtype `Tcomplex`, keeping half of the last of `axes`."""
    return cast(fourier.rfftnd(input, fft_length, axes, name=name), Tcomplex)


def irfftnd(
    input: TensorLike,
    fft_length: TensorLike,
    axes: TensorLike,
    Treal: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The inverse of `rfftnd`, in the dtype `Treal`."""
    return cast(fourier.irfftnd(input, fft_length, axes, name=name), Treal)
