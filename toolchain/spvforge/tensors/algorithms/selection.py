"""Top-k, in O(n log k) work.

A GPU merges runs. A CPU passes once over a long row, with the best so far in a heap, which most elements never enter.
"""

from functools import partial

from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build
from spvforge.tensors.algorithms.sorts import Precedes, first_by_merging, sort
from spvforge.tensors.build import Mutable, replaced

_LEAST_RATIO = 16  # of a row's length to k, from which a heap pays


def top_k(b: Builder, tensors: Values, dimension: int, k: Value, precedes: Precedes) -> list[Value]:
    """The first `k` elements of what `sort` gives. There must be that many."""
    sizes, by_merging = build.sizes_of(tensors[0]), partial(first_by_merging, b, tensors, dimension, k, precedes)
    is_static = k.op == sizes[dimension].op == "const"
    if is_static and sizes[dimension].literal < _LEAST_RATIO * k.literal:
        return by_merging()
    return build.by_device(
        b, replaced(sizes, dimension, k), partial(_by_heap, b, tensors, dimension, k, precedes), by_merging
    )


def _by_heap(b: Builder, tensors: Values, dimension: int, k: Value, precedes: Precedes) -> list[Value]:
    sizes = replaced(build.sizes_of(tensors[0]), dimension, k)

    def fill(outputs: list[Mutable]) -> None:
        rows = replaced(sizes, dimension, b("umin", k, 1))
        build.parallel(b, rows, lambda row: _Heap(b, tensors, dimension, precedes, outputs[0], row).take_all())

    (positions,) = build.filled(b, [build.empty(b, k.type, sizes)], fill)

    def chosen(at: list[Value]) -> Values:
        position = build.element(b, positions, at)
        return [*build.elements(b, tensors, replaced(at, dimension, position)), position]

    return sort(b, build.generate(b, sizes, chosen), dimension, partial(_stably, b, precedes))[:-1]


def _stably(b: Builder, precedes: Precedes, x: Values, y: Values) -> Value:
    """Whether `x` precedes `y`, with a tie broken by position. Each ends with its position."""
    return b.select(b("ult", x[-1], y[-1]), b.not_(precedes(y[:-1], x[:-1])), precedes(x[:-1], y[:-1]))


class _Heap:
    """The positions of a row's best elements so far, with that of the worst of them at the root."""

    def __init__(
        self, b: Builder, tensors: Values, dimension: int, precedes: Precedes, slots: Mutable, row: Values
    ) -> None:
        self._b = b
        self._tensors = tensors
        self._precedes = precedes
        self._slots = slots
        self._at = partial(replaced, row, dimension)
        self._k, self._length = slots.sizes[dimension], build.sizes_of(tensors[0])[dimension]

    def _element(self, position: Value) -> list[Value]:
        return [*build.elements(self._b, self._tensors, self._at(position)), position]

    def _held(self, slot: Value) -> list[Value]:
        return self._element(self._slots.load(self._at(slot)))

    def take_all(self) -> None:
        b, k, root = self._b, self._k, constant(self._k.type, 0)

        def add(at: list[Value], _: Values) -> Values:
            self._sink(at[0], b("sub", b("sub", k, 1), at[0]))
            return ()

        def challenge(at: list[Value], worst: list[Value]) -> Values:
            position = b("add", k, at[0])

            def replace() -> Values:
                self._sink(position, root)
                return self._held(root)[:-1]

            return b.if_(self._precedes(self._element(position)[:-1], worst), replace, lambda: worst)

        build.fold(b, [k], (), add)
        build.fold(b, [b("sub", self._length, k)], self._held(root)[:-1], challenge)

    def _sink(self, position: Value, slot: Value) -> None:
        """Puts an element that is later than all in the heap into a free slot, or as far below it as it belongs."""
        b, k, new = self._b, self._k, self._element(position)

        def head(params: list[Value]) -> tuple[Value, Values]:
            left = b("add", b("mul", params[0], 2), 1)

            def with_children() -> Values:
                right = b("umin", b("add", left, 1), b("sub", k, 1))
                child = b.select(_stably(b, self._precedes, self._held(left), self._held(right)), right, left)
                return [self._precedes(new[:-1], self._held(child)[:-1]), child]

            has_children = b("ult", left, k)
            sinks, child = b.if_(has_children, with_children, lambda: [has_children, left])
            return sinks, [params[0], child]

        def lift(_: Values, slots: Values) -> Values:
            self._slots.store(self._at(slots[0]), self._slots.load(self._at(slots[1])))
            return slots[1:]

        self._slots.store(self._at(b.loop([slot], head, lift)[0]), position)
