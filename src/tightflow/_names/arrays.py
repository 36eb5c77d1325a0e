"""Array and math ops."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.primitives.arithmetic import (
        abs as abs,
        add as add,
        matmul as matmul,
        multiply as multiply,
        pow as pow,
        subtract as subtract,
        truediv as truediv,
    )
    from tightflow._src.primitives.casts import (
        cast as cast,
        identity as identity,
        stop_gradient as stop_gradient,
    )
    from tightflow._src.primitives.creation import (
        fill as fill,
        ones as ones,
        ones_like as ones_like,
        range as range,
        zeros as zeros,
        zeros_like as zeros_like,
    )
    from tightflow._src.primitives.gathers import (
        boolean_mask as boolean_mask,
        gather as gather,
        where as where,
    )
    from tightflow._src.primitives.joining import (
        concat as concat,
        split as split,
        stack as stack,
        tile as tile,
        unstack as unstack,
    )
    from tightflow._src.primitives.reductions import (
        reduce_all as reduce_all,
        reduce_any as reduce_any,
        reduce_max as reduce_max,
        reduce_mean as reduce_mean,
        reduce_min as reduce_min,
        reduce_prod as reduce_prod,
        reduce_sum as reduce_sum,
    )
    from tightflow._src.primitives.shapes import (
        broadcast_to as broadcast_to,
        expand_dims as expand_dims,
        rank as rank,
        reshape as reshape,
        shape as shape,
        size as size,
        squeeze as squeeze,
        transpose as transpose,
    )
