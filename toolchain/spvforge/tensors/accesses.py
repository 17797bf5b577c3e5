"""How a kernel's reads move through memory as each of its loops advances. Layouts and schedules follow from that."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Nest, Value, results_of
from spvforge.tensors import build, costs
from spvforge.tensors.dataflow import inputs_of
from spvforge.tensors.folds import as_fold, folds_of
from spvforge.tensors.indices import Division, Sum, ValueIndices

Order = tuple[int, ...]  # a tensor's dimensions, from the slowest in memory to the fastest

_SHORTEST_RUN = 4  # an index that wraps at a multiple of this still moves evenly for long enough


class Read(NamedTuple):
    element: Value
    position: Sum  # in its tensor's buffer, with a guess for each dynamic size
    steps: dict[Value, int | None]  # for each loop that it depends on, how far that moves it; None if unevenly
    fold_indices: tuple[Value, ...]  # of the folds around it
    guards: frozenset[Value] | None  # the loops that decide whether it is made; None if it always is

    @property
    def is_guarded(self) -> bool:
        return self.guards is not None

    @property
    def tensor(self) -> Value:
        return self.element.args[0]


class Accesses:
    """The reads of a body that runs for all indices below `sizes`. `orders` has the tensors that are not row-major."""

    def __init__(self, block: Block, sizes: Values, orders: Mapping[Value, Order] | None = None) -> None:
        self.block = block
        self.folds = folds_of(block)
        self.indices = ValueIndices()
        self.sizes: dict[Value, Value] = {}  # of each loop, by its index
        self.runs: dict[Value, int] = {}  # for a loop whose steps hold only up to each multiple of this
        self._orders = orders or {}
        self._loops: dict[Value, frozenset[Value]] = {}  # that each value depends on
        self._declare(block.params, sizes)
        self.reads = list(self._reads(block, (), None))

    def extent(self, *loops: Value) -> int:
        """The product of the loops' steps, with a guess for each dynamic one."""
        return costs.volume(self.sizes[loop] for loop in loops)

    def loops_of(self, value: Value) -> frozenset[Value]:
        return self._loops.get(value, frozenset())

    def moving(self, loops: Sequence[Value]) -> list[Value]:
        """The loops that have more than one step."""
        return [loop for loop in loops if not self.sizes[loop].is_literal(1)]

    def stepping_reads(self) -> list[Read]:
        """The reads that move as a fold around them advances."""
        return [read for read in self.reads if not read.steps.keys().isdisjoint(read.fold_indices)]

    def divisors(self, loop: Value) -> set[int]:
        """What the loop's index alone is divided by, in the positions of the reads."""
        index = self.indices.of(loop)
        found = (division for read in self.reads for division in self.indices.divisions(read.position))
        return {division.divisor for division in found if division.dividend == index}

    def _declare(self, loops: Values, sizes: Values) -> None:
        for loop, size in zip(loops, sizes):
            self.sizes[loop] = size
            if self.indices.declare(loop, size) is loop:
                self._loops[loop] = frozenset([loop])

    def _reads(self, block: Block, fold_indices: tuple[Value, ...], guards: frozenset[Value] | None) -> Iterator[Read]:
        for value in block.body:
            loops = frozenset().union(*[self._loops[each] for each in inputs_of(value) if each in self._loops])
            self._loops.update(dict.fromkeys((value, *results_of(value)), loops))
            if value.op == "element":
                position = self._position(value)
                yield Read(value, position, {each: self._step(position, each) for each in loops}, fold_indices, guards)
            elif isinstance(value, Nest) and value.op == "fold":
                fold = as_fold(value)
                self._declare(fold.indices, fold.extents)
                self._loops.update(dict.fromkeys(fold.totals, loops.union(self.moving(fold.indices))))
                yield from self._reads(fold.block, (*fold_indices, *fold.indices), guards)
            elif isinstance(value, Nest):
                deciding = frozenset(guards or ()).union(*map(self.loops_of, value.args))
                for nested in value.blocks:
                    self._loops.update(dict.fromkeys(nested.params, loops))
                    yield from self._reads(nested, fold_indices, deciding)

    def _position(self, element: Value) -> Sum:
        tensor, *indices = element.args
        sizes, position = build.sizes_of(tensor), Sum()
        for dimension in self._orders.get(tensor, range(len(indices))):
            position = position.times(costs.extent(sizes[dimension]))
            position = self.indices.add(position, self.indices.of(indices[dimension]))
        return position

    def _step(self, index: Sum, loop: Value) -> int | None:
        """How far one step of `loop` moves the index; None if unevenly."""
        total = 0
        for atom, factor in index.terms:
            key = self.indices.key_of(atom)
            if key is loop:
                total += factor
            elif isinstance(key, Division):
                inner = self._step(key.dividend, loop)
                if inner == 0:
                    continue
                if inner != 1 or key.divisor % _SHORTEST_RUN:
                    return None
                # Between two multiples of the divisor, the quotient stands still and the remainder counts along.
                self.runs[loop] = math.gcd(self.runs.get(loop, 0), key.divisor)
                if key.op == "index_mod":
                    total += factor
            elif isinstance(key, Value) and loop in self.loops_of(key):
                return None
        return total

    def merged(self, loops: Sequence[Value], least: int) -> list[Value]:
        """The last loops, as many as can run as one.

        A loop joins them if it continues them in each read, or while they have fewer than `least` steps.
        """
        first = len(loops) - 1
        while first > 0 and self.sizes[loops[first]].is_literal(1):  # so that one of them moves, if any does
            first -= 1
        is_plain = not any(read.is_guarded for read in self.reads)
        while first > 0 and all(self.sizes[loop].op == "const" for loop in loops[first - 1 :]):
            inner, outer, length = self.moving(loops[first:]), loops[first - 1], self.extent(*loops[first:])
            steps = [(read.steps.get(inner[-1], 0), read.steps.get(outer, 0)) for read in self.reads if inner]
            continues = is_plain and all(step is not None and step * length == outer_step for step, outer_step in steps)
            if not (continues or length < least or self.extent(outer) == 1):
                break
            first -= 1
        return list(loops[first:])
