"""What the instructions of a body use, need and affect."""

from collections.abc import Iterable

from spvforge.ir.attributes import FastMath
from spvforge.ir.nodes import Attr, Block, Nest, Value, captured, instructions_in, results_of
from spvforge.ir.ops import EFFECTS, PURE


def inputs_of(instruction: Value) -> list[Value]:
    return [*instruction.args, *captured(instruction)] if isinstance(instruction, Nest) else list(instruction.args)


def with_nested(value: Value) -> list[Value]:
    """The instruction, and all that are nested in it."""
    blocks = value.blocks if isinstance(value, Nest) else ()
    return [value, *(nested for block in blocks for nested in instructions_in(block))]


def has_effects(code: Iterable[Value]) -> bool:
    return any(nested.op in EFFECTS for value in code for nested in with_nested(value))


def is_computed_in(block: Block, values: Iterable[Value]) -> bool:
    """Whether any of the values is a parameter or a result of the block itself."""
    return not {*block.params, *(result for each in block.body for result in results_of(each))}.isdisjoint(values)


def dependents(instructions: Iterable[Value], sources: Iterable[Value]) -> set[Value]:
    """The sources, and the instructions and results that depend on them."""
    found = set(sources)
    for instruction in instructions:
        if not found.isdisjoint(inputs_of(instruction)):
            found.update((instruction, *results_of(instruction)))
    return found


def needed(instructions: list[Value], wanted: Iterable[Value]) -> list[Value]:
    """Those of the instructions that it takes to compute `wanted`, in order."""
    live, kept = set(wanted), []
    for instruction in reversed(instructions):
        if instruction in live or not live.isdisjoint(results_of(instruction)):
            kept.append(instruction)
            live.update(inputs_of(instruction))
    return kept[::-1]


def is_same(one: Value, other: Value, equal: dict[Value, Value]) -> bool:
    """Whether two expressions have the same ops on the same leaves. `equal` has, and gains, pairs that do."""
    if one is other or equal.get(one) is other:
        return True
    is_alike = one.op == other.op and one.op in PURE and one.type is other.type and _plain(one) == _plain(other)
    if not is_alike or len(one.args) != len(other.args):
        return False
    if not all(is_same(*pair, equal) for pair in zip(one.args, other.args)):
        return False
    equal[one] = other
    return True


def _plain(value: Value) -> Attr:
    """Its attribute, unless that only allows liberties."""
    return None if isinstance(value.attr, FastMath) else value.attr
