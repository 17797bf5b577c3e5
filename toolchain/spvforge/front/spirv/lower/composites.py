"""The instructions that build, take apart, copy, choose and reinterpret values of any type."""

from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower import integers, memory
from spvforge.front.spirv.lower.meanings import Meaning, Scalars, alike, each, kind_of, mistyped, whole
from spvforge.front.spirv.lower.pointers import as_index, pick
from spvforge.front.spirv.lower.types import details, is_pointer, part_at, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import I1
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import undefined


def _of_result_type(lowering: Lowering, op: Operation, scalars: Scalars) -> Any:
    if [value.type for value in scalars] != ir_scalars(lowering.types, op.results[0].type):
        raise mistyped(op)
    lowering.b.count(len(scalars))
    return from_scalars(op.results[0].type, scalars)


def _lower_construct(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    found, given = details(op.results[0].type), types_of(op.operands)
    if found.form == "vector":  # which may also be built from shorter vectors
        fits = all(map(kind_of, given))
    else:
        fits = found.form in ("array", "matrix", "struct") and len(given) == found.length
        fits = fits and all(alike(type, found.part(i)) for i, type in enumerate(given))
    if not fits:
        raise mistyped(op)
    scalar_types(op.results[0].type)  # refuses a value that is too large, before it is built
    return _of_result_type(lowering, op, [value for part in args for value in scalars_of(part)])


def _lower_replicate(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    count = len(ir_scalars(lowering.types, op.results[0].type))
    each_time = len(ir_scalars(lowering.types, op.operands[0].type))
    return _of_result_type(lowering, op, scalars_of(args[0]) * (count // max(1, each_time)))


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    part, start = part_at(op.operands[0].type, op.integers("indices"))
    if is_pointer(part) or not alike(part, op.results[0].type):
        raise mistyped(op)
    return _of_result_type(lowering, op, scalars_of(args[0])[start : start + details(part).scalars])


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    part, start = part_at(op.operands[1].type, op.integers("indices"))
    if is_pointer(part) or not alike(part, op.operands[0].type) or not alike(op.operands[1].type, op.results[0].type):
        raise mistyped(op)
    new, old = map(scalars_of, args)
    return _of_result_type(lowering, op, old[:start] + new + old[start + len(new) :])


def _lower_shuffle(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if not all(map(kind_of, types_of([*op.operands, *op.results]))):
        raise mistyped(op)
    both = scalars_of(args[0]) + scalars_of(args[1])
    choices = dict(enumerate(both)) | dict.fromkeys((-1, 0xFFFFFFFF), undefined(both[0].type))
    components = op.integers("components")
    op.require(all(i in choices for i in components), f"has a component outside the {len(both)} of its operands")
    return _of_result_type(lowering, op, [choices[i] for i in components])


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if op.operands[0].type is op.results[0].type:
        return args[0]
    scalar_types(op.operands[0].type)  # refuses a pointer
    return _of_result_type(lowering, op, scalars_of(args[0]))


def _lower_select(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    condition, *choices = types_of(op.operands)
    type = op.results[0].type
    if condition is not I1:
        return _SELECT_EACH.lower(lowering, op, args)
    if not all(alike(choice, type) for choice in choices):
        raise mistyped(op)
    if args[0].op == "const":
        return args[1] if args[0].literal else args[2]
    pairs = zip(lowering.flatten([type], args[1:2]), lowering.flatten([type], args[2:]))
    return lowering.unflatten([type], [lowering.b.select(args[0], *pair) for pair in pairs])[0]


def _lower_bitcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b, source, result = lowering.b, op.operands[0].type, op.results[0].type
    if is_pointer(source) or is_pointer(result):
        return memory.cast_pointer(lowering, op, args)
    if not {kind_of(source), kind_of(result)} <= {"i", "f"}:
        raise mistyped(op)
    type = lowering.types.scalar(result.scalar)
    parts = [b.bits(value) for value in scalars_of(args[0])]
    if type.bits <= source.scalar.bits:
        parts = [part for value in parts for part in integers.split(b, value, ir.integer(type.bits))]
    elif len(parts) % (count := type.bits // source.scalar.bits):
        raise mistyped(op)
    else:
        parts = [integers.join(b, parts[i : i + count]) for i in range(0, len(parts), count)]
    return _of_result_type(lowering, op, [b.convert("bitcast", part, type) for part in parts])


def _insert_dynamic(b: Builder, values: Scalars, new: Scalars, index: Scalars) -> Scalars:
    return [b.select(b("eq", as_index(b, index[0]), i), new[0], value) for i, value in enumerate(values)]


_SELECT_EACH = each("a: B T T > T", Builder.select)

MEANINGS = {
    "CompositeConstruct": Meaning(_lower_construct),
    "EXT.CompositeConstructReplicate": Meaning(_lower_replicate, 1),
    "CompositeExtract": Meaning(_lower_extract, 1, attributes=("indices",)),
    "CompositeInsert": Meaning(_lower_insert, 2, attributes=("indices",)),
    "VectorShuffle": Meaning(_lower_shuffle, 2, attributes=("components",)),
    "VectorExtractDynamic": whole("a: T i > s", lambda b, values, index: [pick(b, values, as_index(b, index[0]))]),
    "VectorInsertDynamic": whole("a: T s i > T", _insert_dynamic),
    "CopyObject": Meaning(_lower_copy, 1),
    "CopyLogical": Meaning(_lower_copy, 1),
    "Select": Meaning(_lower_select, 3),
    "Bitcast": Meaning(_lower_bitcast, 1),
}
