"""The instructions that take pointers as numbers: conversions, comparisons and differences."""

from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import addresses, integers, layouts
from spvforge.front.spirv.lower.pointers import Address
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import is_integer_scalar, mistyped
from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import I1
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value, constant


def _require_address(lowering: Lowering, op: Operation, pointer: SourceValue) -> None:
    if not is_pointer(pointer.type):
        raise mistyped(op)
    is_address = addresses.is_address(lowering.types, pointer.type)
    op.require(is_address, "takes a pointer as a number, which only those of OpenCL are")


def _number(lowering: Lowering, op: Operation, position: int, args: list[Any]) -> Value:
    _require_address(lowering, op, op.operands[position])
    return addresses.number(lowering.b, addresses.of_pointer(lowering.b, args[position]))


def _check_conversion(lowering: Lowering, op: Operation, number: SourceValue) -> None:
    op.require(lowering.types.address_bits != 32, "needs addresses of 64 bits; compile for spirv64")
    if not is_integer_scalar(number.type):
        raise mistyped(op)


def to_number(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    _check_conversion(lowering, op, op.results[0])
    return lowering.b.resize(_number(lowering, op, 0, args), lowering.types.scalar(op.results[0].type))


def to_pointer(lowering: Lowering, op: Operation, args: list[Any]) -> Address:
    _require_address(lowering, op, op.results[0])
    _check_conversion(lowering, op, op.operands[0])
    is_whole = args[0].type is ir.I64 or args[0].op == "const"
    op.require(is_whole, "needs all 64 bits of an address")
    return Address(lowering.b.resize(args[0], ir.I64), addresses.ZERO, addresses.space_of(op.results[0].type))


def _comparison(relation: str) -> InstructionRule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
        op.require_types(op.results, [I1], "its result")
        return lowering.b(relation, _number(lowering, op, 0, args), _number(lowering, op, 1, args))

    return InstructionRule(lower, 2)


def _lower_difference(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b = lowering.b
    distance = b("sub", _number(lowering, op, 0, args), _number(lowering, op, 1, args))
    if not is_integer_scalar(op.results[0].type):
        raise mistyped(op)
    size = constant(ir.I64, layouts.c_size(details(op.operands[0].type).element))
    return b.resize(integers.divide(b, distance, size), lowering.types.scalar(op.results[0].type))


RULES = {
    "ConvertPtrToU": InstructionRule(to_number, 1),
    "ConvertUToPtr": InstructionRule(to_pointer, 1),
    "PtrEqual": _comparison("eq"),
    "PtrNotEqual": _comparison("ne"),
    "PtrDiff": InstructionRule(_lower_difference, 2),
}
