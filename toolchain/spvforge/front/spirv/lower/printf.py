"""OpenCL's printf and Vulkan's debug printf. Each becomes a `gpu.printf` of scalars."""

import re
from typing import Any

from spvforge.front.dialects.gpu import printf
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower.meanings import Meaning, kind_of, mistyped
from spvforge.front.spirv.lower.pointers import into_memory
from spvforge.front.spirv.lower.types import is_pointer
from spvforge.front.spirv.lower.values import scalars_of
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import I8

_VECTOR = r"%%|%([-+ #0-9.]*)v(\d\d?)(?:hl|hh|h|l|)(.)"


def _without_vectors(text: str, separator: str) -> str:
    """A format in which `%v2f` has become two `%f`."""

    def repeated(match: re.Match[str]) -> str:
        options, length, letter = match.groups()
        return separator.join([f"%{options}{letter}"] * int(length)) if length else "%%"

    return re.sub(_VECTOR, repeated, text)


def _print(lowering: Lowering, op: Operation, text: str, separator: str, first: int, args: list[Any]) -> None:
    if not all(kind_of(operand.type) for operand in op.operands[first:]):
        raise op.error("prints only numbers and vectors of them")
    plain = Operation(op.name, printf.RULES["printf"], op.at)
    scalars = []
    for source, value in zip(op.operands[first:], args[first:]):
        for scalar in scalars_of(value):
            plain.operands.append(SourceValue(source.type.scalar, source.at))
            scalars.append(scalar)
    plain.attrs["format"] = _without_vectors(text, separator)
    plain.rule.lower(lowering, plain, scalars)


def _lower_opencl(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    result = op.results[0].type
    if not args or not is_pointer(op.operands[0].type) or kind_of(result) != "i" or result.shape:
        raise mistyped(op)
    root, path = into_memory(args[0])[:2]
    characters = root.args[0].args if root.op == "global" and root.args and root.type.space == "Constant" else ()
    known = characters and all(value.op == "const" for value in (*characters, *path)) and characters[0].type is I8
    op.require(known, "needs a constant string as its format")
    text = bytes(value.literal for value in characters[path[0].literal if path else 0 :])
    _print(lowering, op, text.decode("utf-8", "surrogateescape"), ",", 1, args)
    return constant(lowering.types.scalar(result), 0)


def _lower_debug(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    _print(lowering, op, op.attribute("format", str), ", ", 0, args)


MEANINGS = {"CL.printf": Meaning(_lower_opencl), "DebugPrintf": Meaning(_lower_debug, results=0)}
