"""The cf dialect: branches between the blocks of a region."""

from typing import Any

from spvforge.front.lower.constants import dense_constants, scalar_constant
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I1
from spvforge.ir.attributes import Text, Weights
from spvforge.ir.nodes import Exit
from spvforge.ir.types import VOID


def _parse_br(p: Parser, op: Operation) -> forms.Types:
    forms.successor_with_operands(p, op)
    return forms.nothing(p, op)


def _lower_br(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    return Exit("goto", edges=(lowering.edge(op, op.successors[0], op.operands),))


def _parse_cond_br(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), I1)]
    if p.accept("weights"):
        p.expect("(")
        op.attrs["branch_weights"] = tuple(p.bracketed("[", p.integer))
        p.expect(")")
    elif p.peek() == "[":  # the spirv dialect's spelling
        op.attrs["branch_weights"] = tuple(p.bracketed("[", p.integer))
    sizes = [1]
    for _ in range(2):
        p.expect(",")
        sizes.append(forms.successor_with_operands(p, op))
    op.attrs["operandSegmentSizes"] = tuple(sizes)
    return forms.nothing(p, op)


def _weights(op: Operation) -> Weights | None:
    weights = op.integers("branch_weights", ())
    op.require(len(weights) in (0, 2) and all(0 <= n < 1 << 32 for n in weights), "needs two weights of 32 bits")
    scale = 1 + (sum(weights) >> 32)  # SPIR-V needs their sum to fit in 32 bits, and to be above zero
    return Weights(weights[0] // scale, weights[1] // scale) if any(weights) else None


def _lower_cond_br(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    condition, *operands = op.segments(op.operands, 3)
    op.require_types(condition, [I1], "its condition")
    edges = tuple(lowering.edge(op, *pair) for pair in zip(op.successors, operands))
    return Exit("branch", (), args[0], edges, weights=_weights(op))


def _parse_switch(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    p.expect(":")
    op.operands = [p.resolve(use, p.type())]
    for word in (",", "[", "default", ":"):
        p.expect(word)
    default = forms.successor_with_operands(p, op)
    cases = []
    sizes = []
    while p.accept(",") and p.peek() != "]":
        cases.append(p.integer())
        p.expect(":")
        sizes.append(forms.successor_with_operands(p, op))
    p.expect("]")
    op.attrs |= {"case_values": tuple(cases), "case_operand_segments": tuple(sizes)}
    op.attrs["operandSegmentSizes"] = (1, default, sum(sizes))
    return forms.nothing(p, op)


def _lower_switch(lowering: Lowering, op: Operation, args: list[Any]) -> Exit:
    selector, default, rest = op.segments(op.operands, 3)
    op.require(len(selector) == 1 and selector[0].type.kind == "int", "needs an integer to switch on")
    given = op.attrs.get("case_values")
    if isinstance(given, Dense):
        values = dense_constants(lowering.types, given)
    else:
        values = [scalar_constant(lowering.types, case, selector[0].type) for case in op.integers("case_values", ())]
    op.require(all(value.type is args[0].type for value in values), "needs cases of its selector's type")
    op.require(len(op.successors) == len(values) + 1, "needs a default block, and one for each case")
    operands = [default, *op.split(rest, op.integers("case_operand_segments", ()), len(values))]
    otherwise, *edges = (lowering.edge(op, *pair) for pair in zip(op.successors, operands))
    cases = {value.literal: edge for value, edge in zip(values, edges)}
    op.require(len(cases) == len(values), "has the same case twice")
    return Exit("case", (), args[0], (otherwise, *cases.values()), tuple(cases))


def _parse_assert(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), I1)]
    p.expect(",")
    op.attrs["msg"] = p.string()
    return forms.nothing(p, op)


def _lower_assert(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands, [I1], "its condition")
    lowering.b.effect("assert", VOID, (args[0],), Text(op.attribute("msg", str).encode("utf-8", "surrogateescape")))


RULES = {
    "br": Rule(_parse_br, _lower_br, results=0, successors=1, terminator=True),
    "cond_br": Rule(_parse_cond_br, _lower_cond_br, results=0, successors=2, terminator=True).reading("branch_weights"),
    "switch": Rule(_parse_switch, _lower_switch, results=0, successors=ANY, terminator=True).reading(
        "case_values case_operand_segments"
    ),
    "assert": Rule(_parse_assert, _lower_assert, 1, 0).reading("msg"),
}

DIALECT = Dialect(RULES)
