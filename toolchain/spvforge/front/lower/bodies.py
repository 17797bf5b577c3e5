"""Lowers the scalar code of an op on tensors: a region of its own, or another op's rule."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering, Types
from spvforge.front.syntax.tree import Operation, Region, SourceValue

RegionBody = Callable[[Sequence[Any]], list[Any]]


def region_body(lowering: Lowering, op: Operation, inputs: Types, end: str, outputs: Types) -> RegionBody:
    """`body_of` the op's only region."""
    op.require(len(op.regions) == 1, "needs one region")
    return body_of(lowering, op, op.regions[0], inputs, end, outputs)


def body_of(lowering: Lowering, op: Operation, region: Region, inputs: Types, end: str, outputs: Types) -> RegionBody:
    """A function that lowers a region of the op for the given arguments, as often as it is called.

    Inside a kernel a tensor is computed where it is read. By then the function that holds the region may have been
    inlined again, so the body keeps what the region's names stand for. Memory may have changed, so it can use none.
    """
    scope = lowering.scope
    is_deferred = op.results and not lowering.on_host
    captured = {value: value.lowered for value in values_in(region)} if is_deferred else {}
    uses_memory = any(value.type.kind == "memref" for value in captured)
    op.require(not uses_memory, "makes a tensor inside a kernel, so its region cannot use a memref")

    def body(arguments: Sequence[Any]) -> list[Any]:
        outer = (lowering.scope, lowering.b.at)
        lowering.scope, displaced = scope, rebind(captured)
        results = lowering.region(op, region, inputs, arguments, end, outputs)
        rebind(displaced)
        lowering.scope, lowering.b.at = outer
        return results

    return body


def values_in(region: Region) -> Iterator[SourceValue]:
    """Each operand of its ops, at any depth."""
    for op in (op for block in region for op in block.ops):
        yield from op.operands
        for inner in op.regions:
            yield from values_in(inner)


def rebind(values: dict[SourceValue, Any]) -> dict[SourceValue, Any]:
    """Gives source values other lowered forms, and returns those that they had."""
    before = {value: value.lowered for value in values}
    for value, lowered in values.items():
        value.lowered = lowered
    return before


def apply_rule(lowering: Lowering, op: Operation, inputs: Types, arguments: Sequence[Any], outputs: Types) -> list[Any]:
    """The results of an op that has the name, rule and attributes of `op`, but other types."""
    scalar = Operation(op.name, op.rule, op.at)
    scalar.attrs = op.attrs
    scalar.operands = [SourceValue(type, op.at) for type in inputs]
    scalar.results = [SourceValue(type, op.at) for type in outputs]
    results = op.rule.lower(lowering, scalar, list(arguments))
    return [results] if len(outputs) == 1 else list(results)
