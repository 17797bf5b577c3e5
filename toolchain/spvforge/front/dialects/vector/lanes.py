"""What the vector ops share: the places of lanes, and checks of shapes and masks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from spvforge.front.dialects.vector import loops
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import I1, SourceType, vector_type
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, I32

Lanes = list[Value]
Shape = tuple[int, ...]
POISON = -1  # as a position, or in a shuffle's mask


def counted(rule: Rule) -> Rule:
    """`rule`, which may rely on results whose types are supported and within the limits."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        for result in op.results:
            if result.type.kind != "memref":
                count = lowering.types.scalars(result.type)[1]
                lowering.b.count(1 if lowering.types.is_long(count) else count)
        lowered = rule.lower(lowering, op, args)
        return lowered if lowered is None or len(op.results) > 1 else in_its_form(lowering, op.results[0], lowered)

    return rule._replace(lower=lower)


def in_its_form(lowering: Lowering, result: SourceValue, lowered: Any) -> Any:
    """A list or a LongVector, as the length asks, whichever way the op has made it."""
    return lowering.types.vector(lowering.b, lowered) if result.type.kind == "vector" else lowered


def any_long(lowering: Lowering, op: Operation) -> bool:
    """Whether the op is to be a loop."""
    types = (value.type for value in (*op.operands, *op.results))
    return any(type.kind == "vector" and lowering.types.is_long(type.element_count) for type in types)


def vector(op: Operation, type: SourceType) -> SourceType:
    """`type`, which must be a vector."""
    if type.kind != "vector":
        raise op.error(f"needs a vector of fixed size, not {type}")
    return type


def shape_of(op: Operation, value: SourceValue) -> Shape:
    return vector(op, value.type).dimensions


def shaped(shape: Sequence[int], element: SourceType) -> SourceType:
    """A scalar if `shape` is empty."""
    return vector_type(shape, element) if shape else element


def as_lanes(value: Value | Lanes) -> Lanes:
    return [value] if isinstance(value, Value) else value


def as_result(op: Operation, lanes: Sequence[Value]) -> Value | Sequence[Value]:
    return lanes if op.results[0].type.kind == "vector" else lanes[0]


def strides_of(shape: Sequence[int]) -> list[int]:
    """The strides of the row-major order."""
    strides = [1] * len(shape)
    for i in range(len(shape) - 1, 0, -1):
        strides[i - 1] = strides[i] * shape[i]
    return strides


def places(shape: Iterable[int], strides: Iterable[int], start: int = 0) -> list[int]:
    """For each position in `shape`, in row-major order: `start` plus its coordinates times `strides`."""
    found = [start]
    for size, stride in zip(shape, strides):
        found = [place + i * stride for place in found for i in range(size)]
    return found


def rearranged(
    lowering: Lowering, op: Operation, lanes: Lanes, shape: Sequence[int], strides: Sequence[int], start: int = 0
) -> Sequence[Value]:
    """The lanes at those `places`."""
    if any_long(lowering, op):
        return loops.gathered(lowering.b, lanes, shape, strides, constant(I32, start))
    return [lanes[place] for place in places(shape, strides, start)]


def projected(shape: Sequence[int], picked: Sequence[int]) -> list[int]:
    """For each position in `shape`, its place in a vector that has only the dimensions `picked`, in that order."""
    strides = dict(zip(picked, strides_of([shape[i] for i in picked])))
    return places(shape, [strides.get(i, 0) for i in range(len(shape))])


def all_true(count: int) -> Lanes:
    return [constant(BOOL, 1)] * count


def mask_lanes(op: Operation, mask: SourceValue | None, shape: Sequence[int]) -> Lanes:
    """The lanes of a mask that must have `shape`. Without a mask, all are true."""
    if mask is None:
        return all_true(math.prod(shape))
    if shape or mask.type is not vector_type([1], I1):  # releases differ on the mask for rank 0
        op.require_types([mask], [vector_type(shape, I1)], "its mask")
    lanes: Lanes = mask.lowered
    return lanes
