"""Computes affine maps.

An expression is first made a sorted sum. MLIR reorders and simplifies what it reads, and this way a source gives the
same code before and after MLIR has printed it.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.affine import AffineMap, Binary, Expression, Input
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import INDEX
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import Type


class _Kind(IntEnum):
    INPUT = 0
    OPERATION = 1
    ONE = 2


class Term(NamedTuple):
    """What a sum has multiples of. Terms are sorted by their fields, in this order."""

    kind: _Kind
    at: int = 0  # of an input: where its value is defined
    operand: int = 0  # of an input: the first operand that is this value
    operator: str = ""
    left: "SortedSum" = ()
    right: "SortedSum" = ()


Sum = dict[Term, int]  # the factor of each term
SortedSum = tuple[tuple[Term, int], ...]
_ONE = Term(_Kind.ONE)

_OPERATORS: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "+": lambda b, x, y: b("add", x, y),
    "*": lambda b, x, y: b("mul", x, y),
    "floordiv": compound.floor_divide,
    "ceildiv": compound.ceil_divide,
    "mod": compound.modulo,
}


def evaluate(lowering: Lowering, op: Operation, map: AffineMap, operands: Sequence[SourceValue]) -> list[Value]:
    """The results of `map`, for its dimensions and symbols in `operands`."""
    op.require_types(operands, [INDEX] * (map.dimensions + map.symbols), "the operands of its map")
    b = lowering.b
    index = lowering.types.index_constant

    def as_sum(expression: Expression) -> Sum:
        if isinstance(expression, int):
            return {_ONE: expression}
        if isinstance(expression, Input):
            operand = operands[expression.number]
            return {Term(_Kind.INPUT, operand.at, operands.index(operand)): 1}
        result = _apply(op, expression.operator, as_sum(expression.left), as_sum(expression.right))
        index(max(result.values(), key=abs, default=0))  # refuses a factor before it can grow further
        return result

    def computed(terms: SortedSum) -> Value:
        total = index(0)
        for term, factor in terms:
            if term.kind is _Kind.OPERATION:
                value = _OPERATORS[term.operator](b, computed(term.left), computed(term.right))
            elif term.kind is _Kind.INPUT:
                value = operands[term.operand].lowered
            else:
                value = index(1)
            total = b("sub", total, value) if factor == -1 else b("add", total, b("mul", value, index(factor)))
        return total

    return [computed(_sorted(as_sum(result))) for result in map.results]


def results_at(b: Builder, index: Type, map: AffineMap, inputs: Sequence[Value]) -> list[Value]:
    """The results of a layout's map, computed as they are written."""

    def computed(expression: Expression) -> Value:
        b.count(1)
        if not isinstance(expression, Binary):
            return constant(index, expression) if isinstance(expression, int) else inputs[expression.number]
        return _OPERATORS[expression.operator](b, computed(expression.left), computed(expression.right))

    return [computed(result) for result in map.results]


def _sorted(terms: Sum) -> SortedSum:
    return tuple(sorted((term, factor) for term, factor in terms.items() if factor))


def _constant(terms: Sum) -> int | None:
    """The value of a sum that has no other term than the constant one."""
    if any(factor for term, factor in terms.items() if term != _ONE):
        return None
    return terms.get(_ONE, 0)


def _operation(operator: str, left: Sum, right: Sum) -> Sum:
    return {Term(_Kind.OPERATION, operator=operator, left=_sorted(left), right=_sorted(right)): 1}


def _add(left: Sum, right: Sum) -> Sum:
    return left | {term: left.get(term, 0) + factor for term, factor in right.items()}


def _multiply(left: Sum, right: Sum) -> Sum:
    # In a fixed order, with a constant on the right.
    left, right = sorted((left, right), key=lambda terms: (_constant(terms) is not None, _sorted(terms)))
    number = _constant(right)
    if number is None:
        return _operation("*", left, right)
    return {term: factor * number for term, factor in left.items()}


def _divide(operator: str, dividend: Sum, number: int) -> Sum:
    """A floordiv, ceildiv or mod. The terms that are multiples of `number` are taken out of the operation."""
    rest = {term: factor for term, factor in dividend.items() if factor % number}
    quotient = {term: factor // number for term, factor in dividend.items() if term not in rest}
    known = _constant(rest)
    if known is None:
        remaining = _operation(operator, rest, {_ONE: number})
    else:
        folded = {"floordiv": known // number, "ceildiv": -(-known // number), "mod": known % number}
        remaining = {_ONE: folded[operator]}
    return remaining if operator == "mod" else _add(quotient, remaining)


def _apply(op: Operation, operator: str, left: Sum, right: Sum) -> Sum:
    if operator == "+":
        return _add(left, right)
    if operator == "*":
        return _multiply(left, right)
    number = _constant(right)
    if number is None:
        return _operation(operator, left, right)
    op.require(number > 0, f"needs a positive number after '{operator}'")
    return _divide(operator, left, number)
