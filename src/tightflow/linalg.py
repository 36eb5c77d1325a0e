"""Linear algebra on matrices and batches of them."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.linalg.contractions import (
        cross as cross,
        einsum as einsum,
        matvec as matvec,
        tensordot as tensordot,
    )
    from tightflow._src.ops.linalg.matrices import (
        adjoint as adjoint,
        band_part as band_part,
        diag as diag,
        diag_part as diag_part,
        eye as eye,
        matrix_transpose as matrix_transpose,
        set_diag as set_diag,
        tensor_diag as tensor_diag,
        tensor_diag_part as tensor_diag_part,
        trace as trace,
    )
    from tightflow._src.ops.linalg.norms import norm as norm, normalize as normalize
    from tightflow._src.ops.math.clipping import global_norm as global_norm
    from tightflow._src.ops.math.reductions import l2_normalize as l2_normalize
    from tightflow._src.primitives.arithmetic import matmul as matmul
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
