"""Sampling classes for sampled losses.

Each sampler gives the candidates, and the expected counts of the true classes and of the candidates.
"""

from collections.abc import Sequence
from typing import Any

from tightflow._src.core.dispatch import raw
from tightflow._src.core.tensor import TensorLike
from tightflow._src.native import errors
from tightflow._src.native._eager import Op
from tightflow._src.ops.random.seeds import get_seeds


def _sample(
    op: Op,
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None,
    **attrs: Any,
) -> Any:
    if unique and num_sampled > attrs.get("range_max", num_sampled):
        raise errors.InvalidArgumentError(
            None, None, f"There are not {num_sampled} distinct classes below `range_max`."
        )
    first, second = get_seeds(seed)
    return op(
        true_classes,
        num_true=num_true,
        num_sampled=num_sampled,
        unique=unique,
        seed=first,
        seed2=second,
        **attrs,
    )


def all_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Takes every class below `num_sampled`."""
    return _sample(raw.AllCandidateSampler, true_classes, num_true, num_sampled, unique, seed, name=name)


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Draws classes in proportion to their weights, from `unigrams` or `vocab_file`, to the power `distortion`."""
    if not 0 <= shard < num_shards:
        raise ValueError(f"`shard` must be in [0, {num_shards}), not {shard}.")
    return _sample(
        raw.FixedUnigramCandidateSampler,
        true_classes,
        num_true,
        num_sampled,
        unique,
        seed,
        range_max=range_max,
        vocab_file=vocab_file,
        distortion=distortion,
        num_reserved_ids=num_reserved_ids,
        num_shards=num_shards,
        shard=shard,
        unigrams=list(unigrams),
        name=name,
    )


def compute_accidental_hits(
    true_classes: TensorLike,
    sampled_candidates: TensorLike,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """The rows and positions at which a candidate is a true class, and a weight that masks each one's logit."""
    get_seeds(seed)  # Nothing is drawn, but the seeds of later ops depend on this one being taken.
    return raw.ComputeAccidentalHits(true_classes, sampled_candidates, num_true=num_true, name=name)


def uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Draws classes evenly from [0, range_max)."""
    op = raw.UniformCandidateSampler
    return _sample(op, true_classes, num_true, num_sampled, unique, seed, range_max=range_max, name=name)


def log_uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Draws classes from a Zipf-like distribution, for a vocabulary sorted by falling frequency."""
    op = raw.LogUniformCandidateSampler
    return _sample(op, true_classes, num_true, num_sampled, unique, seed, range_max=range_max, name=name)


def learned_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Draws classes in proportion to how often they have been true so far."""
    op = raw.LearnedUnigramCandidateSampler
    return _sample(op, true_classes, num_true, num_sampled, unique, seed, range_max=range_max, name=name)
