"""The type rules of the ops that only programs have."""

from collections.abc import Sequence

from spvforge.ir import types
from spvforge.ir.attributes import Rank
from spvforge.ir.nodes import Block, Nest, Value
from spvforge.ir.type_rules import TypeRule, types_of
from spvforge.ir.types import BOOL, I32, I64, VOID, Type

GEOMETRY = (*[I32] * 6, I64)  # a launch's grid, its workgroup size, and a guess at the instructions that it runs


def is_buffer(type: Type) -> bool:
    return type.space in (types.BUFFER, types.GENERIC) and type.element.kind == "array"


def _are_indices(values: Sequence[Value]) -> bool:
    return all(value.type in (I32, I64) and value.type is values[0].type for value in values)


def _only_block(value: Value) -> tuple[Block, list[Value]] | None:
    """A nest's block and its results, if it has just one block and that takes what the nest takes."""
    if isinstance(value, Nest) and len(value.blocks) == 1 and types_of(value.blocks[0].params) == types_of(value.args):
        return value.blocks[0], value.results
    return None


def generate(value: Value) -> bool:
    if not (found := _only_block(value)):
        return False
    block, results = found
    made = [types.tensor(scalar.type, len(value.args)) for scalar in block.exit.args if scalar.type.bits]
    return _are_indices(value.args) and types_of(results) == made


def fold(value: Value) -> bool:
    if not (found := _only_block(value)):
        return False
    (block, results), rank = found, value.attribute(Rank).dimensions
    extents, totals = value.args[:rank], value.args[rank:]
    return _are_indices(extents) and types_of(totals) == types_of(block.exit.args) == types_of(results)


def parallel(value: Value) -> bool:
    found = _only_block(value)
    return found is not None and _are_indices(value.args) and not found[1]


def update(value: Value) -> bool:
    if not isinstance(value, Nest) or len(value.blocks) != 1:
        return False
    buffers = types_of(value.results)
    fits = all(map(is_buffer, buffers)) and types_of(value.blocks[0].params) == buffers
    return fits and types_of(value.args) == buffers + [I64] * len(buffers)


def element(value: Value) -> bool:
    indices = value.args[1:]
    return bool(value.args) and value.args[0].type is types.tensor(value.type, len(indices)) and _are_indices(indices)


def stored(value: Value) -> bool:
    fits = value.type.kind == "tensor" and len(value.args) == 1 + value.type.count
    return fits and value.args[0].type is types.buffer(value.type.element) and _are_indices(value.args[1:])


def buffer_of(value: Value) -> bool:
    return (
        len(value.args) == 1
        and value.args[0].type.kind == "tensor"
        and value.type is types.buffer(value.args[0].type.element)
    )


def makes_buffer(*operands: Type) -> TypeRule:
    return lambda value: is_buffer(value.type) and types_of(value.args) == list(operands)


def alias(value: Value) -> bool:
    return is_buffer(value.type) and len(value.args) == 1 and is_buffer(value.args[0].type)


def identity(value: Value) -> bool:
    return value.type is I64 and len(value.args) == 1 and is_buffer(value.args[0].type)


def distance(value: Value) -> bool:
    return value.type is I64 and len(value.args) == 2 and all(is_buffer(arg.type) for arg in value.args)


def copied(value: Value) -> bool:
    return is_buffer(value.type) and types_of(value.args) == [value.type, I64]


def argument(value: Value) -> bool:
    return not value.args and (is_buffer(value.type) or value.type.space == types.HOST)


def deliver(value: Value) -> bool:
    return value.type is VOID and types_of(value.args[1:]) == [I64] and is_buffer(value.args[0].type)


def copy(value: Value) -> bool:
    return (
        value.type is VOID and types_of(value.args[2:]) == [I64] and all(is_buffer(arg.type) for arg in value.args[:2])
    )


def launch(value: Value) -> bool:
    is_plain = isinstance(value, Nest) and len(value.blocks) == 1 and not value.blocks[0].params and not value.results
    return is_plain and tuple(types_of(value.args)) == GEOMETRY


def dispatch(value: Value) -> bool:
    passed = types_of(value.args[len(GEOMETRY) :])
    fits = all(is_buffer(type) or type.bits >= 32 for type in passed)
    return fits and value.type is VOID and tuple(types_of(value.args[: len(GEOMETRY)])) == GEOMETRY


def once(value: Value) -> bool:
    found = _only_block(value)
    return found is not None and not value.args and types_of(found[0].exit.args) == types_of(found[1])


def mapped(value: Value) -> bool:
    return types_of(value.args[1:]) == [BOOL] and is_buffer(value.args[0].type) and value.type.space == types.HOST
