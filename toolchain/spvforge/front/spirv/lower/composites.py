"""The instructions that build, take apart, copy, choose and reinterpret values of any type."""

from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower import address_numbers, integers, memory
from spvforge.front.spirv.lower.pointers import as_index, pick
from spvforge.front.spirv.lower.rules import InstructionRule, Scalars, componentwise, on_vectors
from spvforge.front.spirv.lower.signatures import (
    Kind,
    Signature,
    alike,
    as_many_bools,
    its_scalar,
    kind_of,
    mistyped,
    one_int,
    same,
)
from spvforge.front.spirv.lower.types import details, is_pointer, part_at, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of, stored_scalars, stored_type
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import I1
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import undefined

_UNDEFINED_COMPONENT = (-1, 0xFFFFFFFF)  # of a shuffle, as the text and the binary have it


def _of_result_type(lowering: Lowering, op: Operation, scalars: Scalars) -> Any:
    """The op's lowered result, from `scalars`, which are refused unless they fit its type."""
    type = op.results[0].type
    wanted = [stored_type(lowering.types, type)] if is_pointer(type) else ir_scalars(lowering.types, type)
    if [value.type for value in scalars] != wanted:
        raise mistyped(op)
    lowering.b.count(len(scalars))
    return from_scalars(op.results[0].type, scalars)


def _lower_construct(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    found = details(op.results[0].type)
    given = types_of(op.operands)
    if found.form == "vector":  # which may also be built from shorter vectors
        fits = all(map(kind_of, given))
    else:
        fits = found.form in ("array", "matrix", "struct") and len(given) == found.length
        fits = fits and all(alike(type, found.part(i)) for i, type in enumerate(given))
    if not fits:
        raise mistyped(op)
    scalar_types(op.results[0].type)  # refuses a value that is too large, before it is built
    parts = [stored_scalars(lowering.b, type, part) for type, part in zip(given, args)]
    return _of_result_type(lowering, op, [value for part in parts for value in part])


def _lower_replicate(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    count = len(ir_scalars(lowering.types, op.results[0].type))
    per_copy = len(ir_scalars(lowering.types, op.operands[0].type))
    return _of_result_type(lowering, op, scalars_of(args[0]) * (count // max(1, per_copy)))


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    part, start = part_at(op.operands[0].type, op.integers("indices"))
    if not alike(part, op.results[0].type):
        raise mistyped(op)
    return _of_result_type(lowering, op, scalars_of(args[0])[start : start + details(part).scalars])


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    part, start = part_at(op.operands[1].type, op.integers("indices"))
    if not alike(part, op.operands[0].type) or not alike(op.operands[1].type, op.results[0].type):
        raise mistyped(op)
    new, old = stored_scalars(lowering.b, part, args[0]), scalars_of(args[1])
    return _of_result_type(lowering, op, old[:start] + new + old[start + len(new) :])


def _lower_shuffle(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if not all(map(kind_of, types_of([*op.operands, *op.results]))):
        raise mistyped(op)
    both = scalars_of(args[0]) + scalars_of(args[1])
    by_number = dict(enumerate(both)) | dict.fromkeys(_UNDEFINED_COMPONENT, undefined(both[0].type))
    components = op.integers("components")
    op.require(all(i in by_number for i in components), f"has a component outside the {len(both)} of its operands")
    return _of_result_type(lowering, op, [by_number[i] for i in components])


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if op.operands[0].type is op.results[0].type:
        return args[0]
    scalar_types(op.operands[0].type)  # refuses a pointer
    return _of_result_type(lowering, op, scalars_of(args[0]))


def _lower_select(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if op.operands[0].type is not I1:
        return _SELECT_EACH.lower(lowering, op, args)
    type = op.results[0].type
    if not all(alike(operand.type, type) for operand in op.operands[1:]):
        raise mistyped(op)
    condition, if_true, if_false = args
    if condition.op == "const":
        return if_true if condition.literal else if_false
    return lowering.select(condition, type, if_true, if_false)


def _lower_bitcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b = lowering.b
    source = op.operands[0].type
    result = op.results[0].type
    if is_pointer(source) and is_pointer(result):
        return memory.cast_pointer(lowering, op, args)
    if is_pointer(source) or is_pointer(result):
        return (address_numbers.to_number if is_pointer(source) else address_numbers.to_pointer)(lowering, op, args)
    if not {kind_of(source), kind_of(result)} <= {Kind.INTEGER, Kind.FLOAT}:
        raise mistyped(op)
    type = lowering.types.scalar(result.scalar)
    parts = [b.bits(value) for value in scalars_of(args[0])]
    if type.bits <= source.scalar.bits:
        parts = [part for value in parts for part in integers.split(b, value, ir.integer(type.bits))]
    else:
        count = type.bits // source.scalar.bits
        if len(parts) % count:
            raise mistyped(op)
        parts = [integers.join(b, parts[i : i + count]) for i in range(0, len(parts), count)]
    return _of_result_type(lowering, op, [b.convert("bitcast", part, type) for part in parts])


def _insert_dynamic(b: Builder, values: Scalars, new: Scalars, index: Scalars) -> Scalars:
    return [b.select(b("eq", as_index(b, index[0]), i), new[0], value) for i, value in enumerate(values)]


_SELECT_EACH = componentwise(Signature(None, [as_many_bools, same, same], same), Builder.select)

RULES = {
    "CompositeConstruct": InstructionRule(_lower_construct),
    "EXT.CompositeConstructReplicate": InstructionRule(_lower_replicate, 1),
    "CompositeExtract": InstructionRule(_lower_extract, 1, attributes=("indices",)),
    "CompositeInsert": InstructionRule(_lower_insert, 2, attributes=("indices",)),
    "VectorShuffle": InstructionRule(_lower_shuffle, 2, attributes=("components",)),
    "VectorExtractDynamic": on_vectors(
        Signature(None, [same, one_int], its_scalar), lambda b, values, index: [pick(b, values, as_index(b, index[0]))]
    ),
    "VectorInsertDynamic": on_vectors(Signature(None, [same, its_scalar, one_int], same), _insert_dynamic),
    "CopyObject": InstructionRule(_lower_copy, 1),
    "CopyLogical": InstructionRule(_lower_copy, 1),
    "Select": InstructionRule(_lower_select, 3),
    "Bitcast": InstructionRule(_lower_bitcast, 1),
}
