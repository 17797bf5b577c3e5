"""`vector.print`, with the output that it has under `mlir-runner`."""

from typing import Any

from spvforge.front.lower import printing
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.printing import Piece
from spvforge.front.lower.runner_library import PUNCTUATION
from spvforge.front.lower.tensor_values import scalars_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value

_ENDINGS = {"no_punctuation": "", **PUNCTUATION}


def _parse(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.typed_uses()
    while p.peek() in ("str", "punctuation"):
        if p.take() == "str":
            op.attrs["stringLiteral"] = p.string()
        else:
            p.expect("<")
            op.attrs["punctuation"] = p.keyword(_ENDINGS, "a kind of punctuation")
            p.expect(">")
    return forms.nothing(p, op)


def _scalar(lowering: Lowering, type: SourceType, value: Value) -> Piece:
    """A kernel prints an index at its own width, so that it needs no 64-bit integers."""
    if type is INDEX and lowering.on_host:
        value = lowering.b.resize(value, ir.I64, signed=True)
    return printing.number(lowering.b, value, type is not INDEX and type.bits > 1 and not type.name.startswith("u"))


def _row(items: list[Piece], _: int) -> Piece:
    return printing.joined([PUNCTUATION["open"], printing.joined(items, PUNCTUATION["comma"]), PUNCTUATION["close"]])


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    has_text = "stringLiteral" in op.attrs
    op.require(len(args) <= (0 if has_text else 1), "prints one value or one string")
    pieces: list[Piece | str] = [op.attribute("stringLiteral", str)] if has_text else []
    for operand, value in zip(op.operands, args):
        type = operand.type
        op.require(type.scalar.kind in ("int", "index", "float"), f"prints numbers and vectors, not {type}")
        scalars = [_scalar(lowering, type.scalar, scalar) for scalar in scalars_of(value)]
        shape = (type.dimensions or (1,)) if type.kind == "vector" else ()
        pieces.append(printing.nested(scalars, shape, _row))
    if not has_text:
        pieces.append(_ENDINGS[op.choice("punctuation", _ENDINGS) if "punctuation" in op.attrs else "newline"])
    printing.write(lowering.b, *pieces)


RULES = {"print": Rule(_parse, _lower, results=0).reading("punctuation stringLiteral")}
