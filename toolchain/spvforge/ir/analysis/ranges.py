"""Finds the least and the greatest signed value that an integer can have.

Beside intervals it cancels terms, so that `min(start + 4, n) - start` is at most 4. An id, and a sum or product of a
number without a bound, is taken not to wrap, so this suits sizes and no more.
"""

from collections.abc import Mapping
from math import inf

from spvforge.ir.attributes import Builtin
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Value, signed

Range = tuple[float, float]  # whole numbers, or infinite where there is no bound
_Sum = dict[Value | None, int]  # the factor of each value; None stands for 1

_ANY = (-inf, inf)
_DEEPEST = 64
_MOST_SUBSTITUTIONS = 2000
_QUOTIENTS = ("sdiv", "udiv", "ashr", "lshr")
_COMBINED = frozenset({"add", "sub", "mul", "shl", "smin", "smax", "umin", "urem", "and", "select", *_QUOTIENTS})
_FIRST_IS_CHOSEN = {"slt": "smin", "sle": "smin", "sgt": "smax", "sge": "smax", "ult": "umin", "ule": "umin"}
_SECOND_IS_CHOSEN = {"slt": "smax", "sle": "smax", "sgt": "smin", "sge": "smin", "ugt": "umin", "uge": "umin"}


class Ranges:
    """Finds ranges on demand, and keeps them. `counters` has the start and the stop of loop counters that rise."""

    def __init__(self, counters: Mapping[Value, tuple[Value, Value]], kernel: Kernel | None = None) -> None:
        self._counters = counters
        self._kernel = kernel
        self._ranges: dict[Value, Range] = {}
        self._sums: dict[Value, _Sum] = {}
        self._heights: dict[Value, int] = {}  # a value is higher than those that it is made from
        self._substitutions = 0

    def of(self, value: Value, depth: int = 0) -> Range:
        if value not in self._ranges:
            low, high = self._find(value, depth + 1) if depth < _DEEPEST else _ANY
            half = 1 << value.type.bits - 1
            wraps = any(abs(end) != inf and not -half <= end < half for end in (low, high))
            self._ranges[value] = _ANY if wraps else (low, high)
            self._heights[value] = len(self._heights)
            terms = self._as_sum(value)
            wraps = wraps or any(abs(factor) > half for factor in terms.values())
            self._sums[value] = {value: 1} if wraps else terms
        return self._ranges[value]

    def _find(self, value: Value, depth: int) -> Range:
        if value.op == "const":
            return signed(value), signed(value)
        if value in self._counters:
            start, stop = (self.of(bound, depth) for bound in self._counters[value])
            return start[0], max(start[0], stop[1] - 1)
        if value.op == "builtin":
            return 0, self._highest_id(value.attribute(Builtin))
        if value.op in ("sext", "zext", "trunc"):
            return _resized(value, self.of(value.args[0], depth))
        if value.op not in _COMBINED:
            return _ANY
        low, high = _combined(_effective_op(value), *[self.of(arg, depth) for arg in value.args[-2:]])
        if value.op not in ("add", "sub") or value in (terms := self._as_sum(value)):
            return low, high
        return max(low, -self._highest(_plus({}, terms, -1))), min(high, self._highest(terms))

    def _highest_id(self, builtin: Builtin) -> float:
        kernel, (name, dimension) = self._kernel, builtin
        if name != "LocalInvocationId" or not kernel or dimension is None or kernel.size_ids[dimension] is not None:
            return inf
        return kernel.workgroup_size[dimension] - 1

    def _as_sum(self, value: Value) -> _Sum:
        """`value` as a sum of multiples. Needs the ranges of its operands. Narrow integers wrap, so they stay whole."""
        if value.op == "const":
            return {None: signed(value)}
        is_known = value.args and all(arg in self._sums and arg.type.bits >= 32 for arg in value.args)
        if value.type.bits < 32 or not is_known:
            return {value: 1}
        first, last = self._sums[value.args[0]], value.args[-1]
        if value.op in ("add", "sub"):
            return _plus(first, self._sums[last], 1 if value.op == "add" else -1)
        if value.op in ("mul", "shl") and last.op == "const":
            return _plus({}, first, signed(last) if value.op == "mul" else 1 << last.literal)
        if value.op == "sext" or (value.op == "zext" and self._ranges[last][0] >= 0):
            return first
        return {value: 1}

    def _highest(self, terms: _Sum) -> float:
        """An upper bound of a sum.

        The outermost choice, counter or quotient is replaced by what bounds it, in the hope that terms then cancel.
        """
        values = {value: factor for value, factor in terms.items() if value}
        plain: float = terms.get(None, 0)
        for value, factor in values.items():
            low, high = self._ranges[value]
            plain += factor * (high if factor > 0 else low)
        if len(values) < 2 or self._substitutions > _MOST_SUBSTITUTIONS:
            return plain
        for value in sorted(values, key=self._heights.__getitem__, reverse=True):
            bounds, each_holds = self._bounds(value, values[value])
            if bounds:
                self._substitutions += len(bounds)
                rest = _plus(terms, {value: 1}, -values[value])
                found = [self._highest(_plus(rest, bound, 1)) for bound in bounds]
                return min(plain, min(found) if each_holds else max(found))
        return plain

    def _bounds(self, value: Value, factor: int) -> tuple[list[_Sum], bool]:
        """Sums that `factor * value` does not exceed, and whether that holds for each, or only for one of them."""
        sources = self._counters.get(value) or value.args[-2:]
        if len(sources) != 2 or value.type.bits < 32 or not all(source in self._sums for source in sources):
            return [], False
        first, second = (_plus({}, self._sums[source], factor) for source in sources)
        if value in self._counters:
            return [_plus(second, {None: factor}, -1) if factor > 0 else first], True
        op = _effective_op(value)
        if op in ("smin", "smax"):
            return [first, second], (op == "smin") == (factor > 0)
        if op == "umin" and factor > 0:
            return [bound for bound, source in zip((first, second), sources) if self._ranges[source][0] >= 0], True
        if op == "select":
            return [first, second], False
        divisor = _divisor(op, self._ranges[sources[1]]) if op in _QUOTIENTS else None
        if divisor and factor % divisor == 0 and (op in ("sdiv", "ashr") or self._ranges[sources[0]][0] >= 0):
            multiple = factor // divisor
            return [_plus({None: abs(multiple) * (divisor - 1)}, self._sums[sources[0]], multiple)], True
        return [], False


