"""Works out how much memory a layout's affine map reaches over.

The map's results index row-major memory. Each of its dimensions is as long as that result can be, where `x mod k`
counts as reaching `k - 1` whatever `x` is, so that a tile is always whole. This is the memory of `--normalize-memrefs`.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.syntax.affine import AffineMap, Binary, Expression, Input
from spvforge.front.syntax.types import Size

Range = tuple[int | None, int | None]  # of an input: its least and greatest value, or None where it has none
_Interval = tuple[int, int]
_Sum = dict[Expression, int]  # the factor of each term; that of the number 1 is the constant

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda x, y: -(-x // y),
    "mod": operator.mod,
}


def parts_of(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Binary):
            pending += (part.left, part.right)


def inputs_of(*expressions: Expression) -> set[int]:
    return {part.number for expression in expressions for part in parts_of(expression) if isinstance(part, Input)}


def check_map(map: AffineMap) -> None:
    """Refuses a map that is no valid layout. The other functions here need one that has passed."""
    operations = [part for result in map.results for part in parts_of(result) if isinstance(part, Binary)]
    if len(operations) > limits.LAYOUT_OPERATORS or len(map.results) > limits.RANK:
        raise SourceError(
            f"this layout is past the limit of {limits.LAYOUT_OPERATORS} operators or {limits.RANK} results"
        )
    if map.equalities is not None:
        raise SourceError("a layout is an affine map, not a set")
    for part in reversed(operations):
        if part.operator not in ("+", "*") and not inputs_of(part.right) and value_at(part.right, ()) <= 0:
            raise SourceError(f"a layout needs a positive number after '{part.operator}'")
        if (
            part.operator != "+"
            and _has_dimension(map, part.right)
            and (part.operator != "*" or _has_dimension(map, part.left))
        ):
            raise SourceError(f"a layout is not affine if '{part.operator}' has a dimension as its factor or divisor")


def _has_dimension(map: AffineMap, expression: Expression) -> bool:
    return any(number < map.dimensions for number in inputs_of(expression))


def value_at(expression: Expression, point: Sequence[int]) -> int:
    if isinstance(expression, Binary):
        return _OPERATORS[expression.operator](value_at(expression.left, point), value_at(expression.right, point))
    return expression if isinstance(expression, int) else point[expression.number]


def index_ranges(shape: Sequence[Size]) -> list[Range]:
    return [(0, None if size is None else max(size - 1, 0)) for size in shape]


def range_of(expression: Expression, inputs: Sequence[Range]) -> Range:
    """The least and the greatest value. An end that moves when the inputs without a bound grow is None."""

    def within(far: int) -> _Interval:
        ends = [(-far if low is None else low, far if high is None else high) for low, high in inputs]
        return _Bounds(ends).of(expression)

    (low, high), (lower, higher) = within(1 << 64), within(1 << 128)
    return low if low == lower else None, high if high == higher else None


def extent_of(result: Expression, inputs: Sequence[Range]) -> Size:
    """The length of the dimension of memory that `result` indexes."""
    low, high = range_of(result, inputs)
    is_exact = all(part.operator in ("+", "*") for part in parts_of(result) if isinstance(part, Binary))
    if (high is not None and high < 0) or (is_exact and low is not None and low < 0):
        raise SourceError("this layout reaches before the start of its memory")
    return None if high is None else high + 1


def largest_step(map: AffineMap, inputs: Sequence[Range]) -> int:
    """The greatest known magnitude on the way to the map's results, of the numbers for which wrapping would matter."""
    divisions = [p for r in map.results for p in parts_of(r) if isinstance(p, Binary) and p.operator not in ("+", "*")]
    operands = [operand for division in divisions for operand in (division.left, division.right)]
    return max((abs(end or 0) for operand in operands for end in range_of(operand, inputs)), default=0)


class Growth(NamedTuple):
    """How memory grows with a `?`: a result reaches `first` over `period` indices, and `step` further for each next."""

    result: int
    dimension: int
    period: int
    first: int
    step: int


