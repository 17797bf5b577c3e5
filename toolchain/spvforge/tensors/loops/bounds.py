"""Bounds the integers inside a loop nest by polynomials in values that are known before it runs.

It eliminates the loops' variables from the inside out, after Fourier and Motzkin. So `min(i + t, n) - i` is at most
`t`. Unlike `indices`, it multiplies unknown sizes out, as the strides of dynamic shapes need. Nothing is taken to wrap.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial, reduce
from typing import NamedTuple

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, signed
from spvforge.ir.types import I64
from spvforge.tensors.indices import Sum
from spvforge.tensors.loops.counted import Counted

Monomial = tuple[int, ...]  # a product of atoms, sorted. The terms of a Sum are numbered monomials here.
ONE = Sum((), 1)
_MOST_TERMS = 32  # past that a sum is data, not an index
_MOST_STEPS = 2000  # of one elimination, which branches at each minimum and maximum


class _Extreme(NamedTuple):
    op: str  # "smin" or "smax"
    choices: tuple[Sum, ...]


class _Quotient(NamedTuple):
    """Rounded down, and 0 if the dividend is negative."""

    dividend: Sum
    divisor: Sum


class _Between(NamedTuple):
    """A value that changes. None stands for no bound."""

    value: Value
    low: Sum | None
    high: Sum | None


class Bounds:
    """Finds bounds that are polynomials in the known values: all but those in `varying`. None is no bound.

    Where the sign of a known factor matters, and `may_assume`, it is taken to be the usual one. The caller must then
    check that each of `assumed` is not negative.
    """

    def __init__(self, varying: Collection[Value], may_assume: bool = False) -> None:
        self.assumed: dict[Sum, None] = {}
        self._varying = varying
        self._may_assume = may_assume
        self._keys: list[Hashable] = []  # of each atom, which comes after those that it is made from
        self._atoms: dict[Hashable, int] = {}
        self._changing: set[int] = set()
        self._monomials: list[Monomial] = []
        self._numbers: dict[Monomial, int] = {}
        self._sums: dict[Value, Sum] = {}
        self._steps = 0

    # Polynomials

    def _term(self, atoms: Iterable[int], factor: int = 1) -> Sum:
        monomial = tuple(sorted(atoms))
        if not monomial:
            return Sum((), factor)
        if monomial not in self._numbers:
            self._numbers[monomial] = len(self._monomials)
            self._monomials.append(monomial)
        return Sum(((self._numbers[monomial], factor),))

    def terms(self, total: Sum) -> list[tuple[Monomial, int]]:
        """The monomials and their factors, with the offset as the last if there is one."""
        terms = [(self._monomials[number], factor) for number, factor in total.terms]
        return [*terms, ((), total.offset)] if total.offset else terms

    def _atom(self, key: Hashable, changes: bool) -> Sum:
        if key not in self._atoms:
            self._atoms[key] = len(self._keys)
            if changes:
                self._changing.add(self._atoms[key])
            self._keys.append(key)
        return self._term([self._atoms[key]])

    def product(self, left: Sum, right: Sum) -> Sum:
        terms = (self._term(x + y, m * n) for x, m in self.terms(left) for y, n in self.terms(right))
        return reduce(Sum.plus, terms, Sum())

    def divided(self, total: Sum, divisor: Sum) -> tuple[Sum, Sum]:
        """`total` as quotient * divisor + rest, for a divisor of one term. No term of the rest is a multiple of it."""
        ((atoms, scale),) = self.terms(divisor)
        quotient = Sum()
        for monomial, factor in self.terms(total):
            if factor % scale == 0 and Counter(atoms) <= Counter(monomial):
                quotient = quotient.plus(self._term((Counter(monomial) - Counter(atoms)).elements(), factor // scale))
        return quotient, total.plus(self.product(quotient, divisor), -1)

    def is_known(self, total: Sum) -> bool:
        return all(self._changing.isdisjoint(monomial) for monomial, _ in self.terms(total))

    def strides(self, total: Sum) -> list[Sum]:
        """The known part of each term that changes, without its sign."""
        changing = [term for term in self.terms(total) if not self._changing.isdisjoint(term[0])]
        return [self._term([a for a in atoms if a not in self._changing], abs(factor)) for atoms, factor in changing]

    def extreme(self, op: str, *choices: Sum) -> Sum:
        best: dict[Hashable, Sum] = {}  # of those that differ by a constant
        for choice in sorted(choices, reverse=op == "smax"):
            best.setdefault(choice.terms, choice)
        if len(best) == 1:
            return next(iter(best.values()))
        return self._atom(_Extreme(op, tuple(best.values())), not all(map(self.is_known, choices)))

    def _quotient(self, dividend: Sum, divisor: Sum) -> Sum:
        if divisor == ONE:
            return dividend
        if not dividend.terms and not divisor.terms:
            return Sum((), max(dividend.offset, 0) // max(divisor.offset, 1))
        return self._atom(_Quotient(dividend, divisor), not self.is_known(dividend))

    # From the IR

    def declare(self, index: Value, extent: Value) -> Sum:
        """Notes that `index` counts from 0 to below `extent`."""
        self._sums[index] = self._atom(_Between(index, Sum(), self.of(extent).plus(ONE, -1)), changes=True)
        return self._sums[index]

    def trips(self, loop: Counted) -> Sum:
        """How often it runs, if it runs at all."""
        step, last = self.of(loop.step), self.of(loop.stop).plus(self.of(loop.start), -1).plus(ONE, -1)
        return self._quotient(last, step if self.is_known(step) else ONE).plus(ONE)

    def declare_counter(self, loop: Counted, trips: Sum) -> Sum:
        """Notes a loop's counter, and gives the variable that numbers its steps."""
        number = self._atom(_Between(loop.counter, Sum(), trips.plus(ONE, -1)), changes=True)
        step = self.of(loop.step)
        self._sums[loop.counter] = self.of(loop.start).plus(self.product(number, step if self.is_known(step) else ONE))
        return number

    def of(self, value: Value) -> Sum:
        """The polynomial of a value. Loops must be declared before the values that are made from their variables."""
        if value not in self._sums:
            found = self._expanded(value) if value.type.bits >= 32 or value.op == "const" else None
            if found is None or len(found.terms) > _MOST_TERMS:
                changes = value in self._varying
                found = self._atom(_Between(value, None, None) if changes else value, changes)
            self._sums[value] = found
        return self._sums[value]

    def _expanded(self, value: Value) -> Sum | None:
        op, args = value.op, value.args
        if op == "const":
            return Sum((), signed(value))
        if op in ("add", "sub"):
            return self.of(args[0]).plus(self.of(args[1]), 1 if op == "add" else -1)
        if op == "mul":
            return self.product(*map(self.of, args))
        if op == "shl" and args[1].op == "const":
            return self.of(args[0]).times(1 << args[1].literal)
        if op == "sext" and args[0].type.bits >= 32:
            return self.of(args[0])
        if op in ("smin", "smax"):
            return self.extreme(op, *map(self.of, args))
        if value in self._varying and (ends := self._ends(value)):
            return self._atom(_Between(value, *ends), changes=True)
        return None

    def _ends(self, value: Value) -> tuple[Sum | None, Sum | None] | None:
        op, args = value.op, value.args
        if op == "select":
            choices = [self.of(choice) for choice in args[1:]]
            return self.extreme("smin", *choices), self.extreme("smax", *choices)
        if op == "zext" and args[0].type.bits < 32:
            return Sum(), Sum((), (1 << args[0].type.bits) - 1)
        if len(args) != 2 or args[1].op != "const" or (number := signed(args[1])) <= 0:
            return None
        if op in ("and", "umin", "urem", "index_mod"):
            return Sum(), Sum((), number if op in ("and", "umin") else number - 1)
        if op in ("index_div", "sdiv", "ashr"):
            divisor = Sum((), 1 << number if op == "ashr" else number)
            low = Sum() if op == "index_div" else None
            return low, self._quotient(self.of(args[0]), divisor)
        return None

    # Bounds

    def sign(self, factor: Sum) -> int:
        """1 if it is never negative, -1 if it is never positive, else 0."""
        if not self.is_known(factor):
            return 0
        for sign in (1, -1):
            if self.proves(factor.times(sign)):
                return sign
        if not self._may_assume:
            return 0
        sign = -1 if all(number < 0 for _, number in factor.terms) else 1
        self.assumed[factor.times(sign)] = None
        return sign

    def highest(self, total: Sum) -> Sum | None:
        self._steps = 0
        return self._highest(total)

    def lowest(self, total: Sum) -> Sum | None:
        negated = self.highest(total.times(-1))
        return None if negated is None else negated.times(-1)

    def _highest(self, total: Sum) -> Sum | None:
        """An upper bound. It replaces the innermost atom that changes by its own bound, until none is left."""
        atom = max((a for monomial, _ in self.terms(total) for a in monomial if a in self._changing), default=None)
        if atom is None:
            return total
        self._steps += 1
        (factor, rest), key = self.divided(total, self._term([atom])), self._keys[atom]
        sign = self.sign(factor)
        if not sign or self._steps > _MOST_STEPS:
            return None

        def at(end: Sum | None) -> Sum | None:
            return None if end is None else self._highest(rest.plus(self.product(factor, end)))

        if isinstance(key, _Between):
            return at(key.high if sign > 0 else key.low)
        if isinstance(key, _Quotient):
            if sign < 0:
                return at(Sum())
            dividend = self._highest(key.dividend)
            return None if dividend is None else at(self._quotient(dividend, key.divisor))
        assert isinstance(key, _Extreme)
        found = [end for end in map(at, key.choices) if end is not None]
        is_greatest_choice = key.op == ("smax" if sign > 0 else "smin")
        if is_greatest_choice:  # so each choice needs a bound; otherwise that of any one will do
            return self.extreme("smax", *found) if len(found) == len(key.choices) else None
        constants = [] if self._may_assume else [end for end in found if not end.terms]  # they make the better code
        return self.extreme("smin", *(constants or found)) if found else None

    def proves(self, total: Sum, depth: int = 8) -> bool:
        """Whether a known polynomial is never negative."""
        terms = self.terms(total)
        if all(factor > 0 and all(map(self._is_natural, monomial)) for monomial, factor in terms):
            return True
        if depth == 0:
            return False
        for monomial, factor in sorted(terms, reverse=True):
            if len(monomial) == 1 and isinstance(key := self._keys[monomial[0]], _Extreme):
                rest = total.plus(self._term(monomial, factor), -1)
                holds = (self.proves(rest.plus(choice, factor), depth - 1) for choice in key.choices)
                is_greatest_choice = key.op == ("smax" if factor > 0 else "smin")
                return any(holds) if is_greatest_choice else all(holds)
        return False

    def _is_natural(self, atom: int) -> bool:
        key = self._keys[atom]
        if isinstance(key, _Extreme):
            holds = map(self.proves, key.choices)
            return any(holds) if key.op == "smax" else all(holds)
        return isinstance(key, _Quotient)

    def build(self, b: Builder, total: Sum, value_of: Callable[[Value], Value]) -> Value:
        """A known polynomial, as an i64. `value_of` gives the new form of a known value."""
        built = partial(self.build, b, value_of=value_of)

        def atom(number: int) -> Value:
            key = self._keys[number]
            if isinstance(key, _Extreme):
                return reduce(partial(b, key.op), map(built, key.choices))
            if isinstance(key, _Quotient):
                return b("udiv", b("smax", built(key.dividend), 0), b("smax", built(key.divisor), 1))
            assert isinstance(key, Value)
            return b.resize(value_of(key), I64, signed=True)

        products = (reduce(partial(b, "mul"), map(atom, atoms), constant(I64, n)) for atoms, n in self.terms(total))
        return reduce(partial(b, "add"), products, constant(I64, 0))


def static_product(bounds: Iterable[Sum]) -> int:
    """The product of the bounds that are constants."""
    return math.prod(bound.offset for bound in bounds if not bound.terms)
