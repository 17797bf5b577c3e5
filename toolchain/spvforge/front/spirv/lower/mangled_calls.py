"""The functions of OpenCL C that clang leaves as calls, under their mangled names, and makes no instruction of."""

import re
from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.conversions import to_float
from spvforge.front.spirv.lower.memory import place_of
from spvforge.front.spirv.lower.signatures import Kind, alike, is_integer_scalar, kind_of, mistyped
from spvforge.front.spirv.lower.types import is_pointer
from spvforge.front.spirv.lower.values import from_scalars, scalars_of
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.attributes import Scope, Update
from spvforge.ir.nodes import constant

# In the Itanium ABI's mangling, these letters are the unsigned integers.
_UNSIGNED = "hjmt"
_ATOMIC = re.compile(r"_Z\d+atom(?:ic)?_(inc|dec|min|max|xchg)P(?:U3AS\d)?V?([ijlmf])\2?")
_TO_HALF = re.compile(r"_Z\d+convert_half\d*(?:_(rt[ezpn]))?(?:Dv\d+_)?(Dh|[acdfhijlmst])")
_FENCE = re.compile(r"_Z\d+(?:(?:read_|write_)?mem_fence|(sub_group_barrier))j")


def lower_mangled(lowering: Lowering, op: Operation, name: str, args: list[Any]) -> list[Any] | None:
    """The results of the call `op`, or None if `name` is no such function."""
    if match := _ATOMIC.fullmatch(name):
        return _atomic(lowering, op, args, match[1], is_unsigned=match[2] in _UNSIGNED)
    if match := _TO_HALF.fullmatch(name):
        return _to_half(lowering, op, args, match[1] and match[1].upper(), is_unsigned=match[2] in _UNSIGNED)
    if (match := _FENCE.fullmatch(name)) and not op.results:  # whatever its flags, it orders all memory
        kind, scope = ("barrier", "Subgroup") if match[1] else ("fence", "Device")
        lowering.b.effect(kind, ir.VOID, attr=Scope(scope, workgroup_memory=True, buffers=True))
        return []
    return None


def _atomic(lowering: Lowering, op: Operation, args: list[Any], name: str, is_unsigned: bool) -> list[Any]:
    counts = name in ("inc", "dec")
    if len(op.results) != 1 or len(args) != (1 if counts else 2) or not is_pointer(op.operands[0].type):
        raise mistyped(op)
    type = op.results[0].type
    is_number = is_integer_scalar(type) or (name == "xchg" and type.kind == "float")
    if not is_number or not all(alike(type, given) for given in types_of(op.operands[1:])):
        raise mistyped(op)
    scalar = lowering.types.scalar(type)
    place = place_of(lowering, op, args[0], scalar, writes=True)
    if place.type.element is not scalar:
        raise mistyped(op)
    operand = constant(scalar, 1 if name == "inc" else -1) if counts else args[1]
    combiner = "add" if counts else "exchange" if name == "xchg" else ("u" if is_unsigned else "s") + name
    return [lowering.b.effect("atomic", scalar, (place, operand), Update(combiner))]


def _to_half(lowering: Lowering, op: Operation, args: list[Any], mode: str | None, is_unsigned: bool) -> list[Any]:
    if len(args) != 1 or len(op.results) != 1:
        raise mistyped(op)
    source, result = op.operands[0].type, op.results[0].type
    if kind_of(source) not in (Kind.INTEGER, Kind.FLOAT) or result.scalar.name != "f16" or source.shape != result.shape:
        raise mistyped(op)
    conversion = "fptrunc" if kind_of(source) is Kind.FLOAT else "uitofp" if is_unsigned else "sitofp"
    return [from_scalars(result, [to_float(conversion, mode, lowering.b, x, ir.F16) for x in scalars_of(args[0])])]
