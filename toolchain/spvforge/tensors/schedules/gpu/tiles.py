"""The schedule of a contraction on a GPU.

A workgroup computes a block of the result. Its invocations together copy a slice of each side into workgroup memory,
and then each takes its own tile of totals, in registers, through that slice. See Volkov and Demmel, "Benchmarking GPUs
to tune dense linear algebra" (2008).
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Global, Launch, Scope
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.ir.types import I32, VOID, WORKGROUP, Type
from spvforge.tensors import build
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import Contraction, Side
from spvforge.tensors.folds import needed
from spvforge.tensors.schedules.invocations import WORKGROUP_SIZE, work

_RUN = 4  # neighbours that one invocation takes, which a GPU loads and stores at once
_DEPTH = 16  # steps of the fold in a slice
_MEMORY = 16_384  # bytes of a workgroup, all that Vulkan promises
_MOST_TOTALS = 32  # words; with more, few invocations fit in a GPU's registers at once
_LEAST_WORK = 1 << 15  # steps of all elements, below which the plain schedule's shorter code is as fast
_ENOUGH_BLOCKS = 16


class Tiling(NamedTuple):
    height: int  # of an invocation's tile, whose width is _RUN
    down: int  # invocations in a workgroup
    across: int

    @property
    def rows(self) -> int:
        return self.height * self.down

    @property
    def columns(self) -> int:
        return _RUN * self.across


def tiling_for(accesses: Accesses, contraction: Contraction) -> Tiling | None:
    rows, columns, fold = contraction.rows, contraction.columns, contraction.fold
    height, width, batches = (accesses.extent(*loops) for loops in (rows.loops, columns.loops, contraction.batch))
    if min(height, width) < _RUN or height * width * batches * accesses.extent(*fold.indices) < _LEAST_WORK:
        return None

    def words(values: Values) -> int:
        return sum(_staged_type(value.type).bits // 32 for value in values)

    def fits(tiling: Tiling) -> bool:
        memory = (
            4 * _DEPTH * ((tiling.rows + _RUN) * words(rows.values) + (tiling.columns + _RUN) * words(columns.values))
        )
        size = tiling.down * tiling.across
        has_few_copies = size <= WORKGROUP_SIZE and tiling.rows + tiling.columns <= 1.5 * size
        return memory <= _MEMORY and has_few_copies and tiling.height * _RUN * words(fold.totals) <= _MOST_TOTALS

    def cost(tiling: Tiling) -> float:
        blocks = batches * -(-height // tiling.rows) * -(-width // tiling.columns)
        loads = tiling.down * tiling.across * (tiling.height + _RUN) + 8 * (tiling.rows + tiling.columns)
        return math.sqrt(blocks * max(blocks, _ENOUGH_BLOCKS)) * (tiling.rows * tiling.columns + 2 * loads)

    shapes = (Tiling(*shape) for shape in product((8, 4, 2), (4, 8, 16, 32), (4, 8, 16, 32)))
    return min(filter(fits, shapes), key=cost, default=None)


def _staged_type(type: Type) -> Type:
    """Neighbours in one word could not be stored without atomics."""
    return type if type.bits >= 32 else I32


def _staged(b: Builder, value: Value) -> Value:
    return value if value.type.bits >= 32 else b.resize(b.bits(value), I32)


def _unstaged(b: Builder, held: Value, type: Type) -> Value:
    return held if type.bits >= 32 else b.convert("bitcast", b.resize(held, types.integer(type.bits)), type)


class _Slice(NamedTuple):
    """One side's part of a workgroup's block: for each step, `length` neighbours from `first` on."""

    side: Side
    extent: Value  # of the whole side
    first: Value
    length: int
    memory: list[Value]

    @property
    def pitch(self) -> int:
        """Padded, so that neighbouring steps lie in different banks."""
        return self.length + _RUN


class Tiles:
    """What lies past the end of a side or of the fold is read at the last index, and then not used."""

    def __init__(
        self, code: Bufferize, space: Space, accesses: Accesses, contraction: Contraction, tiling: Tiling
    ) -> None:
        self._code, self._b, self._space, self._accesses = code, code.b, space, accesses
        self._contraction, self._fold, self._tiling = contraction, contraction.fold, tiling
        self._size = tiling.down * tiling.across
        self._sizes = accesses.sizes | dict(zip(self._fold.indices, code.operands(self._fold.extents)))
        self._steps = self._count(self._fold.indices)

    def _count(self, loops: Values) -> Value:
        return build.product(self._b, [self._sizes[loop] for loop in loops], self._code.index_type)

    def _pieces(self, count: Value, size: int) -> Value:
        return compound.ceil_divide_unsigned(self._b, count, self._code.index(size))

    def _set(self, loops: Values, position: Value) -> None:
        self._code.values.update(zip(loops, build.delinearize(self._b, position, [self._sizes[n] for n in loops])))

    def _clamped(self, index: Value, count: Value) -> Value:
        indices = self._code.indices
        if count.op == "const" and indices.bounds(indices.of(index))[1] < count.literal:
            return index
        return indices.declare(self._b("smin", index, self._b("sub", count, 1)), count)

    def launch(self) -> None:
        code, contraction, tiling = self._code, self._contraction, self._tiling
        height, width = self._count(contraction.rows.loops), self._count(contraction.columns.loops)
        grid = [self._pieces(width, tiling.columns), self._pieces(height, tiling.rows), self._count(contraction.batch)]

        def workgroup() -> None:
            x, y, batch = (code.indices.declare(code.id("WorkgroupId", n), count) for n, count in enumerate(grid))
            self._set(contraction.batch, batch)
            self._block(
                self._slice(contraction.rows, height, y, tiling.rows),
                self._slice(contraction.columns, width, x, tiling.columns),
                code.indices.declare(code.id("LocalInvocationId"), code.index(self._size)),
            )

        build.launch(self._b, Launch("contract"), grid, [self._size], workgroup, work(code, self._space))

    def _slice(self, side: Side, count: Value, number: Value, length: int) -> _Slice:
        held = [_staged_type(value.type) for value in side.values]
        arrays = [types.array(type, _DEPTH * (length + _RUN), types.size_of(type)) for type in held]
        memory = [Value("global", types.pointer(array, WORKGROUP), (), Global(), self._b.at) for array in arrays]
        return _Slice(side, count, self._b("mul", number, length), length, memory)

    def _block(self, rows: _Slice, columns: _Slice, invocation: Value) -> None:
        b, code, tiling = self._b, self._code, self._tiling
        y, x = build.delinearize(b, invocation, [code.index(tiling.down), code.index(tiling.across)])
        top, left = b("mul", y, tiling.height), b("mul", x, _RUN)
        first_row, first_column = b("add", rows.first, top), b("add", columns.first, left)
        initial: list[Value] = []
        for row, column in product(range(tiling.height), range(_RUN)):
            self._set(rows.side.loops, self._clamped(b("add", first_row, row), rows.extent))
            self._set(columns.side.loops, self._clamped(b("add", first_column, column), columns.extent))
            code.copy(needed(self._contraction.outside, self._fold.initial))
            initial += code.operands(self._fold.initial)

        def step(at: list[Value], totals: list[Value]) -> Values:
            return self._step(
                self._read(rows, at[0], top, tiling.height), self._read(columns, at[0], left, _RUN), totals
            )

        def one_slice(at: list[Value], totals: list[Value]) -> Values:
            start = b("mul", at[0], _DEPTH)
            for each in (rows, columns):
                self._copy(each, start, invocation)
            self._barrier()
            is_whole = self._steps.op == "const" and self._steps.literal % _DEPTH == 0
            depth = code.index(_DEPTH) if is_whole else b("smin", b("sub", self._steps, start), _DEPTH)
            totals = code.loops([depth], totals, step)
            self._barrier()
            return totals

        def finish_row(at: list[Value], totals: list[Value]) -> Values:
            """The next rows move up, so that this code stands once and the totals stay in registers."""
            row, own = b("add", first_row, at[0]), _RUN * len(self._fold.totals)
            self._if_below(row, rows.extent, partial(self._finish, rows, columns, first_column, totals[:own]))
            return totals[own:] + totals[:own]

        code.loops(
            [code.index(tiling.height)], code.loops([self._pieces(self._steps, _DEPTH)], initial, one_slice), finish_row
        )

    def _barrier(self) -> None:
        self._b.effect("barrier", VOID, (), Scope("Workgroup", buffers=False))

    def _copy(self, slice: _Slice, start: Value, invocation: Value) -> None:
        """Neighbouring invocations read neighbouring elements, along the fold or along the side."""
        b, code, side = self._b, self._code, slice.side
        instructions = self._contraction.code_of(side.values)
        reads = [read for read in self._accesses.reads if read.steps.keys() & side.loops and read.fold_indices]
        is_along = all(read.steps.get(side.loops[-1]) != 1 for read in reads)
        loop = self._fold.indices[-1] if is_along else side.loops[-1]
        is_even = self._sizes[loop].op == "const" and self._sizes[loop].literal % _RUN == 0
        is_plain = all(read.steps.get(loop) == 1 and not read.is_guarded for read in reads)
        run = _RUN if is_even and is_plain and _DEPTH * slice.length % (_RUN * self._size) == 0 else 1
        shape = (slice.length, _DEPTH // run) if is_along else (_DEPTH, slice.length // run)

        def placed(first: Value, offset: Value, count: Value, unit: int) -> Value:
            whole = self._clamped(b("add", build.divide(b, first, code.index(unit)), offset), b("udiv", count, unit))
            return b("mul", whole, unit)

        def copy_run(number: Value) -> None:
            slow, fast = build.delinearize(b, number, [*map(code.index, shape)])
            index, depth = (slow, fast) if is_along else (fast, slow)
            across, along = (1, run) if is_along else (run, 1)
            position, step = placed(slice.first, index, slice.extent, across), placed(start, depth, self._steps, along)
            values = []
            for n in range(run):
                self._set(side.loops, b("add", position, n % across))
                self._set(self._fold.indices, b("add", step, n % along))
                code.copy(instructions)
                values.append([_staged(b, value) for value in code.operands(side.values)])
            corner = b("add", b("mul", depth, along * slice.pitch), b("mul", index, across))
            for memory, column in zip(slice.memory, zip(*values)):
                for n, value in enumerate(column):
                    b.store(b.access(memory, b("add", corner, n * (slice.pitch if is_along else 1))), value)

        def turn(at: list[Value], _: Values) -> None:
            self._if_below(b("add", b("mul", at[0], self._size), invocation), runs, copy_run)

        runs = code.index(shape[0] * shape[1])
        code.loops([self._pieces(runs, self._size)], (), turn)

    def _read(self, slice: _Slice, depth: Value, offset: Value, count: int) -> list[dict[Value, Value]]:
        """For each of `count` neighbours, the side's values."""
        b, first = self._b, self._b("add", self._b("mul", depth, slice.pitch), offset)
        run = min(count, _RUN)
        found: list[dict[Value, Value]] = [{} for _ in range(count)]
        for memory, value in zip(slice.memory, slice.side.values):
            size = run * types.size_of(_staged_type(value.type))
            vectors = [b.vector_load(b.access(memory, b("add", first, n)), run, size) for n in range(0, count, run)]
            for n, values in enumerate(found):
                values[value] = _unstaged(b, b.extract(vectors[n // run], n % run), value.type)
        return found

    def _step(self, rows: list[dict[Value, Value]], columns: list[dict[Value, Value]], totals: Values) -> Values:
        code, fold = self._code, self._fold
        following: list[Value] = []
        for row, column in product(rows, columns):
            code.values.update({**row, **column, **dict(zip(fold.totals, totals[len(following) :]))})
            code.copy(self._contraction.step)
            following += code.operands(fold.block.exit.args)
        return following

    def _if_below(self, index: Value, count: Value, then: Callable[[Value], object]) -> None:
        def inside() -> None:
            then(self._clamped(index, count))

        if self._clamped(index, count) is index:
            inside()
        else:
            self._b.if_(self._b("slt", index, count), inside)

    def _finish(self, rows: _Slice, columns: _Slice, first_column: Value, totals: Values, row: Value) -> None:
        code, block, results = self._code, self._space.block, self._fold.nest.results

        def element(totals: Values, column: Value) -> None:
            self._set(columns.side.loops, column)
            code.values.update(zip(results, totals))
            code.copy(needed(self._contraction.outside, block.exit.args))
            code.finish(self._space, code.operands(block.params))

        self._set(rows.side.loops, row)
        for n in range(_RUN):
            own = totals[n * len(results) :]
            self._if_below(self._b("add", first_column, n), columns.extent, partial(element, own))
