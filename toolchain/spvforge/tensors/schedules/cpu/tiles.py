"""The schedule of a contraction. A tile of its totals stays in registers for the whole fold.

The rows of a tile share the vectors of one operand, and its lanes share the scalars of the other. A block is a column
of tiles, which all read one panel of the first. The blocks beside it read the same rows of the second.
"""

from collections.abc import Callable
from functools import partial

from spvforge.ir import types
from spvforge.ir.attributes import Locality
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, captured
from spvforge.ir.types import VOID, size_of
from spvforge.tensors import build, costs
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.costs import ceil_divide
from spvforge.tensors.dataflow import inputs_of, needed
from spvforge.tensors.schedules.cpu import blocks, plans
from spvforge.tensors.schedules.cpu.lanes import Lanes
from spvforge.tensors.schedules.cpu.registers import Registers

_BLOCK_ROWS = 144  # enough to pay for fetching a panel, and few enough to stay in the cache for the next one
_NEAR_BYTES = 256 << 10  # of panels that will be in the cache anyway
_ENOUGH_BLOCKS = 12  # for threads to share


def by_tiles(code: Bufferize, space: Space, accesses: Accesses, registers: Registers) -> None:
    _Tiles(code, space, accesses, plans.tile_for(accesses, space.block.params[-1], registers)).launch()


