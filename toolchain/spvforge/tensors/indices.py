"""Index expressions as sums, simplified by what is known of each loop variable's range.

Reshapes divide an index and then put it together again. Here such steps cancel, so that reading through any chain of
reshapes, transposes and slices costs no more than its net effect.
"""

from collections.abc import Callable, Hashable, Iterable
from math import gcd, inf
from typing import NamedTuple

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, signed
from spvforge.ir.types import Type

Atom = int  # its position in a table of `Indices`
Bounds = tuple[float, float]  # the least and the greatest value; infinite where there is none


class Sum(NamedTuple):
    terms: tuple[tuple[Atom, int], ...] = ()  # each atom and its factor, sorted; no factor is 0
    offset: int = 0

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        """self + other * factor"""
        if not other.terms:
            return Sum(self.terms, self.offset + other.offset * factor)
        factors = dict(self.terms)
        for atom, own in other.terms:
            factors[atom] = factors.get(atom, 0) + own * factor
        return Sum(tuple(sorted(term for term in factors.items() if term[1])), self.offset + other.offset * factor)

    def times(self, factor: int) -> "Sum":
        return Sum().plus(self, factor)

    def factor(self, atom: Atom) -> int:
        return dict(self.terms).get(atom, 0)

    @property
    def atom(self) -> Atom | None:
        """The atom, if the sum is no more than that."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1] == 1 and not self.offset else None


def _alone(atom: Atom) -> Sum:
    return Sum(((atom, 1),))


class Division(NamedTuple):
    op: str  # "index_div" or "index_mod"
    dividend: Sum
    divisor: int


class _Entry(NamedTuple):
    key: Hashable  # a Division, or what the caller gave
    bounds: Bounds
    variables: frozenset[Atom]  # the loop variables that it depends on


class Indices:
    """An atom is a loop variable, a division by a constant, or an opaque value."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._atoms: dict[Hashable, Atom] = {}

    def _intern(self, key: Hashable, bounds: Bounds, variables: frozenset[Atom]) -> Sum:
        if key not in self._atoms:
            self._atoms[key] = len(self._entries)
            self._entries.append(_Entry(key, bounds, variables))
        return _alone(self._atoms[key])

    def variable(self, key: Hashable, extent: int | None) -> Sum:
        """The sum for a loop variable that counts from 0 to below `extent`, which is None if it is dynamic."""
        if extent == 1:
            return Sum()
        return self._intern(key, (0, extent - 1 if extent else inf), frozenset([len(self._entries)]))

    def opaque(self, key: Hashable, operands: Iterable[Sum] = ()) -> Sum:
        return self._intern(key, (-inf, inf), frozenset().union(*map(self.variables, operands)))

    def key_of(self, atom: Atom) -> Hashable:
        return self._entries[atom].key

    def variables(self, index: Sum) -> frozenset[Atom]:
        return frozenset().union(*(self._entries[atom].variables for atom, _ in index.terms))

    def is_affine(self, index: Sum) -> bool:
        """Whether it is a sum of loop variables."""
        return all(atom in self._entries[atom].variables for atom, _ in index.terms)

    def divisions(self, index: Sum) -> list[Division]:
        """All divisions in a sum, inner ones first."""
        found = [key for atom, _ in index.terms if isinstance(key := self.key_of(atom), Division)]
        return [inner for division in found for inner in (*self.divisions(division.dividend), division)]

    def is_transparent(self, index: Sum) -> bool:
        """Whether it has no opaque atom."""
        sums = [index, *(division.dividend for division in self.divisions(index))]
        return all(self._entries[atom].bounds[0] > -inf for each in sums for atom, _ in each.terms)

    def bounds(self, index: Sum) -> Bounds:
        low: float = index.offset
        high: float = index.offset
        for atom, factor in index.terms:
            ends = [factor * end for end in self._entries[atom].bounds]
            low, high = low + min(ends), high + max(ends)
        return low, high

    # Arithmetic

    def add(self, left: Sum, right: Sum, factor: int = 1) -> Sum:
        """left + right * factor, with each remainder and its quotient put together again."""
        total = left.plus(right, factor)
        for atom, scale in total.terms:
            rest = self.key_of(atom)
            if isinstance(rest, Division) and rest.op == "index_mod" and (joined := self._joined(total, rest, scale)):
                return self.add(total.plus(_alone(atom), -scale), joined)
        return total

    def _joined(self, total: Sum, rest: Division, scale: int) -> Sum | None:
        """What takes the place of the term `rest * scale`, and cancels the quotient that `total` has for it."""
        quotient = self.divide(rest.dividend, rest.divisor)
        for atom, factor in total.terms:
            if factor != scale * rest.divisor:
                continue
            other = self.key_of(atom)
            if atom == quotient.atom:  # x % c + x / c * c
                return rest.dividend.times(scale).plus(quotient, -factor)
            if isinstance(other, Division) and other.op == "index_mod" and other.dividend == quotient:
                whole = self.modulo(rest.dividend, rest.divisor * other.divisor)  # x % c + x / c % d * c
                if whole.atom is not None:
                    return whole.times(scale).plus(_alone(atom), -factor)
        return None

    def divide(self, index: Sum, divisor: int) -> Sum:
        return self._divide(index, divisor)[0]

    def modulo(self, index: Sum, divisor: int) -> Sum:
        return self._divide(index, divisor)[1]

    def _divide(self, index: Sum, divisor: int) -> tuple[Sum, Sum]:
        """The quotient and the remainder. Both are valid only where `index` is not negative."""
        whole, rest = _split(index, divisor)
        low, high = self.bounds(rest)
        if low > -inf and high < inf and low // divisor == high // divisor:
            carried = Sum((), int(low // divisor))
            return whole.plus(carried), rest.plus(carried, -divisor)
        if low < 0:
            return self._division("index_div", index, divisor), self._division("index_mod", index, divisor)
        quotient, remainder = self._divide_rest(rest, divisor)
        return whole.plus(quotient), remainder

    def _divide_rest(self, rest: Sum, divisor: int) -> tuple[Sum, Sum]:
        for common in sorted({gcd(factor, divisor) for _, factor in rest.terms} - {1}, reverse=True):
            large, small = _split(rest, common)
            low, high = self.bounds(small)
            if low >= 0 and high < common and self.bounds(large)[0] >= 0:  # (4a + b) / 12 is a / 3 for b below 4
                quotient, remainder = self._divide(large, divisor // common)
                return quotient, small.plus(remainder, common)
        inner = None if rest.atom is None else self.key_of(rest.atom)
        if isinstance(inner, Division) and inner.op == "index_div":
            return self.divide(inner.dividend, inner.divisor * divisor), self._division("index_mod", rest, divisor)
        if isinstance(inner, Division) and inner.divisor % divisor == 0:
            quotient, remainder = self._divide(inner.dividend, divisor)
            return self.modulo(quotient, inner.divisor // divisor), remainder
        return self._division("index_div", rest, divisor), self._division("index_mod", rest, divisor)

    def _division(self, op: str, dividend: Sum, divisor: int) -> Sum:
        low, high = self.bounds(dividend)
        if op == "index_mod":
            bounds: Bounds = (0, divisor - 1)
        else:
            bounds = (max(low, 0) // divisor, high // divisor if high < inf else inf)
        return self._intern(Division(op, dividend, divisor), bounds, self.variables(dividend))

    # From and to the IR

    def apply(self, value: Value, operand: Callable[[Value], Sum]) -> Sum | None:
        """The sum that an instruction computes from its operands' sums, if it computes one."""
        if value.op == "const":
            return Sum((), signed(value))
        if value.op in ("add", "sub"):
            return self.add(operand(value.args[0]), operand(value.args[1]), 1 if value.op == "add" else -1)
        if value.op not in ("mul", "index_div", "index_mod"):
            return None
        left, right = map(operand, value.args)
        if value.op == "mul":
            if left.terms and right.terms:
                return None
            return left.times(right.offset) if left.terms else right.times(left.offset)
        if right.terms or right.offset <= 0:
            return None
        quotient, remainder = self._divide(left, right.offset)
        return quotient if value.op == "index_div" else remainder

    def build(self, b: Builder, index: Sum, type: Type, value_of: Callable[[Hashable], Value]) -> Value:
        """Builds the code of a sum. Outer variables are added first, so that inner loops share those steps."""
        total = constant(type, 0)
        for atom, factor in sorted(index.terms, key=lambda term: max(self._entries[term[0]].variables, default=-1)):
            key = self.key_of(atom)
            if isinstance(key, Division):
                term = b(key.op, self.build(b, key.dividend, type, value_of), key.divisor)
            else:
                term = b.resize(value_of(key), type, signed=True)
            if abs(factor) != 1:
                term = b.binary("mul", term, constant(type, factor))
            total = b.binary("sub" if factor == -1 else "add", total, term)
        return b.binary("add", total, constant(type, index.offset)) if index.offset else total


def _split(index: Sum, divisor: int) -> tuple[Sum, Sum]:
    """`index` as whole * divisor + rest."""
    whole = tuple((atom, factor // divisor) for atom, factor in index.terms if factor % divisor == 0)
    rest = tuple(term for term in index.terms if term[1] % divisor)
    return Sum(whole, index.offset // divisor), Sum(rest, index.offset % divisor)


def static(size: Value) -> int | None:
    return size.literal if size.op == "const" else None


class ValueIndices(Indices):
    """The sums of the values of one function. Each atom that is no division stands for a value."""

    _MOST_TERMS = 24  # past that a sum is data, not an index

    def __init__(self) -> None:
        super().__init__()
        self._sums: dict[Value, Sum] = {}

    def declare(self, variable: Value, extent: Value) -> Value:
        """Notes a loop variable's range, and gives what to use for it: itself, or 0 if that is all it can be."""
        if variable.op == "const":
            return variable
        self._sums[variable] = self.variable(variable, static(extent))
        return variable if self._sums[variable].terms else constant(variable.type, 0)

    def of(self, value: Value) -> Sum:
        if value not in self._sums:
            found = self.apply(value, self.of)
            if found is None or len(found.terms) > self._MOST_TERMS:
                found = self.opaque(value, [self.of(arg) for arg in value.args if arg.type.bits])
            self._sums[value] = found
        return self._sums[value]

    def simplified(self, b: Builder, index: Value) -> Value:
        if index.op == "const":
            return index
        found = self.of(index)
        is_plain = found.atom is not None and self.key_of(found.atom) is index
        return index if is_plain else self.value(b, found, index.type)

    def value(self, b: Builder, index: Sum, type: Type) -> Value:
        def value_of(key: Hashable) -> Value:
            assert isinstance(key, Value)
            return key

        return self.build(b, index, type, value_of)
