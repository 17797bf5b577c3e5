"""`gpu.printf`. Its format is checked against its values, because on the CPU the C library's printf runs it."""

import re
from collections.abc import Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Text
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

_CONVERSION = re.compile(r"(?s)%(?P<options>[-+ #0]*\d{0,4}(?:\.\d{0,4})?)(?P<length>hh|h|ll|l|z|j|t|)(?P<letter>.?)")
_INTEGER_LETTERS = set("diouxXc")
_FLOAT_LETTERS = set("fFeEgGaA")
_NARROW = {"h": ir.I16, "hh": ir.I8}


def _parse(p: Parser, op: Operation) -> forms.Types:
    op.attrs["format"] = p.string()
    p.attribute_dictionary(op.attrs)
    # Up to LLVM 19 no comma comes before the values, so they must be told from the next op's results.
    start = p.at
    has_comma = p.accept(",")
    uses = p.uses()
    if uses and (has_comma or (p.peek() == ":" and not p.peek(1).isdigit())):
        p.expect(":")
        op.operands = p.resolve_all(uses, p.separated(p.type))
    else:
        p.at = start
    return ()


def _printed_integer(b: Builder, value: Value, length: str, letter: str) -> Value:
    """`value` cut to the width that the conversion asks for, and then extended to 32 or 64 bits."""
    narrow = _NARROW.get(length)
    if letter == "c" or (narrow and value.type.bits > narrow.bits):
        value = b.resize(value, narrow or ir.I8)
    is_signed = letter in "di" and value.type is not ir.BOOL
    return b.resize(value, ir.I64 if value.type.bits > 32 else ir.I32, is_signed)


def print_scalars(b: Builder, op: Operation, format: str, scalars: Sequence[tuple[SourceType, Value]]) -> None:
    """Builds a `printf`. Each conversion gets the length that its value has, whichever it states."""
    values: list[Value] = []

    def conversion(match: re.Match[str]) -> str:
        whole = match[0]
        options, length, letter = match.groups()
        if whole == "%%":
            return whole
        is_known = letter in _INTEGER_LETTERS or letter in _FLOAT_LETTERS
        op.require(is_known, f"cannot print '{whole}'; it prints integers and floats")
        op.require(len(values) < len(scalars), f"has no value for '{whole}'")
        type, value = scalars[len(values)]
        kinds = ("int", "index") if letter in _INTEGER_LETTERS else ("float",)
        op.require(type.kind in kinds, f"cannot print {type} with '{whole}'")
        if type.kind == "float":
            values.append(b.convert("fpext", value, ir.F32) if value.type.bits < 32 else value)
            return f"%{options}{letter}"
        values.append(_printed_integer(b, value, length, letter))
        return f"%{options}l{letter}" if values[-1].type is ir.I64 else f"%{options}{letter}"

    text = _CONVERSION.sub(conversion, format.partition("\0")[0])
    b.effect("printf", ir.VOID, tuple(values), Text(text.encode("utf-8", "surrogateescape")))


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    scalars = [(operand.type, value) for operand, value in zip(op.operands, args)]
    print_scalars(lowering.b, op, op.attribute("format", str), scalars)


RULES = {"printf": Rule(_parse, _lower, results=0).reading("format")}
