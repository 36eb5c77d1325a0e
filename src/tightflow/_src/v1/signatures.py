"""Functions that TensorFlow 1 has too, but with other parameter names or in another order."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tightflow as tf

_REDUCTION = "input_tensor axis keepdims name reduction_indices=axis keep_dims=keepdims"
_POOL = "value=input ksize strides padding data_format name input"

# name -> TensorFlow 1's parameters in order. `old=new` renames one. `old==value` is one that is gone,
# and is accepted with the value that changes nothing.
_PARAMETERS = {
    **{f"reduce_{kind}": _REDUCTION for kind in "all any logsumexp max mean min prod sum".split()},
    "argmax": "input axis name dimension=axis output_type",
    "argmin": "input axis name dimension=axis output_type",
    "boolean_mask": "tensor mask name axis",
    "cond": "pred true_fn false_fn strict==False name fn1=true_fn fn2=false_fn",
    "constant": "value dtype shape name verify_shape==False",
    "convert_to_tensor": "value dtype name preferred_dtype=dtype_hint dtype_hint",
    "expand_dims": "input axis name dim=axis",
    "gather": "params indices validate_indices name axis batch_dims",
    "gather_nd": "params indices name batch_dims bad_indices_policy",
    "gradients": "ys xs grad_ys name colocate_gradients_with_ops==False gate_gradients aggregation_method "
    "stop_gradients unconnected_gradients",
    "norm": "tensor ord axis keepdims name keep_dims=keepdims",
    "ones_like": "tensor=input dtype name optimize==True",
    "zeros_like": "tensor=input dtype name optimize==True",
    "pad": "tensor paddings mode name constant_values",
    "reverse_sequence": "input seq_lengths seq_axis batch_axis name seq_dim=seq_axis batch_dim=batch_axis",
    "shape": "input name out_type",
    "size": "input name out_type",
    "squeeze": "input axis name squeeze_dims=axis",
    "transpose": "a perm name conjugate",
    "tuple": "tensors name control_inputs",
    "while_loop": "cond body loop_vars shape_invariants parallel_iterations back_prop swap_memory name "
    "maximum_iterations",
    "math.confusion_matrix": "labels predictions num_classes dtype name weights",
    "math.count_nonzero": "input_tensor=input axis keepdims dtype name reduction_indices=axis keep_dims=keepdims input",
    "math.l2_normalize": "x axis epsilon name dim=axis",
    "nn.avg_pool": _POOL,
    "nn.max_pool": _POOL,
    "nn.conv1d": "value=input filters stride padding use_cudnn_on_gpu==True data_format name input dilations",
    "nn.conv2d": "input filter=filters strides padding use_cudnn_on_gpu==True data_format dilations name filters",
    "nn.conv3d": "input filter=filters strides padding data_format dilations name filters",
    "nn.conv2d_transpose": "value=input filter=filters output_shape strides padding data_format "
    "name input filters dilations",
    "nn.convolution": "input filter=filters padding strides dilation_rate=dilations name data_format filters dilations",
    "nn.depthwise_conv2d": "input filter strides padding rate=dilations name data_format dilations",
    "nn.in_top_k": "predictions targets k name",
    "nn.log_softmax": "logits axis name dim=axis",
    "nn.softmax": "logits axis name dim=axis",
    "nn.moments": "x axes shift name keep_dims=keepdims keepdims",
    "nn.softmax_cross_entropy_with_logits": "labels logits axis name dim=axis",
    "nn.weighted_cross_entropy_with_logits": "labels logits pos_weight name targets=labels",
    "random.categorical": "logits num_samples seed name output_dtype=dtype",
    "random.poisson": "lam shape dtype seed name",
}


def _adapted(path: str) -> Callable[..., Any]:
    function: Any = functools.reduce(getattr, path.split("."), tf)
    meanings = {word.partition("=")[0]: word.partition("=")[2] for word in _PARAMETERS[path].split()}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        translated: dict[str, Any] = {}
        for old, value in signature.bind(*args, **kwargs).arguments.items():
            new = meanings[old] or old
            if new.startswith("="):
                if value is not None and str(value) != new[1:]:
                    raise ValueError(f"tightflow's tf.compat.v1.{path} supports only {old}{new}.")
            elif value is not None or new == next(iter(meanings)):
                if translated.setdefault(new, value) is not value:
                    raise ValueError(f"Cannot give both {new!r} and its other name to tf.compat.v1.{path}.")
        return function(**translated)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(old, kind, default=None) for old in meanings])
    vars(call)["__signature__"] = signature
    return call


# TensorFlow 1's name -> the path of what it is called now
_MOVED = {
    **{
        name: f"math.{name}"
        for name in (
            "ceil conj cumprod digamma erf erfc expm1 floordiv floormod imag invert_permutation is_finite "
            "is_inf is_nan "
            "lgamma log log1p log_sigmoid logical_xor mod real reciprocal rint rsqrt segment_max segment_mean "
            "segment_min segment_prod segment_sum squared_difference unsorted_segment_max unsorted_segment_sum "
            "confusion_matrix count_nonzero l2_normalize accumulate_n"
        ).split()
    },
    **{
        name: f"nn.{name}"
        for name in (
            "avg_pool max_pool conv1d conv2d conv3d conv2d_transpose convolution depthwise_conv2d in_top_k log_softmax "
            "softmax moments weighted_cross_entropy_with_logits"
        ).split()
    },
    **{name: f"linalg.{name}" for name in "cholesky global_norm qr svd trace".split()},
    **{f"matrix_{name}": f"linalg.{name}" for name in "band_part diag diag_part set_diag solve".split()},
    **{f"random_{name}": f"random.{name}" for name in "gamma normal poisson shuffle uniform".split()},
    **{
        name: f"io.{name}"
        for name in (
            "FixedLenFeature FixedLenSequenceFeature VarLenFeature decode_csv decode_raw read_file write_file"
        ).split()
    },
    **{
        name: f"queue.{name}"
        for name in "FIFOQueue PaddingFIFOQueue PriorityQueue RandomShuffleQueue".split()
    },
    "batch_to_space_nd": "batch_to_space",
    "check_numerics": "debugging.check_numerics",
    "diag": "linalg.tensor_diag",
    "diag_part": "linalg.tensor_diag_part",
    "div_no_nan": "math.divide_no_nan",
    "matrix_determinant": "linalg.det",
    "matrix_inverse": "linalg.inv",
    "matrix_transpose": "linalg.matrix_transpose",
    "multinomial": "random.categorical",
    "set_random_seed": "random.set_seed",
    "softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits",
    "sparse_concat": "sparse.concat",
    "sparse_tensor_dense_matmul": "sparse.sparse_dense_matmul",
    "sparse_tensor_to_dense": "sparse.to_dense",
    "string_to_number": "strings.to_number",
    "truncated_normal": "random.truncated_normal",
    "where_v2": "where",
}


def __getattr__(name: str) -> Any:
    if name not in _MOVED and name not in _PARAMETERS:
        raise AttributeError(name)
    path = _MOVED.get(name, name)
    return _adapted(path) if path in _PARAMETERS else functools.reduce(getattr, path.split("."), tf)
