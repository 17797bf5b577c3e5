"""Finds which indices lie a constant apart, and the powers of two that they are multiples of."""

from functools import cached_property
from typing import NamedTuple

from spvforge.ir.nodes import Function, Nest, Value, instructions_in, signed

_DEEPEST = 32
_MOST_TERMS = 8
# The result has at least as many trailing zeros as the one of its last two operands that has fewer.
_KEEP_COMMON_ZEROS = frozenset({"add", "sub", "or", "xor", "smin", "smax", "umin", "umax", "urem", "select"})


class Sum(NamedTuple):
    """An integer as multiples of other values and a constant. It wraps as the integer does."""

    terms: frozenset[tuple[Value, int]]
    offset: int


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else 64


def summands(value: Value) -> list[tuple[Value, int]]:
    """The operands that `value` is a sum of, each with its factor. Empty if it is no sum or multiple."""
    if value.op in ("add", "sub"):
        return [(value.args[0], 1), (value.args[1], 1 if value.op == "add" else -1)]
    if value.op in ("mul", "shl") and (right := value.args[1]).op == "const":
        return [(value.args[0], signed(right) if value.op == "mul" else 1 << right.literal)]
    return []


class Alignments:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._sums: dict[Value, Sum] = {}
        self._zeros: dict[Value, int] = {}

    def sum(self, value: Value, depth: int = 0) -> Sum:
        if value not in self._sums:
            found = self._expand(value, depth + 1) if depth < _DEEPEST else None
            self._sums[value] = found if found and len(found.terms) <= _MOST_TERMS else Sum(frozenset({(value, 1)}), 0)
        return self._sums[value]

    def of(self, value: Value) -> int:
        """The greatest power of two that is known to divide `value`."""
        terms, offset = self.sum(value)
        zeros = (_trailing_zeros(factor) + self._known_zeros(term, 0) for term, factor in terms)
        return 1 << min([value.type.bits - 1, _trailing_zeros(offset), *zeros])

    def _expand(self, value: Value, depth: int) -> Sum | None:
        if value.op == "const":
            return Sum(frozenset(), signed(value))
        parts = summands(value)
        if not parts:
            return None
        factors: dict[Value, int] = {}
        offset = 0
        for part, times in parts:
            inner = self.sum(part, depth)
            offset += times * inner.offset
            for term, factor in inner.terms:
                factors[term] = (factors.get(term, 0) + times * factor) % (1 << value.type.bits)
        half = 1 << value.type.bits - 1
        return Sum(frozenset(item for item in factors.items() if item[1]), (offset + half) % (2 * half) - half)

    @cached_property
    def _counters(self) -> dict[Value, tuple[Value, Value]]:
        """The start and the step of each parameter that its loop only adds to."""
        counters = {}
        for loop in instructions_in(self._function.block):
            if isinstance(loop, Nest) and loop.op == "loop":
                for param, start, following in zip(loop.blocks[0].params, loop.args, loop.blocks[1].exit.args):
                    if following.op in ("add", "sub") and following.args[0] is param:
                        counters[param] = (start, following.args[1])
        return counters

    def _known_zeros(self, value: Value, depth: int) -> int:
        """How many of the lowest bits are zero."""
        if value not in self._zeros:
            self._zeros[value] = 0  # for a step that depends on its own counter
            self._zeros[value] = min(64, self._count_zeros(value, depth + 1)) if depth < _DEEPEST else 0
        return self._zeros[value]

    def _count_zeros(self, value: Value, depth: int) -> int:
        def zeros(operands: tuple[Value, ...]) -> list[int]:
            return [self._known_zeros(operand, depth) for operand in operands]

        match value.op:
            case "const":
                return _trailing_zeros(value.literal)
            case "mul":
                return sum(zeros(value.args))
            case "shl":
                return zeros(value.args)[0] + (value.args[1].literal if value.args[1].op == "const" else 0)
            case "and" | "zext" | "sext" | "trunc":
                return max(zeros(value.args))
            case "param" if value in self._counters:
                return min(zeros(self._counters[value]))
        return min(zeros(value.args[-2:])) if value.op in _KEEP_COMMON_ZEROS else 0
