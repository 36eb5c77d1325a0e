"""Array and math ops."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.ops.arrays.building import (
        linspace as linspace,
        meshgrid as meshgrid,
        one_hot as one_hot,
        sequence_mask as sequence_mask,
    )
    from tightflow._src.ops.arrays.inspection import (
        bitcast as bitcast,
        broadcast_dynamic_shape as broadcast_dynamic_shape,
        edit_distance as edit_distance,
        ensure_shape as ensure_shape,
        fingerprint as fingerprint,
        guarantee_const as guarantee_const,
        identity_n as identity_n,
        shape_n as shape_n,
        timestamp as timestamp,
    )
    from tightflow._src.ops.arrays.rearranging import (
        batch_to_space as batch_to_space,
        pad as pad,
        parallel_stack as parallel_stack,
        repeat as repeat,
        required_space_to_batch_paddings as required_space_to_batch_paddings,
        reverse as reverse,
        reverse_sequence as reverse_sequence,
        roll as roll,
        slice as slice,
        space_to_batch as space_to_batch,
        space_to_batch_nd as space_to_batch_nd,
        strided_slice as strided_slice,
    )
    from tightflow._src.ops.arrays.scatters import (
        dynamic_partition as dynamic_partition,
        dynamic_stitch as dynamic_stitch,
        gather_nd as gather_nd,
        scatter_nd as scatter_nd,
        tensor_scatter_nd_add as tensor_scatter_nd_add,
        tensor_scatter_nd_max as tensor_scatter_nd_max,
        tensor_scatter_nd_min as tensor_scatter_nd_min,
        tensor_scatter_nd_sub as tensor_scatter_nd_sub,
        tensor_scatter_nd_update as tensor_scatter_nd_update,
        unique as unique,
        unique_with_counts as unique_with_counts,
        unravel_index as unravel_index,
    )
    from tightflow._src.ops.debugging.shapes import assert_rank as assert_rank
    from tightflow._src.ops.debugging.values import (
        assert_equal as assert_equal,
        assert_greater as assert_greater,
        assert_less as assert_less,
    )
    from tightflow._src.ops.initializers import (
        constant_initializer as constant_initializer,
        ones_initializer as ones_initializer,
        random_normal_initializer as random_normal_initializer,
        random_uniform_initializer as random_uniform_initializer,
        zeros_initializer as zeros_initializer,
    )
    from tightflow._src.ops.math.clipping import (
        clip_by_global_norm as clip_by_global_norm,
        clip_by_norm as clip_by_norm,
        clip_by_value as clip_by_value,
        saturate_cast as saturate_cast,
    )
    from tightflow._src.ops.math.counting import (
        histogram_fixed_width as histogram_fixed_width,
        histogram_fixed_width_bins as histogram_fixed_width_bins,
    )
    from tightflow._src.ops.math.elementwise import (
        acos as acos,
        acosh as acosh,
        add_n as add_n,
        asin as asin,
        asinh as asinh,
        atan as atan,
        atan2 as atan2,
        atanh as atanh,
        complex as complex,
        cos as cos,
        cosh as cosh,
        divide as divide,
        exp as exp,
        floor as floor,
        maximum as maximum,
        minimum as minimum,
        negative as negative,
        realdiv as realdiv,
        round as round,
        scalar_mul as scalar_mul,
        sigmoid as sigmoid,
        sign as sign,
        sin as sin,
        sinh as sinh,
        sqrt as sqrt,
        square as square,
        tan as tan,
        tanh as tanh,
        truncatediv as truncatediv,
        truncatemod as truncatemod,
    )
    from tightflow._src.ops.math.logic import (
        equal as equal,
        greater as greater,
        greater_equal as greater_equal,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_not as logical_not,
        logical_or as logical_or,
        not_equal as not_equal,
    )
    from tightflow._src.ops.math.ranking import argsort as argsort, searchsorted as searchsorted, sort as sort
    from tightflow._src.ops.math.reductions import (
        argmax as argmax,
        argmin as argmin,
        cumsum as cumsum,
        reduce_logsumexp as reduce_logsumexp,
    )
    from tightflow._src.ops.raw_ops.libraries import (
        load_library as load_library,
        load_op_library as load_op_library,
    )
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
