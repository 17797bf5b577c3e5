"""Affine maps and integer sets."""

from typing import NamedTuple

from spvforge.front.syntax.cursor import Cursor, is_number

# A constant; ("input", i), with the symbols numbered after the dimensions; or (operator, left, right).
Expression = int | tuple[str, int] | tuple[str, "Expression", "Expression"]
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
            if len(expression) == 2:
                return names[expression[1]]
            return f"({spell(expression[1])} {expression[0]} {spell(expression[2])})"

        symbols = f"[{', '.join(names[self.dimensions :])}]" if self.symbols else ""
        return (
            f"affine_map<({', '.join(names[: self.dimensions])}){symbols} -> ({', '.join(map(spell, self.results))})>"
        )

    @property
    def is_identity(self) -> bool:
        return not self.symbols and self.results == tuple(("input", i) for i in range(self.dimensions))

    def picked_dimensions(self) -> list[int | None] | None:
        """The dimension that each result is, or None for a 0. None as a whole unless they are distinct and all so."""
        plain: dict[Expression, int | None] = {("input", i): i for i in range(self.dimensions)}
        picked = [result for result in self.results if result != 0]
        if self.symbols or self.equalities is not None or len(plain.keys() & picked) < len(picked):
            return None
        return [plain.get(result) for result in self.results]


class ExpressionParser:
    """Reads expressions over named inputs. The affine dialect overrides `input` to read SSA values."""

    def __init__(self, cursor: Cursor, names: list[str]) -> None:
        self.cursor = cursor
        self.names = names

    def input(self) -> Expression:
        if self.cursor.peek() not in self.names:
            raise self.cursor.expected("a dimension, a symbol or a number")
        return ("input", self.names.index(self.cursor.take()))

    def sum(self) -> Expression:
        cursor = self.cursor
        depth = cursor.depth
        left = self._product()
        while cursor.peek() in ("+", "-"):
            cursor.descend()
            left = ("+", left, self._product() if cursor.take() == "+" else _negate(self._product()))
        cursor.depth = depth
        return left

    def _product(self) -> Expression:
        left = self._operand()
        while self.cursor.peek() in _PRODUCT_OPERATORS:
            self.cursor.descend()
            left = (self.cursor.take(), left, self._operand())
        return left

    def _operand(self) -> Expression:
        cursor = self.cursor
        if is_number(cursor.peek()):
            return cursor.integer()
        if cursor.peek() not in ("-", "("):
            return self.input()
        cursor.descend()
        if cursor.take() == "-":
            return _negate(self._operand())
        inner = self.sum()
        cursor.expect(")")
        return inner

    def constraint(self) -> tuple[Expression, bool]:
        left = self.sum()
        relation = self.cursor.keyword(("=", ">", "<"), "'==', '>=' or '<='")
        self.cursor.expect("=")
        right = self.sum()
        left, right = (right, left) if relation == "<" else (left, right)
        return left if right == 0 else ("+", left, _negate(right)), relation == "="


def _negate(expression: Expression) -> Expression:
    return -expression if isinstance(expression, int) else ("*", expression, -1)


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
    if len({*dimensions, *symbols}) < len(dimensions) + len(symbols):
        raise cursor.error("two inputs of this map have the same name")
    parser = ExpressionParser(cursor, dimensions + symbols)
    cursor.expect(":" if is_set else "->")
    if is_set:
        constraints = cursor.bracketed("(", parser.constraint)
        results, equalities = tuple(c[0] for c in constraints), tuple(c[1] for c in constraints)
        return AffineMap(len(dimensions), len(symbols), results, equalities)
    return AffineMap(len(dimensions), len(symbols), tuple(cursor.bracketed("(", parser.sum)))
