"""Finds the least and the greatest signed value that an integer can have.

A sum or product of a number without a bound is taken not to wrap, so this suits sizes and no more.
"""

from collections.abc import Mapping
from math import inf

from spvforge.ir.nodes import Value, signed
from spvforge.ir.types import BOOL

Range = tuple[float, float]  # whole numbers, or infinite where there is no bound

_ANY = (-inf, inf)
_DEEPEST = 64
_FOLLOWED = frozenset({"add", "sub", "mul", "smin", "smax", "sdiv", "ashr", "sext", "select"})
_FIRST_IS_CHOSEN = {"slt": "smin", "sle": "smin", "sgt": "smax", "sge": "smax"}


class Ranges:
    """`counters` has the start and the stop of loop counters that rise."""

    def __init__(self, counters: Mapping[Value, tuple[Value, Value]]) -> None:
        self.counters = counters
        self.known: dict[Value, Range] = {}

    def of(self, value: Value, depth: int = 0) -> Range:
        if value not in self.known:
            low, high = self._find(value, depth + 1) if depth < _DEEPEST else _ANY
            half = 1 << value.type.bits - 1
            wraps = any(abs(end) != inf and not -half <= end < half for end in (low, high))
            self.known[value] = _ANY if wraps else (low, high)
        return self.known[value]

    def _find(self, value: Value, depth: int) -> Range:
        if value.op == "const":
            return signed(value), signed(value)
        if value in self.counters:
            start, stop = (self.of(bound, depth) for bound in self.counters[value])
            return start[0], max(start[0], stop[1] - 1)
        if value.op == "zext" and value.args[0].type is BOOL:
            return 0, 1
        if value.op not in _FOLLOWED:
            return _ANY
        op, operands = _meaning(value), [self.of(arg, depth) for arg in value.args[-2:]]
        return operands[0] if op == "sext" else _combined(op, *operands)


def _meaning(value: Value) -> str:
    """Before LLVM 19, affine.min and affine.max are lowered to a comparison and a select."""
    test = value.args[0]
    chooses = value.op == "select" and test.args == value.args[1:]
    return _FIRST_IS_CHOSEN.get(test.op, value.op) if chooses else value.op


def _combined(op: str, left: Range, right: Range) -> Range:
    (low, high), (least, most) = left, right
    if op == "add":
        return low + least, high + most
    if op == "sub":
        return low - most, high - least
    if op == "mul":
        products = [x * y if x and y else 0 for x in left for y in right]
        return min(products), max(products)
    if op in ("smin", "smax", "select"):
        return (max if op == "smax" else min)(low, least), (min if op == "smin" else max)(high, most)
    if least != most or least <= 0:
        return _ANY
    divisor = least if op == "sdiv" else 2 ** min(least, 64)
    # A negative quotient may be rounded either way.
    return low if low == -inf else low // divisor, high if high == inf else max(0, high // divisor)
