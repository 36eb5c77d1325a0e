"""Gradients of samples by their distribution's parameters, with the underlying noise held fixed."""

import math
from typing import Any

from tightflow._src.autodiff.broadcasting import unbroadcast
from tightflow._src.autodiff.registry import not_differentiable, rule
from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import Tensor
from tightflow._src.native._eager import Record
from tightflow._src.primitives.creation import ones_like

not_differentiable(
    *"""RandomUniform RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal RandomShuffle
    RandomPoisson RandomPoissonV2 SobolSample StatelessRandomUniform StatelessRandomUniformV2
    StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormal StatelessTruncatedNormalV2
    StatelessRandomBinomial StatelessRandomPoisson StatelessShuffle""".split()
)


@rule("RandomGamma", "StatelessRandomGammaV2", "StatelessRandomGammaV3")
def _gamma(op: Record, grad: Tensor) -> Any:
    *fixed, alpha = op.inputs
    return [None] * len(fixed) + [unbroadcast(grad * raw.RandomGammaGrad(alpha, op.outputs[0]), alpha)]


@rule("StatelessParameterizedTruncatedNormal")
def _truncated_normal(op: Record, grad: Tensor) -> Any:
    _, _, mean, stddev, least, greatest = op.inputs
    z, low, high = ((x - mean) / stddev for x in (op.outputs[0], least, greatest))
    # The sample keeps its quantile between the bounds. Erfc is accurate only in the tail that it falls to.
    side = raw.SelectV2(z > 0, ones_like(z), -1) * math.sqrt(0.5)
    at_z, at_low, at_high = (raw.Erfc(x * side) for x in (z, low, high))
    quantile = raw.DivNoNan(at_z - at_low, at_high - at_low)
    by_low = raw.MulNoNan(raw.Exp((z * z - low * low) / 2), 1 - quantile)
    by_high = raw.MulNoNan(raw.Exp((z * z - high * high) / 2), quantile)
    by_stddev = z - raw.MulNoNan(low, by_low) - raw.MulNoNan(high, by_high)
    slopes = (1 - by_low - by_high, by_stddev, by_low, by_high)
    return None, None, *(unbroadcast(grad * slope, x) for slope, x in zip(slopes, op.inputs[2:]))
