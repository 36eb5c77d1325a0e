"""Types, scopes, variables and tapes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tightflow._src.autodiff.backprop import UnconnectedGradients as UnconnectedGradients
    from tightflow._src.autodiff.registry import (
        RegisterGradient as RegisterGradient,
        no_gradient as no_gradient,
    )
    from tightflow._src.autodiff.tape import GradientTape as GradientTape
    from tightflow._src.core.conversion import (
        constant as constant,
        convert_to_tensor as convert_to_tensor,
        is_tensor as is_tensor,
        register_tensor_conversion_function as register_tensor_conversion_function,
    )
    from tightflow._src.core.device_spec import DeviceSpec as DeviceSpec
    from tightflow._src.core.dtypes import (
        DType as DType,
        as_dtype as as_dtype,
        bfloat16 as bfloat16,
        bool as bool,
        complex64 as complex64,
        complex128 as complex128,
        double as double,
        float16 as float16,
        float32 as float32,
        float64 as float64,
        half as half,
        int8 as int8,
        int16 as int16,
        int32 as int32,
        int64 as int64,
        qint8 as qint8,
        qint16 as qint16,
        qint32 as qint32,
        quint8 as quint8,
        quint16 as quint16,
        resource as resource,
        string as string,
        uint8 as uint8,
        uint16 as uint16,
        uint32 as uint32,
        uint64 as uint64,
        variant as variant,
    )
    from tightflow._src.core.graph import Graph as Graph
    from tightflow._src.core.scopes import (
        control_dependencies as control_dependencies,
        device as device,
        executing_eagerly as executing_eagerly,
        get_current_name_scope as get_current_name_scope,
        init_scope as init_scope,
        inside_function as inside_function,
        name_scope as name_scope,
    )
    from tightflow._src.core.shape import (
        TensorShape as TensorShape,
        broadcast_static_shape as broadcast_static_shape,
    )
    from tightflow._src.core.static_value import get_static_value as get_static_value
    from tightflow._src.core.symbolic import Operation as Operation, is_symbolic_tensor as is_symbolic_tensor
    from tightflow._src.core.tensor import Tensor as Tensor
    from tightflow._src.core.tensor_proto import (
        make_ndarray as make_ndarray,
        make_tensor_proto as make_tensor_proto,
    )
    from tightflow._src.core.type_spec import (
        TensorSpec as TensorSpec,
        TypeSpec as TypeSpec,
        type_spec_from_value as type_spec_from_value,
    )
    from tightflow._src.data.optional import OptionalSpec as OptionalSpec
    from tightflow._src.primitives.indexed_slices import (
        IndexedSlices as IndexedSlices,
        IndexedSlicesSpec as IndexedSlicesSpec,
    )
    from tightflow._src.primitives.slicing import newaxis as newaxis
    from tightflow._src.state.variable import (
        Variable as Variable,
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        variable_creator_scope as variable_creator_scope,
    )
