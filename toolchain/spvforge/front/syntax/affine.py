"""Affine maps and integer sets."""

from collections.abc import Callable
from typing import NamedTuple

from spvforge.front.syntax.cursor import Cursor, is_number


class Input(NamedTuple):
    """A dimension or a symbol. The symbols are numbered after the dimensions."""

    number: int


class Binary(NamedTuple):
    operator: str  # "+", or one of _PRODUCT_OPERATORS
    left: "Expression"
    right: "Expression"


Expression = int | Input | Binary
_PRODUCT_OPERATORS = ("*", "floordiv", "ceildiv", "mod")


class AffineMap(NamedTuple):
    """A map; or, with `equalities`, the set where each result is zero (if true there) or at least zero."""

    dimensions: int
    symbols: int
    results: tuple[Expression, ...]
    equalities: tuple[bool, ...] | None = None

    def __str__(self) -> str:
        names = [f"d{i}" for i in range(self.dimensions)] + [f"s{i}" for i in range(self.symbols)]

        def spell(expression: Expression) -> str:
            if isinstance(expression, int):
                return str(expression)
            if isinstance(expression, Input):
                return names[expression.number]
            return f"({spell(expression.left)} {expression.operator} {spell(expression.right)})"

        symbols = f"[{', '.join(names[self.dimensions :])}]" if self.symbols else ""
        return (
            f"affine_map<({', '.join(names[: self.dimensions])}){symbols} -> ({', '.join(map(spell, self.results))})>"
        )

    @property
    def is_identity(self) -> bool:
        return not self.symbols and self.results == tuple(Input(i) for i in range(self.dimensions))

    def picked_dimensions(self) -> list[int | None] | None:
        """For a map whose results are distinct dimensions and zeros: each dimension's number, or None for a zero.

        For any other map, None.
        """
        if self.symbols or self.equalities is not None:
            return None
        picked: list[int | None] = []
        for result in self.results:
            if result == 0:
                picked.append(None)
            elif isinstance(result, Input) and result.number not in picked:
                picked.append(result.number)
            else:
                return None
        return picked


class ExpressionParser:
    """Reads expressions. `read_input` reads a name, or whatever else stands for an input."""

    def __init__(self, cursor: Cursor, read_input: Callable[[], Input]) -> None:
        self.cursor = cursor
        self._read_input = read_input

    def sum(self) -> Expression:
        """Reads a whole expression. Each operator in it counts as a level of nesting, until its end."""
        cursor = self.cursor
        depth = cursor.depth
        left = self._product()
        while cursor.peek() in ("+", "-"):
            cursor.descend()
            is_subtracted = cursor.take() == "-"
            right = self._product()
            left = Binary("+", left, _negate(right) if is_subtracted else right)
        cursor.depth = depth
        return left

    def _product(self) -> Expression:
        left = self._operand()
        while self.cursor.peek() in _PRODUCT_OPERATORS:
            self.cursor.descend()
            operator = self.cursor.take()
            left = Binary(operator, left, self._operand())
        return left

    def _operand(self) -> Expression:
        cursor = self.cursor
        if is_number(cursor.peek()):
            return cursor.integer()
        if cursor.peek() not in ("-", "("):
            return self._read_input()
        cursor.descend()
        if cursor.take() == "-":
            return _negate(self._operand())
        inner = self.sum()
        cursor.expect(")")
        return inner

    def constraint(self) -> tuple[Expression, bool]:
        """Gives an expression that must be at least zero, and whether it must be exactly that."""
        left = self.sum()
        relation = self.cursor.keyword(("=", ">", "<"), "'==', '>=' or '<='")
        self.cursor.expect("=")
        right = self.sum()
        if relation == "<":
            left, right = right, left
        difference = left if right == 0 else Binary("+", left, _negate(right))
        return difference, relation == "="


def _negate(expression: Expression) -> Expression:
    return -expression if isinstance(expression, int) else Binary("*", expression, -1)


def parse_affine(cursor: Cursor) -> AffineMap:
    """Reads `affine_map<...>` or `affine_set<...>`."""
    is_set = cursor.take() == "affine_set"
    cursor.expect("<")
    result = parse_map(cursor, is_set)
    cursor.expect(">")
    return result


def parse_map(cursor: Cursor, is_set: bool = False) -> AffineMap:
    """Reads `(d0)[s0] -> (results)`, or a set's `(d0)[s0] : (constraints)`."""
    dimensions = cursor.bracketed("(", cursor.identifier)
    symbols = cursor.bracketed("[", cursor.identifier) if cursor.peek() == "[" else []
    names = dimensions + symbols
    if len(set(names)) < len(names):
        raise cursor.error("two inputs of this map have the same name")

    def read_input() -> Input:
        if cursor.peek() not in names:
            raise cursor.expected("a dimension, a symbol or a number")
        return Input(names.index(cursor.take()))

    parser = ExpressionParser(cursor, read_input)
    cursor.expect(":" if is_set else "->")
    if is_set:
        constraints = cursor.bracketed("(", parser.constraint)
        results = tuple(expression for expression, _ in constraints)
        equalities = tuple(is_equality for _, is_equality in constraints)
        return AffineMap(len(dimensions), len(symbols), results, equalities)
    return AffineMap(len(dimensions), len(symbols), tuple(cursor.bracketed("(", parser.sum)))
