"""Linear algebra and other numeric ops."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.ops.linalg.contractions import einsum as einsum, tensordot as tensordot
    from tightflow._src.ops.linalg.matrices import eye as eye
    from tightflow._src.ops.linalg.norms import norm as norm
