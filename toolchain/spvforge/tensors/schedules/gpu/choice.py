"""Gives each kernel one of the schedules for GPUs."""

import math
from functools import partial

from spvforge.ir.analysis.ranges import Ranges
from spvforge.ir.nodes import constant
from spvforge.ir.types import I64
from spvforge.tensors import build, costs
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import as_contraction
from spvforge.tensors.dataflow import has_effects, is_computed_in
from spvforge.tensors.folds import folds_of
from spvforge.tensors.loops.long_loops import on_host_past
from spvforge.tensors.schedules.gpu.matrices import by_matrices, suits_matrices
from spvforge.tensors.schedules.gpu.reductions import by_workgroups
from spvforge.tensors.schedules.gpu.tiles import by_tiles, tiling_for
from spvforge.tensors.schedules.invocations import WORKGROUP_SIZE, by_invocations
from spvforge.tensors.schedules.rows import split_rows

_LEAST_STEPS = 8  # for each invocation, to pay for the barriers
_ENOUGH_INVOCATIONS = 4096


def for_gpus(code: Bufferize, space: Space) -> None:
    """A contraction gets tiles, a workgroup shares a row's long folds, and all else has an invocation an element."""
    folds = folds_of(space.block)
    if not folds:
        by_invocations(code, space)
        return
    ranges = Ranges({})
    is_bounded = all(math.prod(ranges.of(n)[1] for n in fold.extents) <= build.MOST_STEPS for fold in folds)
    accesses = Accesses(space.block, space.sizes)
    contraction = as_contraction(accesses) if is_bounded else None
    if contraction and suits_matrices(code.target, accesses, contraction):
        by_matrices(code, space, accesses, contraction)
    elif contraction and (tiling := tiling_for(accesses, contraction)):
        by_tiles(code, space, accesses, contraction, tiling)
    else:
        _by_rows(code, space, is_bounded)


def _power_of_two_up_to(number: int) -> int:
    return 1 << (number.bit_length() - 1) if number else 0


def _by_rows(code: Bufferize, space: Space, is_bounded: bool) -> None:
    block = space.block
    rows, folds = split_rows(block), folds_of(block)
    steps = max(costs.volume(fold.extents) for fold in folds)
    row_count, row_length = costs.volume(space.sizes[: rows.rank]), costs.volume(space.sizes[rows.rank :])
    size = min(WORKGROUP_SIZE, _power_of_two_up_to(max(steps, row_length) // _LEAST_STEPS))
    # Each invocation of a workgroup would repeat an effect.
    can_share = size >= _LEAST_STEPS and all(fold.terms() for fold in folds) and not has_effects(block.body)
    if can_share and (row_length > 1 or row_count < _ENOUGH_INVOCATIONS or not is_bounded):
        launch = partial(by_workgroups, code, space, rows, size)
    else:
        launch, size = partial(by_invocations, code, space), 1

    known = [code.operands(fold.extents) for fold in folds if not is_computed_in(block, fold.extents)]
    loops = [*([] if is_bounded else known), space.sizes[rows.rank :]]
    total = constant(I64, 0)
    for extents in loops:
        total = code.b("add", total, build.product(code.b, extents, I64))
    on_host_past(code, space, code.b("udiv", total, size), launch)