def _plus(terms: _Sum, others: _Sum, times: int) -> _Sum:
    """`terms + times * others`, without the terms that cancel."""
    total = terms | {value: terms.get(value, 0) + times * factor for value, factor in others.items()}
    return {value: factor for value, factor in total.items() if factor}


def _effective_op(value: Value) -> str:
    """The op of `value`, or the minimum or maximum that its select computes.

    Before LLVM 19, affine.min and affine.max are lowered to a comparison and a select.
    """
    test, choices = value.args[0], value.args[1:]
    if value.op != "select" or test.args not in (choices, choices[::-1]):
        return value.op
    return (_FIRST_IS_CHOSEN if test.args == choices else _SECOND_IS_CHOSEN).get(test.op, value.op)


def _resized(value: Value, source: Range) -> Range:
    (low, high), bits = source, value.args[0].type.bits
    half = 1 << bits - 1 if bits < 32 else inf
    if value.op == "trunc":
        return source if value.type.bits >= 32 or high - low != inf else _ANY
    if value.op == "sext":
        return max(low, -half), min(high, half - 1)
    return source if low >= 0 and high <= half - 1 else (0, 2 * half - 1)


def _divisor(op: str, right: Range) -> int | None:
    """The constant that a division divides by, or the power of two that a shift moves by."""
    least, most = right
    if least != most or not 0 < least < (inf if op.endswith("div") else 64):
        return None
    return int(least) if op.endswith("div") else 1 << int(least)


def _combined(op: str, left: Range, right: Range) -> Range:
    (low, high), (least, most) = left, right
    if op == "add":
        return low + least, high + most
    if op == "sub":
        return low - most, high - least
    if op == "mul":
        products = [x * y if x and y else 0 for x in left for y in right]
        return min(products), max(products)
    if op == "smin":
        return min(low, least), min(high, most)
    if op == "smax":
        return max(low, least), max(high, most)
    if op == "select":
        return min(low, least), max(high, most)
    if op in ("umin", "and"):
        ends = [end for start, end in (left, right) if start >= 0]
        return (0, min(ends)) if ends else _ANY
    if op == "urem":
        return (0, max(0, most - 1)) if least >= 0 else _ANY
    divisor = _divisor(op, right)
    if not divisor or (op in ("udiv", "lshr") and low < 0):
        return _ANY
    if op == "shl":
        return low * divisor, high * divisor
    # A negative quotient may be rounded either way.
    return low if low == -inf else low // divisor, high if high == inf else max(0, high // divisor)
