"""What a GPU's schedules of a contraction share: a workgroup takes a block of the result through slices of the fold.

Its invocations together copy each side's slice into workgroup memory. What lies past the end of a side or of the fold
is read at the last index, and then not used.
"""

from collections.abc import Callable
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Global, Launch, Scope
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, VOID, WORKGROUP, Type
from spvforge.tensors import build
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import Contraction, Side
from spvforge.tensors.dataflow import needed
from spvforge.tensors.schedules.invocations import work

RUN = 4  # neighbours that one invocation takes, which a GPU loads and stores at once
DEPTH = 16  # steps of the fold in a slice
_PADDING = 16  # bytes after each step, so that neighbouring steps lie in different banks

Stage = Callable[[Value, Value], Value]  # what is kept of a side's value, given whether the fold has that step


class Slice(NamedTuple):
    """One side's part of a workgroup's block: for each step, `length` neighbours from `first` on."""

    side: Side
    extent: Value  # of the whole side
    first: Value
    length: int
    memory: list[Value]  # for each of the side's values
    pitch: int


class Blocks:
    """The blocks of a contraction's result, each with `shape` rows and columns, and `size` invocations.

    `held` gives a value's type in workgroup memory.
    """

    def __init__(
        self,
        code: Bufferize,
        space: Space,
        accesses: Accesses,
        contraction: Contraction,
        shape: tuple[int, int],
        size: int,
        held: Callable[[Type], Type],
    ) -> None:
        self._code, self._b, self._space, self._accesses = code, code.b, space, accesses
        self._contraction, self._fold = contraction, contraction.fold
        self._shape, self._size, self._held = shape, size, held
        self._sizes = accesses.sizes | dict(zip(self._fold.indices, code.operands(self._fold.extents)))
        self._steps = self._count(self._fold.indices)

    def _count(self, loops: Values) -> Value:
        return build.product(self._b, [self._sizes[loop] for loop in loops], self._code.index_type)

    def _set(self, loops: Values, position: Value) -> None:
        self._code.values.update(zip(loops, build.delinearize(self._b, position, [self._sizes[n] for n in loops])))

    def _clamped(self, index: Value, count: Value) -> Value:
        indices = self._code.indices
        if count.op == "const" and indices.bounds(indices.of(index))[1] < count.literal:
            return index
        return indices.declare(self._b("smin", index, self._b("sub", count, 1)), count)

    def _if_below(self, index: Value, count: Value, then: Callable[[Value], object]) -> None:
        def inside() -> None:
            then(self._clamped(index, count))

        if self._clamped(index, count) is index:
            inside()
        else:
            self._b.if_(self._b("slt", index, count), inside)

    def launch(self, block: Callable[[Slice, Slice, Value], None]) -> None:
        """Launches a workgroup for each block. `block` gets the rows, the columns and the invocation's number."""
        code, contraction, (rows, columns) = self._code, self._contraction, self._shape
        height, width = self._count(contraction.rows.loops), self._count(contraction.columns.loops)
        grid = [code.pieces(width, columns), code.pieces(height, rows), self._count(contraction.batch)]

        def workgroup() -> None:
            x, y, batch = (code.indices.declare(code.id("WorkgroupId", n), count) for n, count in enumerate(grid))
            self._set(contraction.batch, batch)
            block(
                self._slice(contraction.rows, height, y, rows),
                self._slice(contraction.columns, width, x, columns),
                code.indices.declare(code.id("LocalInvocationId"), code.index(self._size)),
            )

        build.launch(self._b, Launch("contract"), grid, [self._size], workgroup, work(code, self._space))

    def _slice(self, side: Side, extent: Value, number: Value, length: int) -> Slice:
        held = [self._held(value.type) for value in side.values]
        pitch = length + _PADDING // min([4, *map(types.size_of, held)])
        memory = [self.shared(type, DEPTH * pitch) for type in held]
        return Slice(side, extent, self._b("mul", number, length), length, memory, pitch)

    def shared(self, type: Type, count: int) -> Value:
        array = types.array(type, count, 0)
        return Value("global", types.pointer(array, WORKGROUP), (), Global(), self._b.at)

    def barrier(self) -> None:
        self._b.effect("barrier", VOID, (), Scope("Workgroup", buffers=False))

    def through_slices(
        self,
        slices: list[Slice],
        invocation: Value,
        stage: Stage,
        initial: Values,
        use: Callable[[Value, Values], Values],
    ) -> list[Value]:
        """Loops over the fold's slices. `use` gets the number of steps that are in memory, and the totals."""
        b, code = self._b, self._code

        def one_slice(at: list[Value], totals: list[Value]) -> Values:
            start = b("mul", at[0], DEPTH)
            for each in slices:
                self._copy(each, start, invocation, stage)
            self.barrier()
            depth = code.index(DEPTH) if self._is_whole() else b("smin", b("sub", self._steps, start), DEPTH)
            following = use(depth, totals)
            self.barrier()
            return following

        return code.loops([code.pieces(self._steps, DEPTH)], initial, one_slice)

    def _is_whole(self) -> bool:
        return self._steps.op == "const" and self._steps.literal % DEPTH == 0

    def _copy(self, slice: Slice, start: Value, invocation: Value, stage: Stage) -> None:
        """Copies a slice into workgroup memory.

        Neighbouring invocations read neighbouring elements, along the fold or along the side.
        """
        b, code, side = self._b, self._code, slice.side
        instructions = self._contraction.code_of(side.values)
        reads = [read for read in self._accesses.reads if read.steps.keys() & side.loops and read.fold_indices]
        is_along = all(read.steps.get(side.loops[-1]) != 1 for read in reads)
        loop = self._fold.indices[-1] if is_along else side.loops[-1]
        is_even = self._sizes[loop].op == "const" and self._sizes[loop].literal % RUN == 0
        is_plain = all(read.steps.get(loop) == 1 and not read.is_guarded for read in reads)
        run = RUN if is_even and is_plain and DEPTH * slice.length % (RUN * self._size) == 0 else 1
        shape = (slice.length, DEPTH // run) if is_along else (DEPTH, slice.length // run)

        def placed(first: Value, offset: Value, count: Value, unit: int) -> Value:
            whole = self._clamped(b("add", build.divide(b, first, code.index(unit)), offset), b("udiv", count, unit))
            return b("mul", whole, unit)

        def copy_run(number: Value) -> None:
            slow, fast = build.delinearize(b, number, [*map(code.index, shape)])
            index, depth = (slow, fast) if is_along else (fast, slow)
            across, along = (1, run) if is_along else (run, 1)
            position, step = placed(slice.first, index, slice.extent, across), placed(start, depth, self._steps, along)
            unclamped = b("add", start, b("mul", depth, along))
            exists = constant(BOOL, 1) if self._is_whole() else b("slt", unclamped, self._steps)
            values = []
            for n in range(run):
                self._set(side.loops, b("add", position, n % across))
                self._set(self._fold.indices, b("add", step, n % along))
                code.copy(instructions)
                values.append([stage(value, exists) for value in code.operands(side.values)])
            corner = b("add", b("mul", depth, along * slice.pitch), b("mul", index, across))
            for memory, column in zip(slice.memory, zip(*values)):
                for n, value in enumerate(column):
                    b.store(b.access(memory, b("add", corner, n * (slice.pitch if is_along else 1))), value)

        def turn(at: list[Value], _: Values) -> None:
            self._if_below(b("add", b("mul", at[0], self._size), invocation), runs, copy_run)

        runs = code.index(shape[0] * shape[1])
        code.loops([code.pieces(runs, self._size)], (), turn)

    def initial(self, rows: Slice, row: Value, columns: Slice, column: Value) -> Values:
        """The fold's first totals, for that place in the block."""
        for slice, index in ((rows, row), (columns, column)):
            self._set(slice.side.loops, self._clamped(self._b("add", slice.first, index), slice.extent))
        self._code.copy(needed(self._contraction.outside, self._fold.initial))
        return self._code.operands(self._fold.initial)

    def within(self, slice: Slice, index: Value, then: Callable[[], object]) -> None:
        """Turns to that row or column of the block, if the result has it."""

        def inside(position: Value) -> None:
            self._set(slice.side.loops, position)
            then()

        self._if_below(self._b("add", slice.first, index), slice.extent, inside)

    def finish(self, totals: Values) -> None:
        """Stores the element that `within` has turned to."""
        code, block = self._code, self._space.block
        code.values.update(zip(self._fold.nest.results, totals))
        code.copy(needed(self._contraction.outside, block.exit.args))
        code.finish(self._space, code.operands(block.params))
