"""Chooses how a kernel uses vectors, from rough counts of the cycles that each way would take.

Its lanes go either *across* neighbouring elements of the result, or *along* the innermost loop of its folds.

The counts only rank the ways. They assume two loads and two multiply-adds in a cycle, and a cycle for each lane of a
gather. The small weights break ties towards fewer loads and tiles, and are tuned with `./dev bench models`.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from spvforge.ir.nodes import Nest, Value, instructions_in
from spvforge.ir.types import size_of as bytes_of
from spvforge.tensors import costs
from spvforge.tensors.accesses import Accesses, Read
from spvforge.tensors.bodies import size_of
from spvforge.tensors.costs import ceil_divide
from spvforge.tensors.dataflow import needed
from spvforge.tensors.folds import Fold
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.rows import split_rows

_MOST_ROWS = 8  # each needs an address register
_FMA_LATENCY = 4  # cycles, in each of which two start
_CACHE_BYTES = 512 << 10  # of the second level, at the least
_HORIZONTAL_COST = 10  # of combining a vector's lanes
_MASK_COST = 3  # of a read that only some lanes make
_MASKED_LOADS = 2  # what a load counts as, if it needs a mask and a branch
_MOST_GROWTH = 4  # of a tensor by packing, which repeats what a sliding window reads


class Tile(NamedTuple):
    """The totals that a contraction keeps in registers: `rows` vectors of `width` elements."""

    rows: int
    width: int
    row_loops: tuple[Value, ...]  # the rows are neighbours in these, taken as one


def lanes_for(registers: Registers, values: Sequence[Value]) -> int:
    """How many of the widest value fit in a register. Narrow ones count as words, to which most ops widen them."""
    return max(1, registers.lanes * 32 // max([32, *(value.type.bits for value in values)]))


def vector_width(accesses: Accesses, loops: Sequence[Value], lanes: int, most: int) -> int:
    """A power of two up to `most`, which leaves no remainder of the loops if one of `lanes` or more can."""
    extent, run = accesses.extent(*loops), accesses.runs.get(loops[-1], 0)
    is_static = all(accesses.sizes[loop].op == "const" for loop in loops)
    width = math.gcd(most, extent) if is_static else 2 * lanes
    width = min(max(width, lanes), most, 1 << (extent - 1).bit_length())
    return math.gcd(width, run)


def is_tiled(accesses: Accesses) -> bool:
    """Whether the kernel is one fold of fixed length, which reads the same elements for several of its results."""
    if len(accesses.folds) != 1 or any(map(accesses.loops_of, accesses.folds[0].extents)):
        return False
    loops = set(accesses.moving(accesses.block.params))
    return any(not loops <= read.steps.keys() for read in accesses.stepping_reads())


def _reuse(accesses: Accesses, read: Read) -> int:
    return accesses.extent(*(loop for loop in accesses.block.params if loop not in read.steps))


def tile_for(accesses: Accesses, lane_loop: Value, registers: Registers) -> Tile:
    """The tile that takes the fewest cycles, of those that fit in the registers."""
    (fold,) = accesses.folds
    wide = [read for read in accesses.stepping_reads() if lane_loop in read.steps]
    others = [loop for loop in accesses.block.params if loop is not lane_loop]
    shared = max(wide, key=lambda read: _reuse(accesses, read), default=None)
    row_loops = tuple(loop for loop in others if not shared or loop not in shared.steps)
    shares_all = all(read.steps.keys().isdisjoint(row_loops) for read in wide)
    has_branches = any(isinstance(value, Nest) for value in fold.block.body)
    most_rows = _MOST_ROWS if shares_all and not has_branches else 1
    lanes, height, length = lanes_for(registers, fold.totals), accesses.extent(*row_loops), accesses.extent(lane_loop)
    panel_bytes = accesses.extent(*fold.indices) * bytes_of(shared.element.type) if shared else 0
    run = accesses.runs.get(lane_loop, 0)

    def cycles(tile: Tile) -> float:
        vectors = ceil_divide(tile.width, lanes)
        loads = tile.rows + vectors * max(len(wide), 1) * (_MASKED_LOADS if has_branches and length % tile.width else 1)
        step = max(tile.rows * vectors * len(fold.totals), loads, 2 * _FMA_LATENCY) / 2
        rereads_panel = height > tile.rows
        spills = 1 + 0.2 * min(panel_bytes * tile.width // _CACHE_BYTES, 2) if rereads_panel else 1
        tiles = ceil_divide(height, tile.rows) * ceil_divide(length, tile.width)
        return tiles * (step + 0.05 * (tile.rows + vectors) + 0.2) * spills

    def fits(rows: int, vectors: int) -> bool:
        return rows * vectors * len(fold.totals) + (vectors if rows > 1 else 2) + 1 <= registers.total

    has_masks = any(lane_loop in (read.guards or ()) for read in wide)
    widest = min(1 << (length - 1).bit_length(), (2 if has_masks else 8) * lanes)
    shapes = [(rows, n) for n in (1, 2, 4, 8) for rows in range(1, most_rows + 1) if fits(rows, n)] or [(1, 1)]
    return min((Tile(rows, math.gcd(min(n * lanes, widest), run), row_loops) for rows, n in shapes), key=cycles)


def reads_to_pack(accesses: Accesses, lane_loop: Value, constants: Collection[Value]) -> list[Read]:
    """The reads of a tiled kernel that are worth a copy in the order in which a tile reads them."""
    (fold,) = accesses.folds
    return [
        read
        for read in accesses.stepping_reads()
        if lane_loop in read.steps and _can_pack(accesses, fold, read) and _pays(accesses, read, lane_loop, constants)
    ]


def index_code(accesses: Accesses, fold: Fold, read: Read) -> list[Value]:
    """What computes the indices of a read that is directly in the fold."""
    return needed(
        [value for value in (*accesses.block.body, *fold.block.body) if value is not fold.nest], read.element.args
    )


def _can_pack(accesses: Accesses, fold: Fold, read: Read) -> bool:
    if read.element not in fold.block.body or accesses.extent(*read.steps) > _MOST_GROWTH * size_of(read.tensor):
        return False
    code = index_code(accesses, fold, read)
    uses_totals = any(arg in fold.totals for value in (*code, read.element) for arg in value.args)
    return not uses_totals and not any(isinstance(value, Nest) or value.op in ("element", "load") for value in code)


def _pays(accesses: Accesses, read: Read, lane_loop: Value, constants: Collection[Value]) -> bool:
    if read.tensor in constants:
        return True
    if read.steps[lane_loop] != 1:
        return _reuse(accesses, read) >= 3
    is_spread = any((read.steps.get(loop) or 0) > 64 for loop in read.fold_indices)  # each step is on a page of its own
    return is_spread and _reuse(accesses, read) >= 48


def _arithmetic(accesses: Accesses) -> float:
    """The cycles of a vector of elements."""
    return (1 + costs.block_cost(accesses.block)) / 6


def _read_cycles(step: int | None, lanes: int) -> float:
    """The cycles of a read that moves by `step` from lane to lane: a broadcast, a vector load, or else a gather."""
    if step == 0:
        return 0.25
    return 0.6 if step == 1 else lanes


def cycles_across(accesses: Accesses, lane_loop: Value, constants: Collection[Value], registers: Registers) -> float:
    """The kernel's cycles with the lanes across the result's `lane_loop`."""
    params, is_tile = accesses.block.params, is_tiled(accesses)
    lanes = math.gcd(lanes_for(registers, accesses.block.exit.args), accesses.runs.get(lane_loop, 0))
    is_merged = lane_loop is accesses.moving(params)[-1] and not is_tile
    length = accesses.extent(*accesses.merged(params, 0) if is_merged else [lane_loop])
    packed = {read.element for read in reads_to_pack(accesses, lane_loop, constants)} if is_tile else set()
    each, once = _arithmetic(accesses), 0.0
    for read in accesses.reads:
        step = read.steps.get(lane_loop, 0)
        if read.element in packed and read.tensor not in constants:
            once += accesses.extent(*read.steps) * (0.4 if step == 1 else 1.2)
        cost = _read_cycles(0 if read.element in packed else step, lanes)
        cost += _MASK_COST if lane_loop in (read.guards or ()) else 0
        each += cost * accesses.extent(*read.fold_indices)
    return accesses.extent(*params) / length * ceil_divide(length, lanes) * each + once


def cycles_along(accesses: Accesses, loops: Sequence[Value], registers: Registers) -> float:
    """The kernel's cycles with the lanes along the last of `loops`, which are those of its only fold."""
    (fold,) = accesses.folds
    lanes = math.gcd(lanes_for(registers, fold.totals), accesses.runs.get(loops[-1], 0))
    length, steps = accesses.extent(*accesses.merged(loops, 0)), accesses.extent(*loops)
    moves = [read.steps.get(loops[-1], 0) for read in accesses.reads if read.fold_indices]
    each = _arithmetic(accesses) / max(steps, 1) + sum(_read_cycles(move, lanes) for move in moves)
    outside = sum(costs.instruction_cost(value) for value in accesses.block.body if value is not fold.nest)
    vectors = steps / max(length, 1) * ceil_divide(length, lanes)
    return accesses.extent(*accesses.block.params) * (vectors * each + _HORIZONTAL_COST + outside / 2)


def _has_free_fold(accesses: Accesses) -> bool:
    return len(accesses.folds) == 1 and bool(accesses.folds[0].terms())


def goes_along(accesses: Accesses, constants: Collection[Value], registers: Registers) -> bool:
    """Whether the lanes are better along the fold, for a kernel whose loops are in their final order."""
    block = accesses.block
    loops = accesses.moving(block.params)
    if not loops or accesses.moving(block.params[split_rows(block).rank :]):
        return bool(accesses.folds)
    if not _has_free_fold(accesses):
        return False
    along = cycles_along(accesses, accesses.folds[0].indices, registers)
    return along < cycles_across(accesses, loops[-1], constants, registers)


def estimate(registers: Registers, accesses: Accesses, lane_loop: Value, constants: Collection[Value]) -> float:
    """The cycles of the best way with that loop last, if a fold's loops may still be put in any order."""
    across = cycles_across(accesses, lane_loop, constants, registers)
    if not _has_free_fold(accesses) or any(value.op == "fold" for value in instructions_in(accesses.folds[0].block)):
        return across
    loops = accesses.folds[0].indices
    orders = [[*(other for other in loops if other is not loop), loop] for loop in loops]
    return min(across, *(cycles_along(accesses, order, registers) for order in orders))
