"""Linear algebra and other numeric ops."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.ops.image.geometry import extract_volume_patches as extract_volume_patches
    from tightflow._src.ops.linalg.contractions import einsum as einsum, tensordot as tensordot
    from tightflow._src.ops.linalg.decompositions import (
        eig as eig,
        eigvals as eigvals,
        matrix_square_root as matrix_square_root,
    )
    from tightflow._src.ops.linalg.matrices import eye as eye
    from tightflow._src.ops.linalg.norms import norm as norm
    from tightflow._src.ops.signal.top_level import (
        fftnd as fftnd,
        ifftnd as ifftnd,
        irfftnd as irfftnd,
        rfftnd as rfftnd,
    )
