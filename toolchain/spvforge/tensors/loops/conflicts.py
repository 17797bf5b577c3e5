"""Finds the conditions under which no step of a loop touches memory that another step writes.

An address is a polynomial in the loops' counters and in the sizes and strides, so a condition may be left to the run.
Two accesses to one buffer are apart if their ranges are, if they differ modulo a common factor, or if each step keeps
to a stretch of memory that is shorter than its stride, perhaps within each row of a wider stride. This is the range
test of Blume and Eigenmann, "The Range Test" (Supercomputing 1994).
"""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Block, Nest, Value, constant, root_of
from spvforge.ir.types import BOOL
from spvforge.tensors import build
from spvforge.tensors.indices import Sum
from spvforge.tensors.loops.aliases import Aliases
from spvforge.tensors.loops.bounds import ONE, Bounds
from spvforge.tensors.loops.counted import Counted, as_counted, varying_in
from spvforge.tensors.loops.stages import is_private, rank_of

_TRUE, _FALSE = constant(BOOL, 1), constant(BOOL, 0)
_TINY = 8  # a condition that holds only for sizes up to this is taken to fail
_MOST_SCRATCH = 1 << 26  # elements that the steps may allocate together


class _Access(NamedTuple):
    buffer: Value
    position: Sum
    is_write: bool


