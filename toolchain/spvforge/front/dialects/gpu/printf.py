"""`gpu.printf`. Its format is checked against its values, because on the CPU the C library's printf runs it."""

import re
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.ir import types as ir
from spvforge.ir.attributes import Text
from spvforge.ir.nodes import Value

_CONVERSION = r"(?s)%([-+ #0]*\d{0,4}(?:\.\d{0,4})?)(hh|h|ll|l|z|j|t|)(.?)"
_NARROW = {"h": ir.I16, "hh": ir.I8}


def _parse(p: Parser, op: Operation) -> forms.Types:
    op.attrs["format"] = p.string()
    p.attribute_dictionary(op.attrs)
    # Up to LLVM 19 no comma comes before the values, so they must be told from the next op's results.
    start, has_comma = p.at, p.accept(",")
    uses = p.uses()
    if uses and (has_comma or (p.peek() == ":" and not p.peek(1).isdigit())):
        p.expect(":")
        op.operands = p.resolve_all(uses, p.separated(p.type))
    else:
        p.at = start
    return ()


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    values: list[Value] = []

    def conversion(match: re.Match[str]) -> str:
        whole, options, length, letter = match[0], *match.groups()
        if whole == "%%":
            return whole
        op.require(letter and letter in "diouxXcfFeEgGaA", f"cannot print '{whole}'; it prints integers and floats")
        op.require(len(values) < len(args), f"has no value for '{whole}'")
        source, value = op.operands[len(values)], args[len(values)]
        kinds = ("int", "index") if letter in "diouxXc" else ("float",)
        op.require(source.type.kind in kinds, f"cannot print {source.type} with '{whole}'")
        if source.type.kind == "float":
            values.append(b.convert("fpext", value, ir.F32) if value.type.bits < 32 else value)
            return f"%{options}{letter}"
        narrow = _NARROW.get(length)
        if letter == "c" or (narrow and value.type.bits > narrow.bits):
            value = b.resize(value, narrow or ir.I8)
        wide = value.type.bits > 32
        values.append(b.resize(value, ir.I64 if wide else ir.I32, letter in "di" and value.type is not ir.BOOL))
        return f"%{options}{'l' * wide}{letter}"

    text = re.sub(_CONVERSION, conversion, op.attribute("format", str).partition("\0")[0])
    b.effect("printf", ir.VOID, tuple(values), Text(text.encode("utf-8", "surrogateescape")))


RULES = {"printf": Rule(_parse, _lower, results=0)}