def growths(map: AffineMap, shape: Sequence[Size]) -> list[Growth]:
    """The growth of each result without a bound, so that each `?` follows from the memory.

    `map` must use no symbol.
    """
    dynamic = {dimension for dimension, size in enumerate(shape) if size is None}
    unbounded = {i for i, result in enumerate(map.results) if range_of(result, index_ranges(shape))[1] is None}
    found = [growth for i in sorted(unbounded) for d in sorted(dynamic) if (growth := _growth(map, i, d, shape))]
    if {growth.result for growth in found} != unbounded or {growth.dimension for growth in found} != dynamic:
        raise SourceError("the sizes of this memref do not follow from those of its memory; write them in its type")
    return found


def _growth(map: AffineMap, result: int, dimension: int, shape: Sequence[Size]) -> Growth | None:
    """None unless the result grows with that dimension, and with no other `?`."""
    expression = map.results[result]
    period = _period(expression, dimension)
    last = range_of(expression, index_ranges([period if i == dimension else n for i, n in enumerate(shape)]))[1]
    further = [period if i == dimension else 0 for i in range(len(shape))]
    step = value_at(expression, further) - value_at(expression, [0] * len(shape))
    return Growth(result, dimension, period, last + 1, step) if last is not None and step > 0 else None


def _period(expression: Expression, dimension: int) -> int:
    """A distance along `dimension` over which `expression` changes by the same amount everywhere."""
    if not isinstance(expression, Binary) or dimension not in inputs_of(expression):
        return 1
    left = _period(expression.left, dimension)
    if expression.operator in ("+", "*"):
        return math.lcm(left, _period(expression.right, dimension))
    return left * value_at(expression.right, ())


class _Bounds:
    """Interval arithmetic on sums. `x = k * (x floordiv k) + x mod k` lets terms cancel, so it tries both spellings."""

    def __init__(self, inputs: Sequence[_Interval]) -> None:
        self._known: dict[Expression, _Interval] = {1: (1, 1), **{Input(i): ends for i, ends in enumerate(inputs)}}

    def of(self, expression: Expression) -> _Interval:
        terms = _as_sum(expression)
        lows, highs = zip(self._of_sum(terms), self._of_sum(_without(terms, "floordiv")))
        spelled_out = _without(terms, "mod")
        rest = spelled_out.pop(1, 0)
        step = math.gcd(*spelled_out.values()) or 1  # every value is `rest` and a multiple of this
        return max(lows) + (rest - max(lows)) % step, min(highs) - (min(highs) - rest) % step

    def _of_sum(self, terms: _Sum) -> _Interval:
        ends = [sorted(factor * end for end in self._of_term(term)) for term, factor in terms.items()]
        return sum(low for low, _ in ends), sum(high for _, high in ends)

    def _of_term(self, term: Expression) -> _Interval:
        if term not in self._known:
            assert isinstance(term, Binary)
            right = [end if term.operator == "*" else max(end, 1) for end in self.of(term.right)]
            if term.operator == "mod":
                self._known[term] = 0, right[1] - 1
            else:
                corners = [_OPERATORS[term.operator](x, y) for x in self.of(term.left) for y in right]
                self._known[term] = min(corners), max(corners)
        return self._known[term]


def _as_sum(expression: Expression) -> _Sum:
    if not inputs_of(expression):
        return {1: value_at(expression, ())}
    if isinstance(expression, Binary) and expression.operator == "+":
        return _plus(_as_sum(expression.left), _as_sum(expression.right), 1)
    if isinstance(expression, Binary) and expression.operator == "*":
        for terms, factor in ((expression.left, expression.right), (expression.right, expression.left)):
            if not inputs_of(factor):
                return _plus({}, _as_sum(terms), value_at(factor, ()))
    return {expression: 1}


def _plus(terms: _Sum, others: _Sum, times: int) -> _Sum:
    total = terms | {term: terms.get(term, 0) + times * factor for term, factor in others.items()}
    return {term: factor for term, factor in total.items() if factor}


def _without(terms: _Sum, operator: str) -> _Sum:
    """With each `mod` spelled by its `floordiv`, or the other way round where the factor allows it."""
    result = dict(terms)
    for term, factor in terms.items():
        if isinstance(term, Binary) and term.operator == operator and isinstance(term.right, int):
            times, rest = (factor, 0) if operator == "mod" else divmod(factor, term.right)
            if not rest:
                quotient, remainder = term._replace(operator="floordiv"), term._replace(operator="mod")
                zero = _plus(_as_sum(term.left), {quotient: term.right, remainder: 1}, -1)
                result = _plus(result, zero, times)
    return result
