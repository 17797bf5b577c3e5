"""The schedule of a contraction on a GPU.

Each invocation takes its own tile of totals, in registers, through the workgroup's slices. See Volkov and Demmel,
"Benchmarking GPUs to tune dense linear algebra" (2008).
"""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.ir.types import I32, Type
from spvforge.tensors import build
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import Contraction
from spvforge.tensors.costs import ceil_divide
from spvforge.tensors.schedules.gpu.slices import DEPTH, RUN, Blocks, Slice
from spvforge.tensors.schedules.invocations import WORKGROUP_SIZE

_MEMORY = 16_384  # bytes of a workgroup, all that Vulkan promises
_MOST_TOTALS = 32  # words; with more, few invocations fit in a GPU's registers at once
_LEAST_WORK = 1 << 15  # steps of all elements, below which the plain schedule's shorter code is as fast
_ENOUGH_BLOCKS = 16


class Tiling(NamedTuple):
    height: int  # of an invocation's tile, whose width is RUN
    down: int  # invocations in a workgroup
    across: int

    @property
    def rows(self) -> int:
        return self.height * self.down

    @property
    def columns(self) -> int:
        return RUN * self.across


def tiling_for(accesses: Accesses, contraction: Contraction) -> Tiling | None:
    """The cheapest tiling that fits; None if the contraction is too small for any to pay."""
    rows, columns, fold = contraction.rows, contraction.columns, contraction.fold
    height, width, batches = (accesses.extent(*loops) for loops in (rows.loops, columns.loops, contraction.batch))
    if min(height, width) < RUN or height * width * batches * accesses.extent(*fold.indices) < _LEAST_WORK:
        return None

    def words(values: Values) -> int:
        return sum(_staged_type(value.type).bits // 32 for value in values)

    def fits(tiling: Tiling) -> bool:
        memory = 4 * DEPTH * ((tiling.rows + RUN) * words(rows.values) + (tiling.columns + RUN) * words(columns.values))
        size = tiling.down * tiling.across
        has_few_copies = size <= WORKGROUP_SIZE and tiling.rows + tiling.columns <= 1.5 * size
        return memory <= _MEMORY and has_few_copies and tiling.height * RUN * words(fold.totals) <= _MOST_TOTALS

    def cost(tiling: Tiling) -> float:
        blocks = batches * ceil_divide(height, tiling.rows) * ceil_divide(width, tiling.columns)
        loads = tiling.down * tiling.across * (tiling.height + RUN) + 8 * (tiling.rows + tiling.columns)
        return math.sqrt(blocks * max(blocks, _ENOUGH_BLOCKS)) * (tiling.rows * tiling.columns + 2 * loads)

    shapes = (Tiling(*shape) for shape in product((8, 4, 2), (4, 8, 16, 32), (4, 8, 16, 32)))
    return min(filter(fits, shapes), key=cost, default=None)


def _staged_type(type: Type) -> Type:
    """A value's type in workgroup memory: a whole word, since storing a part of one would need atomics."""
    return type if type.bits >= 32 else I32


def _staged(b: Builder, value: Value) -> Value:
    return value if value.type.bits >= 32 else b.resize(b.bits(value), I32)


def _unstaged(b: Builder, held: Value, type: Type) -> Value:
    return held if type.bits >= 32 else compound.from_low_bits(b, held, type)


def _read(b: Builder, slice: Slice, depth: Value, offset: Value, count: int) -> list[dict[Value, Value]]:
    """For each of `count` neighbours, the side's values."""
    first, run = b("add", b("mul", depth, slice.pitch), offset), min(count, RUN)
    found: list[dict[Value, Value]] = [{} for _ in range(count)]
    for memory, value in zip(slice.memory, slice.side.values):
        size = run * types.size_of(_staged_type(value.type))
        vectors = [b.vector_load(b.access(memory, b("add", first, n)), run, size) for n in range(0, count, run)]
        for n, values in enumerate(found):
            values[value] = _unstaged(b, b.extract(vectors[n // run], n % run), value.type)
    return found


def by_tiles(code: Bufferize, space: Space, accesses: Accesses, contraction: Contraction, tiling: Tiling) -> None:
    b, fold, count = code.b, contraction.fold, len(contraction.fold.totals)
    shape, size = (tiling.rows, tiling.columns), tiling.down * tiling.across
    blocks = Blocks(code, space, accesses, contraction, shape, size, _staged_type)

    def block(rows: Slice, columns: Slice, invocation: Value) -> None:
        y, x = build.delinearize(b, invocation, [code.index(tiling.down), code.index(tiling.across)])
        top, left = b("mul", y, tiling.height), b("mul", x, RUN)

        def step(at: list[Value], totals: list[Value]) -> Values:
            following: list[Value] = []
            sides = _read(b, rows, at[0], top, tiling.height), _read(b, columns, at[0], left, RUN)
            for row, column in product(*sides):
                code.values.update({**row, **column, **dict(zip(fold.totals, totals[len(following) :]))})
                code.copy(contraction.step)
                following += code.operands(fold.block.exit.args)
            return following

        def finish_columns(totals: Values) -> None:
            for n in range(RUN):
                blocks.within(columns, b("add", left, n), partial(blocks.finish, totals[n * count :]))

        def finish_row(at: list[Value], totals: list[Value]) -> Values:
            """The next rows move up, so that this code stands once and the totals stay in registers."""
            blocks.within(rows, b("add", top, at[0]), partial(finish_columns, totals))
            return totals[RUN * count :] + totals[: RUN * count]

        places = product(range(tiling.height), range(RUN))
        initial = [
            total for i, j in places for total in blocks.initial(rows, b("add", top, i), columns, b("add", left, j))
        ]
        totals = blocks.through_slices(
            [rows, columns],
            invocation,
            lambda value, _: _staged(b, value),
            initial,
            lambda n, so_far: code.loops([n], so_far, step),
        )
        code.loops([code.index(tiling.height)], totals, finish_row)

    blocks.launch(block)
