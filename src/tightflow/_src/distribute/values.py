"""Values that differ from replica to replica."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import Any

from tightflow._src.core import nest
from tightflow._src.core.composite import CompositeTensor
from tightflow._src.core.type_spec import TypeSpec, type_spec_from_value


class ReduceOp(enum.Enum):
    """How the replicas' values are combined."""

    SUM = "SUM"
    MEAN = "MEAN"


def as_reduce_op(value: ReduceOp | str) -> ReduceOp:
    return ReduceOp(value.upper() if isinstance(value, str) else value)


class PerReplica(CompositeTensor):
    """One value for each replica of this process. Pass it to `strategy.run`, `reduce` or `gather`."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = tuple(values)

    @property
    def _type_spec(self) -> PerReplicaSpec:
        return PerReplicaSpec(*map(type_spec_from_value, self.values))

    def __repr__(self) -> str:
        rows = ",\n".join(f"  {index}: {value!r}" for index, value in enumerate(self.values))
        return f"PerReplica:{{\n{rows}\n}}"


DistributedValues = PerReplica


class PerReplicaSpec(TypeSpec):
    """The type of a PerReplica value."""

    def __init__(self, *value_specs: Any) -> None:
        self._value_specs = value_specs

    @property
    def value_type(self) -> Any:
        return PerReplica

    @property
    def _component_specs(self) -> Any:
        return self._value_specs

    def _serialize(self) -> tuple[Any, ...]:
        return self._value_specs

    def _to_components(self, value: PerReplica) -> Any:
        return value.values

    def _from_components(self, components: Any) -> PerReplica:
        return PerReplica(components)


def select(structure: Any, index: int) -> Any:
    """`structure` as one replica sees it. A part with no PerReplica in it is passed on, not copied."""
    if isinstance(structure, PerReplica):
        return structure.values[index]
    if not nest.is_nested(structure) or not any(type(x) is PerReplica for x in nest.flatten(structure)):
        return structure
    kind = nest._kind(structure)
    return nest._rebuild(structure, kind, [select(child, index) for child in nest._children(structure, kind)])


def regroup(results: Sequence[Any], always: bool = False) -> Any:
    """The replicas' structures as one, with a PerReplica wherever they differ or, with `always`, are not None."""

    def join(first: Any, *others: Any) -> Any:
        same = all(other is first for other in others) and (first is None or not always)
        return first if same else PerReplica((first, *others))

    return results[0] if len(results) == 1 else nest.map_structure(join, *results)
