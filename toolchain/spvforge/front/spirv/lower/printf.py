"""OpenCL's printf and Vulkan's debug printf. Each is lowered like a `gpu.printf` of scalars."""

import re
from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.gpu.printf import print_scalars
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import addresses
from spvforge.front.spirv.lower.pointers import Address
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import (
    is_integer_scalar,
    kind_of,
    mistyped,
)
from spvforge.front.spirv.lower.types import is_pointer
from spvforge.front.spirv.lower.values import scalars_of
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import CONSTANT, I8

_VECTOR_CONVERSION = re.compile(r"%%|%(?P<options>[-+ #0-9.]*)v(?P<length>\d\d?)(?:hl|hh|h|l|)(?P<letter>.)")


def _without_vectors(text: str, separator: str) -> str:
    """A format in which `%v2f` has become two `%f`."""

    def repeated(match: re.Match[str]) -> str:
        options, length, letter = match.groups()
        return separator.join([f"%{options}{letter}"] * int(length)) if length else "%%"

    return _VECTOR_CONVERSION.sub(repeated, text)


def _print(lowering: Lowering, op: Operation, text: str, printed: Sequence[SourceValue]) -> None:
    op.require(all(kind_of(value.type) for value in printed), "prints only numbers and vectors of them")
    scalars = [(value.type.scalar, scalar) for value in printed for scalar in scalars_of(value.lowered)]
    print_scalars(lowering.b, op, text, scalars)


def _constant_string(address: Address) -> str | None:
    """The characters from `address` to the end of their array, if they are known when compiling."""
    root = address.base.args[0] if address.base.op == "address" else address.base
    if root.op != "global" or not root.args or root.type.space != CONSTANT:
        return None
    characters = root.args[0].args
    if not characters or characters[0].type is not I8:
        return None
    if any(value.op != "const" for value in (*characters, address.offset)):
        return None
    start = address.offset.literal
    return bytes(character.literal for character in characters[start:]).decode("utf-8", "surrogateescape")


def _lower_opencl(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    result = op.results[0].type
    if not args or not is_pointer(op.operands[0].type) or not is_integer_scalar(result):
        raise mistyped(op)
    text = _constant_string(addresses.of_pointer(lowering.b, args[0]))
    if text is None:
        raise op.error("needs a constant string as its format")
    _print(lowering, op, _without_vectors(text, separator=","), op.operands[1:])
    return constant(lowering.types.scalar(result), 0)


def _lower_debug(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    _print(lowering, op, _without_vectors(op.attribute("format", str), separator=", "), op.operands)


RULES = {"CL.printf": InstructionRule(_lower_opencl), "DebugPrintf": InstructionRule(_lower_debug, results=0)}
