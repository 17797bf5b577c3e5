"""Computes affine maps.

An expression is first made a sorted sum. MLIR reorders and simplifies what it reads, and this way a source gives the
same code before and after MLIR has printed it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.affine import AffineMap, Expression
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import INDEX
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value

# A term is (_INPUT, its place in the source, its number), (_OPERATION, operator, left, right) or _ONE.
Term = tuple[Any, ...]
Sum = dict[Term, int]  # the factor of each term
_INPUT, _OPERATION, _ONE = 0, 1, (2,)

_OPERATORS: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "*": lambda b, x, y: b("mul", x, y),
    "floordiv": compound.floor_divide,
    "ceildiv": compound.ceil_divide,
    "mod": compound.modulo,
}


def evaluate(lowering: Lowering, op: Operation, map: AffineMap, operands: Sequence[SourceValue]) -> list[Value]:
    op.require_types(operands, [INDEX] * (map.dimensions + map.symbols), "the operands of its map")
    b, index = lowering.b, lowering.types.index_constant

    def as_sum(expression: Expression) -> Sum:
        if isinstance(expression, int):
            return {_ONE: expression}
        if len(expression) == 2:
            operand = operands[expression[1]]
            return {(_INPUT, operand.at, operands.index(operand)): 1}
        result = _apply(op, expression[0], as_sum(expression[1]), as_sum(expression[2]))
        index(max(result.values(), key=abs, default=0))  # refuses a factor before it can grow further
        return result

    def computed(terms: Sequence[tuple[Term, int]]) -> Value:
        total = index(0)
        for term, factor in terms:
            if term[0] == _OPERATION:
                value = _OPERATORS[term[1]](b, computed(term[2]), computed(term[3]))
            else:
                value = operands[term[2]].lowered if term[0] == _INPUT else index(1)
            total = b("sub", total, value) if factor == -1 else b("add", total, b("mul", value, index(factor)))
        return total

    return [computed(_sorted(as_sum(result))) for result in map.results]


def _sorted(terms: Sum) -> tuple[tuple[Term, int], ...]:
    return tuple(sorted(item for item in terms.items() if item[1]))


def _constant(terms: Sum) -> int | None:
    return None if any(factor and term != _ONE for term, factor in terms.items()) else terms.get(_ONE, 0)


def _apply(op: Operation, operator: str, left: Sum, right: Sum) -> Sum:
    if operator == "+":
        return left | {term: left.get(term, 0) + factor for term, factor in right.items()}
    if operator == "*":
        left, right = sorted((left, right), key=lambda terms: (_constant(terms) is not None, _sorted(terms)))
    number = _constant(right)
    if number is None:
        return {(_OPERATION, operator, _sorted(left), _sorted(right)): 1}
    if operator == "*":
        return {term: factor * number for term, factor in left.items()}
    op.require(number > 0, f"needs a positive number after '{operator}'")
    rest = {term: factor for term, factor in left.items() if factor % number}
    whole = {} if operator == "mod" else {term: factor // number for term, factor in left.items() if term not in rest}
    if (known := _constant(rest)) is not None:
        folded = {"floordiv": known // number, "ceildiv": -(-known // number), "mod": known % number}[operator]
        return _apply(op, "+", whole, {_ONE: folded})
    return _apply(op, "+", whole, {(_OPERATION, operator, _sorted(rest), _sorted(right)): 1})
