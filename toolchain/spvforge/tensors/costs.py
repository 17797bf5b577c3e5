"""Rough counts of what a body computes, for the choices of fusion and schedules."""

import math
from collections.abc import Iterable

from spvforge.ir import ops
from spvforge.ir.nodes import Block, Nest, Value
from spvforge.tensors.folds import as_fold

UNKNOWN_EXTENT = 256  # what a size counts as, if only the run will know it
UNKNOWN_TRIPS = 16  # of a loop that is not a fold
LIBRARY_OPS = ops.FLOAT_ARITHMETIC.difference("fadd fsub fmul fma fneg fabs fdiv sqrt rsqrt".split())


def ceil_divide(count: int, size: int) -> int:
    return -(-count // size)


def extent(size: Value) -> int:
    return size.literal if size.op == "const" else UNKNOWN_EXTENT


def volume(sizes: Iterable[Value]) -> int:
    return math.prod(map(extent, sizes))


def instruction_cost(value: Value) -> int:
    if isinstance(value, Nest):
        inside = sum(map(block_cost, value.blocks))
        if value.op == "fold":
            return inside * volume(as_fold(value).extents)
        return 1 + inside * (UNKNOWN_TRIPS if value.op == "loop" else 1)
    if value.op in ("fdiv", "sqrt", "rsqrt") or value.op in ops.DIVISIONS:
        return 4
    return 12 if value.op in LIBRARY_OPS else 1


def block_cost(block: Block) -> int:
    return sum(map(instruction_cost, block.body))
