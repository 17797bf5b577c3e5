"""Scatters whose updates may collide. Those of one element are applied in row-major order, or as if they were.

| Updates | Method |
|---|---|
| never collide | one launch |
| are few, or run on the CPU | one launch, which loops over them |
| replace the element | an atomic maximum finds the last of each element, which alone is stored |
| are sums and the like of 32-bit integers | atomics |
| anything else | a stable sort by element, and a segmented scan |
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spvforge.ir.attributes import Update
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import I32, Type
from spvforge.tensors import build
from spvforge.tensors.algorithms.combiners import Combine, combiners
from spvforge.tensors.algorithms.scans import scan
from spvforge.tensors.algorithms.sorts import sort
from spvforge.tensors.build import Mutable

_FEW = 256
_ATOMIC = frozenset("add and or xor smin smax umin umax".split())


class Placement(NamedTuple):
    """Where the updates go. `place(indices)` gives whether the update there counts, and its indices in the targets.

    The updates' last `window` dimensions are a window that moves as a whole: two windows are the same elements or share
    none, and all of one counts or nothing. That is never needed, but then only one key is sorted for each window.
    """

    place: Callable[[list[Value]], tuple[Value, Values]]
    window: int = 0
    is_unique: bool = False


def scatter(
    b: Builder, index_type: Type, targets: Values, updates: Values, placement: Placement, combine: Combine
) -> list[Value]:
    """The targets, after each update has changed an element to `combine(element, update)`."""
    work = _Scatter(b, index_type, targets, updates, placement, combine)
    if placement.is_unique:
        return work.each_directly()
    if work.count.op == "const" and work.count.literal <= _FEW:
        return work.in_order()
    return build.by_device(b, build.sizes_of(targets[0]), work.in_order, work.in_parallel)


class _Scatter:
    def __init__(
        self, b: Builder, index_type: Type, targets: Values, updates: Values, placement: Placement, combine: Combine
    ) -> None:
        self._b = b
        self._index_type = index_type
        self._targets = targets
        self._updates = updates
        self._place = placement.place
        self._combine = combine
        self._sizes = sizes = build.sizes_of(updates[0])
        self._batch, self._window = sizes[: len(sizes) - placement.window], sizes[len(sizes) - placement.window :]
        self._corner = [constant(index_type, 0)] * placement.window
        self.count = build.product(b, self._batch, index_type)  # of windows

    def _changed(self, change: Callable[[list[Mutable]], object]) -> list[Value]:
        return build.update(self._b, self._targets, self._index_type, change)

    def _at_place(self, indices: list[Value], action: Callable[[Values], None]) -> None:
        counts, place = self._place(indices)
        self._b.if_(counts, lambda: action(place))

    def _apply(self, outputs: list[Mutable], indices: list[Value], place: Values) -> None:
        old = [output.load(place) for output in outputs]
        _store(outputs, place, self._combine(old, build.elements(self._b, self._updates, indices)))

    def _for_each(self, action: Callable[[list[Mutable], list[Value], Values], None]) -> list[Value]:
        """`action(outputs, indices, place)` runs for all updates that count, in parallel."""

        def change(outputs: list[Mutable]) -> None:
            build.parallel(self._b, self._sizes, lambda at: self._at_place(at, lambda to: action(outputs, at, to)))

        return self._changed(change)

    def _windows_if_any(self) -> list[Value]:
        """The extents of a launch that looks at each window's first element."""
        b = self._b
        has_elements = b("ne", build.product(b, self._window, self._index_type), 0)
        return [b.select(has_elements, self.count, 0)]

    def _indices(self, number: Value, window: Values) -> list[Value]:
        return [*build.delinearize(self._b, number, self._batch), *window]

    def each_directly(self) -> list[Value]:
        return self._for_each(self._apply)

    def in_order(self) -> list[Value]:
        def change(outputs: list[Mutable]) -> None:
            def step(window: Values, batch: Values) -> None:
                indices = [*batch, *window]
                self._at_place(indices, lambda place: self._apply(outputs, indices, place))

            build.parallel_loops(self._b, self._window, self._batch, step)

        return self._changed(change)

    def in_parallel(self) -> list[Value]:
        steps = combiners(self._b, self._targets, self._combine)
        if steps and steps[0] == "exchange":
            return self._last_only()
        if steps and _ATOMIC.issuperset(steps) and all(target.type.element is I32 for target in self._targets):
            return self._by_atomics(steps)
        return self._by_sorting(is_associative=bool(steps))

    def _by_atomics(self, steps: list[str]) -> list[Value]:
        def apply(outputs: list[Mutable], indices: list[Value], place: Values) -> None:
            for output, step, value in zip(outputs, steps, build.elements(self._b, self._updates, indices)):
                self._b.effect("atomic", I32, (output.address(place), value), Update(step))

        return self._for_each(apply)

    def _last_only(self) -> list[Value]:
        """Stores only the last update of each element.

        Only the places that are hit get a number, so the work does not grow with the targets.
        """
        b = self._b
        if self._index_type is not I32:
            build.require(b, b("ult", self.count, 1 << 32), "a scatter has more than 4,294,967,295 updates")

        def claim(lasts: Mutable, step: str, at: list[Value]) -> None:
            def with_number(place: Values) -> None:
                b.effect("atomic", I32, (lasts.address(place), b.resize(at[0], I32)), Update(step))

            self._at_place(self._indices(at[0], self._corner), with_number)

        def find_lasts(outputs: list[Mutable]) -> None:
            for step in ("exchange", "umax"):
                build.parallel(b, self._windows_if_any(), partial(claim, outputs[0], step))

        blank = build.empty(b, I32, build.sizes_of(self._targets[0]))
        (lasts,) = build.update(b, [blank], self._index_type, find_lasts)

        def apply(outputs: list[Mutable], indices: list[Value], place: Values) -> None:
            batch = indices[: len(self._batch)]
            number = b.resize(build.linearize(b, batch, self._batch, self._index_type), I32)
            last = build.element(b, lasts, self._place([*batch, *self._corner])[1])
            b.if_(b("eq", last, number), lambda: self._apply(outputs, indices, place))

        return self._for_each(apply)

    def _by_sorting(self, is_associative: bool) -> list[Value]:
        """Sorts the updates by their place, and combines them in a segmented scan.

        A segment has the updates of one window. Its first takes in the target, so its last is the result.
        """
        b, (count,) = self._b, self._windows_if_any()
        nowhere = constant(self._index_type, -1)

        def keyed(at: list[Value]) -> Values:
            counts, place = self._place(self._indices(at[0], self._corner))
            position = build.linearize(b, place, build.sizes_of(self._targets[0]), self._index_type)
            return [b.select(counts, position, nowhere), at[0]]

        keys, numbers = sort(b, build.generate(b, [count], keyed), 0, lambda x, y: b("ult", x[0], y[0]))

        def differs(position: Value, neighbour: Value) -> Value:
            """Whether `neighbour` is outside the segment of `position`, or outside the updates."""
            other = build.element(b, keys, [b.select(b("ult", neighbour, count), neighbour, position)])
            return b("or", b("uge", neighbour, count), b("ne", build.element(b, keys, [position]), other))

        def source(at: list[Value]) -> list[Value]:
            return self._indices(build.element(b, numbers, at[:1]), at[1:])

        def term(at: list[Value]) -> Values:
            is_first, values = differs(at[0], b("sub", at[0], 1)), build.elements(b, self._updates, source(at))
            counts, place = self._place(source(at))

            def with_target() -> Values:
                return self._combine(build.elements(b, self._targets, place), values)

            return [is_first, *b.if_(b("and", is_first, counts), with_target, lambda: values)]

        def segmented(totals: Values, terms: Values) -> Values:
            values = b.if_(terms[0], lambda: terms[1:], lambda: self._combine(totals[1:], terms[1:]))
            return [b("or", totals[0], terms[0]), *values]

        sizes = [count, *self._window]
        _, *totals = scan(b, build.generate(b, sizes, term), 0, segmented, is_associative)

        def finish(outputs: list[Mutable], at: list[Value]) -> None:
            def store() -> None:
                self._at_place(source(at), lambda place: _store(outputs, place, build.elements(b, totals, at)))

            b.if_(differs(at[0], b("add", at[0], 1)), store)

        return self._changed(lambda outputs: build.parallel(b, sizes, lambda at: finish(outputs, at)))


def _store(outputs: list[Mutable], place: Values, values: Values) -> None:
    for output, value in zip(outputs, values):
        output.store(place, value)
