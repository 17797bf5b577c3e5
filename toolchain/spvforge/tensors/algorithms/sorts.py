"""A stable merge sort, and top-k as a merge sort that drops all but the first k of each run.

Each pass is one launch that merges pairs of sorted runs. An invocation finds where its few outputs start in the two
runs by a binary search, as in Odeh, Green, Mwassi, Shmueli and Birk, "Merge Path" (2012).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build
from spvforge.tensors.build import Mutable, replaced

Precedes = Callable[[Values, Values], Value]  # whether the first elements must come before the second

_TILE = 32  # outputs of one invocation


def sort(b: Builder, tensors: Values, dimension: int, precedes: Precedes) -> list[Value]:
    """Sorts all tensors together. Elements of which neither precedes the other keep their order.

    If `precedes` is no strict weak order, elements may be repeated or lost, but no access is out of range.
    """
    return _merged(b, tensors, dimension, build.sizes_of(tensors[0])[dimension], precedes)


def first_by_merging(b: Builder, tensors: Values, dimension: int, k: Value, precedes: Precedes) -> list[Value]:
    """The first `k` elements of what `sort` gives, in O(n log k) work. There must be that many."""
    merged = _merged(b, tensors, dimension, k, precedes)
    sizes = replaced(build.sizes_of(tensors[0]), dimension, k)
    return build.generate(b, sizes, lambda indices: build.elements(b, merged, indices))


def _merged(b: Builder, tensors: Values, dimension: int, kept: Value, precedes: Precedes) -> list[Value]:
    """Sorts by merging ever longer runs. Only the first `kept` elements of each row are defined."""
    sizes = build.sizes_of(tensors[0])
    length = sizes[dimension]

    def held_in(buffers: Values) -> list[Value]:
        return [build.stored(b, buffer, tensor.type.element, sizes) for buffer, tensor in zip(buffers, tensors)]

    def next_pass(params: list[Value], buffers: Values) -> Values:
        width, runs = params[0], held_in(buffers)
        merged = build.filled(b, runs, _Pass(b, runs, dimension, width, kept, precedes).launch)
        return [b("shl", width, 1), *(build.buffer_of(b, tensor) for tensor in merged)]

    initial = [constant(length.type, 1), *(build.buffer_of(b, tensor) for tensor in tensors)]
    return held_in(b.loop(initial, lambda params: (b("ult", params[0], length), params[1:]), next_pass))


class _Run(NamedTuple):
    start: Value
    length: Value


class _Pass(NamedTuple):
    """Merges the sorted runs that start at the multiples of `width`."""

    b: Builder
    tensors: Values
    dimension: int
    width: Value
    kept: Value
    precedes: Precedes

    def launch(self, outputs: list[Mutable]) -> None:
        b, sizes = self.b, build.sizes_of(self.tensors[0])
        both = b("shl", self.width, 1)
        pairs = compound.ceil_divide_unsigned(b, sizes[self.dimension], both)
        tiles = compound.ceil_divide_unsigned(b, b("umin", both, self.kept), constant(both.type, _TILE))
        build.parallel(b, replaced(sizes, self.dimension, b("mul", pairs, tiles)), partial(self._tile, outputs, tiles))

    def _run_at(self, start: Value) -> _Run:
        b = self.b
        remaining = b("smax", b("sub", build.sizes_of(self.tensors[0])[self.dimension], start), 0)
        return _Run(start, b("umin", remaining, b("umin", self.width, self.kept)))

    def _read(self, row: Values, position: Value) -> list[Value]:
        return build.elements(self.b, self.tensors, replaced(row, self.dimension, position))

    def _tile(self, outputs: list[Mutable], tiles: Value, row: list[Value]) -> None:
        b = self.b
        pair, first = b("udiv", row[self.dimension], tiles), b("mul", b("urem", row[self.dimension], tiles), _TILE)
        left = self._run_at(b("mul", pair, b("shl", self.width, 1)))
        right = self._run_at(b("add", left.start, self.width))
        total = b("umin", b("add", left.length, right.length), self.kept)

        def overtakes(from_left: Value, from_right: Value) -> Value:
            earlier = self._read(row, b("add", left.start, from_left))
            return self.precedes(self._read(row, b("add", right.start, from_right)), earlier)

        def narrowed(_: Values, bounds: Values) -> Values:
            low, high = bounds
            middle = b("lshr", b("add", low, high), 1)
            is_too_many = overtakes(middle, b("sub", b("sub", first, middle), 1))
            return [b.select(is_too_many, low, b("add", middle, 1)), b.select(is_too_many, middle, high)]

        def step(at: list[Value], taken: list[Value]) -> Values:
            position = b("add", first, at[0])
            from_left, from_right = taken[0], b("sub", position, taken[0])
            has_right = b("ult", from_right, right.length)
            has_both = b("and", has_right, b("ult", from_left, left.length))
            (takes_right,) = b.if_(has_both, lambda: [overtakes(from_left, from_right)], lambda: [has_right])
            source = b.select(takes_right, b("add", right.start, from_right), b("add", left.start, from_left))
            for output, element in zip(outputs, self._read(row, source)):
                output.store(replaced(row, self.dimension, b("add", left.start, position)), element)
            return [b.select(takes_right, from_left, b("add", from_left, 1))]

        def merge() -> None:
            bounds = [b("smax", b("sub", first, right.length), 0), b("umin", first, left.length)]
            from_left, _ = b.loop(bounds, lambda bounds: (b("ult", *bounds), bounds), narrowed)
            build.fold(b, [b("umin", b("sub", total, first), _TILE)], [from_left], step)

        b.if_(b("ult", first, total), merge)