class Conflicts:
    """Builds the conditions for one loop, where `b` stands. `known` gives the new form of a value there."""

    def __init__(self, b: Builder, loop: Counted, aliases: Aliases, known: Callable[[Value], Value]) -> None:
        self._b, self._aliases, self._known = b, aliases, known
        self._varying = varying_in(loop.loop.blocks)
        bounds = self._bounds = Bounds(self._varying, may_assume=True)
        self._trips = bounds.extreme("smax", bounds.trips(loop), Sum())
        self._number = bounds.declare_counter(loop, self._trips)
        self._scratch: list[Sum] = []
        self._accesses = list(dict.fromkeys(self._accesses_in(loop.body)))

    def _accesses_in(self, block: Block) -> Iterator[_Access]:
        """The loads and stores, but for those to memory that a step allocates for itself."""
        bounds = self._bounds
        for value in block.body:
            if isinstance(value, Nest):
                if inner := as_counted(value):
                    bounds.declare_counter(inner, bounds.trips(inner))
                elif value.op in ("forall", "parallel"):
                    for index, extent in zip(value.blocks[0].params, value.args[: rank_of(value)]):
                        bounds.declare(index, extent)
                yield from (access for nested in value.blocks for access in self._accesses_in(nested))
            elif value.op == "new_buffer" and not is_private(value):
                self._scratch.append(bounds.of(value.args[0]))
            elif value.op in ("load", "store"):
                pointer = value.args[0]
                if not all(each in self._varying for each in self._aliases.origins.allocations(pointer)):
                    yield _Access(root_of(pointer), bounds.of(pointer.args[1]), value.op == "store")

    def memory_fits(self) -> Value:
        """Whether there is room for all steps to allocate at once."""
        bounds = self._bounds
        totals = [bounds.highest(bounds.product(self._trips, length)) for length in self._scratch]
        return build.all_of(self._b, [self._below(total, Sum((), _MOST_SCRATCH)) for total in totals])

    def conditions(self) -> list[Value]:
        """The conditions that must all hold for the steps to be independent."""
        found: dict[Value, None] = {}
        for first, second in combinations_with_replacement(self._accesses, 2):
            if first.is_write or second.is_write:
                found[self._apart(first, second)] = None
                if _FALSE in found:
                    return [_FALSE]
        return [*found, *(self._holds(total) for total in self._bounds.assumed)]

    def _holds(self, total: Sum) -> Value:
        """Builds whether a polynomial is not negative."""
        bounds = self._bounds
        return _TRUE if bounds.proves(total) else self._b("sge", bounds.build(self._b, total, self._known), 0)

    def _below(self, smaller: Sum | None, larger: Sum | None) -> Value:
        """Builds whether `smaller` is below `larger`. It is false if that could hold only for tiny sizes."""
        if smaller is None or larger is None:
            return _FALSE
        slack = larger.plus(smaller, -1).plus(ONE, -1)
        terms = self._bounds.terms(slack)
        degree = max((len(monomial) for monomial, _ in terms), default=0)
        leading = [factor for monomial, factor in terms if monomial and len(monomial) == degree]
        shrinks = leading and max(leading) < 0 and slack.offset <= _TINY * -sum(leading)
        is_hopeless = shrinks and not self._bounds.proves(slack)
        return _FALSE if is_hopeless else self._holds(slack)

    def _apart(self, first: _Access, second: _Access) -> Value:
        ways = self._in_one_buffer(first, second) if first.buffer is second.buffer else self._in_two(first, second)
        found = _FALSE
        for way in ways:
            found = self._b("or", found, way)
            if found is _TRUE:
                break
        return found

    def _in_two(self, first: _Access, second: _Access) -> Iterator[Value]:
        buffers = (first.buffer, second.buffer)
        are_fixed = self._varying.isdisjoint(buffers) and all(buffer.op != "view" for buffer in buffers)
        yield self._aliases.are_apart(
            *buffers, (self._known(buffers[0]), self._known(buffers[1])) if are_fixed else None
        )
        underlying = {buffer.args[0] if buffer.op == "reinterpret" else buffer for buffer in buffers}
        if are_fixed and len(underlying) == 1:
            yield from self._in_separate_ranges(first, second)

    def _in_separate_ranges(self, first: _Access, second: _Access) -> Iterator[Value]:
        for lower, upper in ((first, second), (second, first)):
            sizes = [types.bits_in_array(access.buffer.type.element.element) for access in (lower, upper)]
            sizes = [size // math.gcd(*sizes) for size in sizes]
            last = lower.position.plus(ONE).times(sizes[0]).plus(ONE, -1)
            yield self._below(self._bounds.highest(last), self._bounds.lowest(upper.position.times(sizes[1])))

    def _in_one_buffer(self, first: _Access, second: _Access) -> Iterator[Value]:
        """Conditions of which any one keeps two accesses to a buffer apart."""
        bounds, x, y = self._bounds, first.position, second.position
        if first.buffer in self._varying:
            return
        common = math.gcd(*(factor for _, factor in (*x.terms, *y.terms)))
        if common and (x.offset - y.offset) % common:
            yield _TRUE
        (stride, x_rest), (other, y_rest) = (bounds.divided(each, self._number) for each in (x, y))
        sign = bounds.sign(stride) if stride == other and stride != Sum() else 0
        if sign:
            within = partial(self._within_stride, stride.times(sign))
            yield within(x_rest, y_rest, None)
            for row in dict.fromkeys((*bounds.strides(x_rest), *bounds.strides(y_rest))):
                yield within(*self._without_rows(x_rest, y_rest, row), row)
        if x != y:
            yield from self._in_separate_ranges(first, second)

    def _without_rows(self, x: Sum, y: Sum, row: Sum) -> tuple[Sum, Sum]:
        """`x` and `y` less multiples of `row`, so that the two are as near to each other as they can be."""
        x, y = (self._bounds.divided(each, row)[1] for each in (x, y))
        if row.terms:
            return x, y
        rows = (2 * (x.offset - y.offset) + row.offset) // (2 * row.offset)  # their distance, to the nearest row
        return x, y.plus(row, rows)

    def _within_stride(self, stride: Sum, x: Sum, y: Sum, row: Sum | None) -> Value:
        """Whether `x` and `y` always differ by less than a stride, and all steps stay within a row."""
        bounds, tests = self._bounds, []
        for high, low in ((bounds.highest(x), bounds.lowest(y)), (bounds.highest(y), bounds.lowest(x))):
            if high is None or low is None:
                return _FALSE
            distance = high.plus(low, -1)
            tests.append(self._below(distance, stride))
            if row is not None:
                tests.append(self._below(distance.plus(bounds.product(stride, self._trips.plus(ONE, -1))), row))
        return reduce(partial(self._b, "and"), tests)
