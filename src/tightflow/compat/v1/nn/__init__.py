"""Neural network ops, with TensorFlow 1's parameters."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.ops.nn.normalization import fused_batch_norm as fused_batch_norm
    from tightflow._src.v1.legacy_ops import (
        dropout as dropout,
        embedding_lookup as embedding_lookup,
        softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
        xw_plus_b as xw_plus_b,
    )
    from tightflow._src.v1.rnn import (
        bidirectional_dynamic_rnn as bidirectional_dynamic_rnn,
        dynamic_rnn as dynamic_rnn,
        static_bidirectional_rnn as static_bidirectional_rnn,
        static_rnn as static_rnn,
    )
    from tightflow._src.v1.signatures import (
        avg_pool as avg_pool,
        conv1d as conv1d,
        conv2d as conv2d,
        conv2d_transpose as conv2d_transpose,
        conv3d as conv3d,
        convolution as convolution,
        depthwise_conv2d as depthwise_conv2d,
        in_top_k as in_top_k,
        l2_normalize as l2_normalize,
        log_softmax as log_softmax,
        max_pool as max_pool,
        moments as moments,
        softmax as softmax,
        softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
        weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
    )
    from tightflow.compat.v1.nn import rnn_cell as rnn_cell

    # isort: split
    from tightflow.nn import *  # noqa: F403
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
