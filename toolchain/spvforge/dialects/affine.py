"""The affine dialect."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.ir import compound
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, signed
from spvforge.lower.lowering import Lowering
from spvforge.syntax import forms
from spvforge.syntax.affine import AffineMap, Expression
from spvforge.syntax.parser import Parser
from spvforge.syntax.tree import Operation, Rule, SourceValue
from spvforge.syntax.types import INDEX

_OPERATORS: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "+": lambda b, x, y: b("add", x, y),
    "*": lambda b, x, y: b("mul", x, y),
    "floordiv": compound.floor_divide,
    "ceildiv": compound.ceil_divide,
    "mod": compound.modulo,
}


def evaluate(lowering: Lowering, op: Operation, map: AffineMap, operands: Sequence[SourceValue]) -> list[Value]:
    op.require_types(operands, [INDEX] * (map.dimensions + map.symbols), "the operands of its map")

    def value(expression: Expression) -> Value:
        if isinstance(expression, int):
            return lowering.types.index_constant(expression)
        if len(expression) == 2:
            lowered: Value = operands[expression[1]].lowered
            return lowered
        left, right = value(expression[1]), value(expression[2])
        if expression[0] not in "+*" and isinstance(expression[2], int) and signed(right) <= 0:
            raise op.error(f"needs a positive number after '{expression[0]}'")
        return _OPERATORS[expression[0]](lowering.b, left, right)

    return [value(result) for result in map.results]


def parse_map_operands(p: Parser) -> list[SourceValue]:
    """`(%dimensions)[%symbols]`"""
    return p.resolve_all(p.uses_in("(") + (p.uses_in("[") if p.peek() == "[" else []), INDEX)


def _parse_apply(p: Parser, op: Operation) -> forms.Types:
    op.attrs["map"] = p.attribute()
    op.operands = parse_map_operands(p)
    p.attribute_dictionary(op.attrs)
    return (INDEX,)


def _lower_apply(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    results = evaluate(lowering, op, op.attribute("map", AffineMap), op.operands)
    op.require(len(results) == 1 and op.results[0].type is INDEX, "needs a map with one result, an index")
    return results[0]


RULES = {
    "apply": Rule(_parse_apply, _lower_apply),
}