class _Tiles:
    """The result's dimensions are its rows, its lanes, and the batch, in which neither operand is shared."""

    def __init__(self, code: Bufferize, space: Space, accesses: Accesses, tile: plans.Tile) -> None:
        self._code, self._b, self._space, self._accesses, self._tile = code, code.b, space, accesses, tile
        (self._fold,) = accesses.folds
        self._batch_loops = [loop for loop in space.block.params[:-1] if loop not in tile.row_loops]
        self._height, self._batches = (self._count(loops) for loops in (tile.row_loops, self._batch_loops))
        self._length = space.sizes[-1]

    def _sizes(self, loops: Values) -> list[Value]:
        return [self._accesses.sizes[loop] for loop in loops]

    def _count(self, loops: Values) -> Value:
        return build.product(self._b, self._sizes(loops), self._code.index_type)

    def _indices(self, batch: Value, row: Value, column: Value) -> list[Value]:
        known = {self._space.block.params[-1]: column}
        for loops, position in ((self._batch_loops, batch), (self._tile.row_loops, row)):
            known.update(zip(loops, build.delinearize(self._b, position, self._sizes(loops))))
        return [known[loop] for loop in self._space.block.params]

    def _tiles_in_block(self) -> int:
        """How many tiles a block has, so that the blocks are about equal."""
        extent, tile = self._accesses.extent, self._tile
        tiles = ceil_divide(extent(*tile.row_loops), tile.rows)
        columns = extent(*self._batch_loops) * ceil_divide(extent(self._space.block.params[-1]), tile.width)
        count = max(round(tiles * tile.rows / _BLOCK_ROWS), ceil_divide(_ENOUGH_BLOCKS, columns))
        count = 1 if self._space.block in self._code.origins else count
        return ceil_divide(tiles, count)

    def launch(self) -> None:
        code, tile, in_block = self._code, self._tile, self._tiles_in_block()
        tiles = code.pieces(self._height, tile.rows)

        def block(panel: Value, piece: Value, batch: Value) -> None:
            blocks.for_piece(code, tiles, piece, in_block, partial(self._one_tile, batch, panel))

        grid = [code.pieces(self._length, tile.width), code.pieces(tiles, in_block), self._batches]
        blocks.for_blocks(code, self._space, "contract", grid, block)

    def _one_tile(self, batch: Value, panel: Value, number: Value) -> None:
        """Computes and stores a tile.

        The totals pass through memory, so that the code after the fold stands once and not for each row.
        """
        b, code, (height, width, _) = self._b, self._code, self._tile
        first_row, first_column = b("mul", number, height), b("mul", panel, width)
        is_even = self._length.op == "const" and self._length.literal % width == 0
        whole = existing = Lanes(code, first_column, width)
        if not is_even:
            existing = Lanes(code, first_column, width, b("smin", b("sub", self._length, first_column), width))
        rows = [self._row(first_row, n) for n in range(height)]
        ahead = partial(self._fetch_ahead, panel, number)
        totals = existing.run(lambda at, _: self._totals([self._indices(batch, row, at) for row in rows], ahead))
        count = len(self._fold.totals)
        held = [types.held_as(total.type) for total in self._fold.totals]
        memory = [b.variable(types.array(type, height * width, size_of(type))) for type in held]
        for n, total in enumerate(totals):
            place, type = b.access(memory[n % count], code.index(n // count * width)), held[n % count]
            b.vector_store(place, total if total.type.element is type else b.resize(total, type), size_of(type))

        def finish(lanes: Lanes, row: Value) -> None:
            start = b("mul", b("sub", row, first_row), width)
            vectors = [b.vector_load(b.access(each, start), width, size_of(type)) for each, type in zip(memory, held)]
            lanes.run(lambda column, scalars: self._finish(self._indices(batch, row, column), scalars), vectors)

        def finish_all(lanes: Lanes) -> None:
            blocks.for_piece(code, self._height, number, height, partial(finish, lanes))

        if is_even or (self._length.op == "const" and self._length.literal < width):
            finish_all(existing)
        else:
            is_whole = b("sle", b("add", first_column, width), self._length)
            b.if_(is_whole, partial(finish_all, whole), partial(finish_all, existing))

    def _row(self, first: Value, n: int) -> Value:
        """The index of a tile's row `n`. A row past the end computes the last one again."""
        b, height = self._b, self._height
        if n == 0 or (height.op == "const" and n <= (height.literal - 1) % self._tile.rows):
            return b("add", first, n)
        return self._code.indices.declare(b("smin", b("add", first, n), b("sub", height, 1)), height)

    def _fetch_ahead(self, panel: Value, tile: Value, at: Values) -> None:
        """Prefetches the next panel. The tiles of a block share that, a little at each step of their folds."""
        b, code, width, extents = self._b, self._code, self._tile.width, self._fold.extents
        if any(extent.op != "const" for extent in extents):
            return
        steps, in_block = costs.volume(extents), self._tiles_in_block()
        for read in self._accesses.reads:
            sizes = build.sizes_of(read.tensor)
            is_large = costs.volume(sizes) * size_of(read.element.type) > _NEAR_BYTES
            has_panels = sizes[1:] == (*extents, code.index(width))
            if is_large and has_panels:
                step = b("add", b("mul", b("urem", tile, in_block), steps), build.linearize(b, at, extents, tile.type))
                next_panel = b("mul", b("add", panel, 1), steps * width)
                ahead = b("add", next_panel, b("mul", step, ceil_divide(width, in_block)))
                b.effect("prefetch", VOID, (b.access(code.value(read.tensor).args[0], ahead),), Locality(2))

    def _totals(self, elements: list[list[Value]], at_each_step: Callable[[Values], None]) -> Values:
        """One loop nest that runs the folds of all the elements."""
        code, fold, block = self._code, self._fold, self._space.block
        before, used = needed(block.body, inputs_of(fold.nest)), captured(fold.nest)
        initial: list[Value] = []
        surroundings = []
        for indices in elements:
            code.evaluate(block, indices, before)
            initial += code.operands(fold.initial)
            surroundings.append(code.operands(used))

        def step(at: list[Value], totals: list[Value]) -> Values:
            at_each_step(at)
            following: list[Value] = []
            remaining = iter(totals)
            for values in surroundings:
                code.values.update(zip(used, values))
                following += code.inline(fold.block, at + [next(remaining) for _ in fold.totals])
            return following

        return code.loops(code.operands(fold.extents), initial, step)

    def _finish(self, indices: list[Value], held: Values) -> None:
        code, fold, block = self._code, self._fold, self._space.block
        code.values.update(
            (each, build.from_memory(self._b, value, each.type)) for each, value in zip(fold.nest.results, held)
        )
        code.evaluate(
            block, indices, needed([value for value in block.body if value is not fold.nest], block.exit.args)
        )
        code.finish(self._space, indices)
