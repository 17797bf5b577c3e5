"""Decides whether some code runs in gangs, along which id and in how many lanes, from an estimate of the time."""

from collections.abc import Iterator
from typing import NamedTuple

from spvforge.ir import ops, types
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import (
    Block,
    Function,
    Nest,
    Value,
    blocks_in,
    exit_operands,
    instructions_in,
    operands_in,
    root_of,
)
from spvforge.passes.simd.arithmetic import runs_per_lane
from spvforge.passes.simd.ids import GLOBAL, GROUP, LOCAL, builtin_of
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.prepare import MOST_INSTRUCTIONS
from spvforge.passes.simd.strides import Shape, Strides
from spvforge.passes.simd.timing import GangTime, scalar_time
from spvforge.passes.simd.vectorize import can_widen, has_known_ops

_MOST_PRIVATE_BYTES = 128 << 10  # of a whole gang, on the stack
_MOST_CALLS = 100  # each is a loop over the lanes; with more, LLVM takes long and a gang gains little
_WORTHWHILE = 0.9  # of the scalar time
_CLEARLY_BETTER = 0.98  # of the best time so far; in a near tie the lower dimension and the wider gang stay
# What the estimate takes for a number that only the run will know.
_UNKNOWN_EXTENT = 1024
_UNKNOWN_LIMIT = 28
_UNKNOWN_STRIDE = 4096


class Plan(NamedTuple):
    """Lanes hold consecutive values of one dimension of an id."""

    id: str
    dimension: int
    lanes: int
    strides: Strides
    edge_lanes: int  # a gang that is not full, or that a bounds guard divides, runs as several of this many


class Limit(NamedTuple):
    """Invocations whose local id is past `bound` do nothing."""

    dimension: int
    bound: Value
    is_included: bool


class Planner:
    """For the code of one invocation: a whole kernel, or an `invocations` nest."""

    def __init__(self, function: Function, kernel: Kernel, block: Block, machine: Vectors) -> None:
        self.kernel, self.block, self.machine = kernel, block, machine
        self.is_whole = block is function.block
        self.code = list(instructions_in(block))
        self.operands = dict.fromkeys(operands_in(block))
        self.builtins = {builtin_of(value) for value in self.code if value.op == "builtin"}
        self.private = dict.fromkeys(v for v in self.operands if v.op == "variable" and types.size_of(v.type.element))
        self.likely_ones = {
            param
            for param, constant in zip(function.block.params[len(kernel.arguments) :], kernel.constants)
            if constant.role == "stride" and constant.dimension == len(kernel.arguments[constant.argument].shape) - 1
        }
        self.can_reorder = len(self.code) <= MOST_INSTRUCTIONS and has_known_ops(block)

    def plan(self) -> Plan | None:
        calls = sum(runs_per_lane(value, self.machine) for value in self.code)
        if not self.can_reorder or calls > _MOST_CALLS or not self._has_plain_memory():
            return None
        best, least = None, _WORTHWHILE * scalar_time(self.block, self.machine)
        for id, dimension in self._axes():
            strides = self._strides(id, dimension)
            if self._can_run_in_gangs(strides):
                estimate = GangTime(self.block, strides, self.machine)
                for lanes in self._lane_counts(estimate):
                    time = estimate.time(lanes, self._extent(id, dimension))
                    if time < least * (_CLEARLY_BETTER if best else 1):
                        best, least = Plan(id, dimension, lanes, strides, self._edge_lanes(lanes)), time
        return best

    def order(self) -> list[int]:
        """The dimensions of the grid, with the one that moves least through memory last."""
        if not self.can_reorder or any(value.op in ops.ATOMIC for value in self.code):
            return [2, 1, 0]
        addresses = [value.args[0] for value in self.code if value.op in ops.MEMORY_ACCESS]

        def distance(dimension: int) -> int:
            strides = Strides({(id, dimension): Shape(1) for id in (GROUP, GLOBAL)}, (), self.likely_ones)
            strides.block(self.block)
            found = (strides.of(address).stride for address in addresses)
            return sum(_UNKNOWN_STRIDE if stride is None else min(stride, _UNKNOWN_STRIDE) for stride in found)

        used = {dimension for id, dimension in self.builtins if id in (GROUP, GLOBAL)}
        unused = [dimension for dimension in (2, 1, 0) if dimension not in used]
        return unused + sorted(sorted(used, reverse=True), key=distance, reverse=True)

    def limit(self) -> Limit | None:
        """Finds code that does nothing beyond some local id: `if (id < bound) { ... }`, as in a tree reduction."""
        if not self.block.body:
            return None
        *before, last = self.block.body
        if not isinstance(last, Nest) or last.op != "if" or last.blocks[1].body:
            return None
        if any(value.op not in ops.PURE and value.op != "load" for value in before):
            return None
        test = last.args[0]
        if test.op not in ("slt", "ult", "sle", "ule", "eq"):
            return None
        (name, dimension), bound = builtin_of(test.args[0]), test.args[1]
        if self.is_whole or name != LOCAL or bound in before:
            return None
        return Limit(dimension, bound, is_included=test.op not in ("slt", "ult"))

    def _edge_lanes(self, lanes: int) -> int:
        """The lanes of a gang at an edge: one register, whose masks are cheap, unless a loop has latency to hide."""
        return lanes if any(value.op == "loop" for value in self.code) else min(lanes, self.machine.lanes)

    def _size(self, dimension: int) -> int | None:
        return self.kernel.workgroup_size[dimension] if self.kernel.size_ids[dimension] is None else None

    def _axes(self) -> Iterator[tuple[str, int]]:
        """Each id and dimension that lanes may lie along. A gang may span workgroups without memory of their own."""
        may_span = self.is_whole and not any(value.type.space == types.WORKGROUP for value in self.operands)
        for dimension in range(3):
            used = {id for id in (GROUP, LOCAL, GLOBAL) if (id, dimension) in self.builtins}
            if may_span and used == {GLOBAL}:
                yield GLOBAL, dimension
                continue
            if used - {GROUP} and self._size(dimension) != 1:
                yield LOCAL, dimension
            if may_span and used - {LOCAL}:
                yield GROUP, dimension

    def _extent(self, id: str, dimension: int) -> int:
        """How many values an id takes in a dimension, or a guess at that."""
        size, grid = self._size(dimension), self.kernel.known_grid_size
        if id == LOCAL:
            limit, extent = self.limit(), size or _UNKNOWN_EXTENT
            if not limit or limit.dimension != dimension:
                return extent
            if limit.bound.op != "const":
                return min(extent, _UNKNOWN_LIMIT)
            stop = limit.bound.literal + 1 if limit.is_included else limit.bound.literal
            return max(1, min(extent, stop))
        if not grid or (id == GLOBAL and not size):
            return _UNKNOWN_EXTENT
        return max(1, grid[dimension]) * (size if size and id == GLOBAL else 1)

    def _strides(self, id: str, dimension: int) -> Strides:
        ids = {(GLOBAL, dimension): Shape(self._size(dimension) if id == GROUP else 1), (id, dimension): Shape(1)}
        strides = Strides(ids, self.private, self.likely_ones, (id, dimension) if id == LOCAL else None)
        strides.block(self.block)
        return strides

    def _has_plain_memory(self) -> bool:
        """Whether each lane can have its own copy of the variables, which needs that they are only accessed."""
        if any(value.type.space == types.PRIVATE for value in self.operands) or (self.private and not self.is_whole):
            return False
        others = [operand for block in blocks_in(self.block) for operand in exit_operands(block.exit)]
        for value in self.code:
            others += value.args[1:] if value.op in ("access", "load", "store") else value.args
        return not any(root_of(operand) in self.private for operand in others)

    def _can_run_in_gangs(self, strides: Strides) -> bool:
        loops = (value for value in self.code if isinstance(value, Nest) and value.op == "loop")
        return can_widen(strides) and not any(strides.is_divergent(loop) and _may_wait(loop) for loop in loops)

    def _lane_counts(self, estimate: GangTime) -> list[int]:
        """The widths of a gang that are worth trying, the widest first."""
        registers = _registers_per_value(estimate)
        most = min(max(self.machine.lanes * registers * 32 // estimate.widest, 4), estimate.strides.most_lanes)
        private = sum(types.size_of(variable.type.element) for variable in self.private)
        return [lanes for lanes in (32, 16, 8, 4) if lanes <= most and lanes * private <= _MOST_PRIVATE_BYTES]


def _registers_per_value(estimate: GangTime) -> int:
    """Several registers a value hide the latency of each, until the registers run out."""
    if estimate.size <= 60 and not estimate.is_irregular:
        return 4
    return 2 if estimate.size <= 300 else 1


def _may_wait(loop: Nest) -> bool:
    """Whether a lane may wait here for another, which in one gang is for ever. A plain compare-and-swap never does."""
    head, body = loop.blocks
    atomics = [value for block in loop.blocks for value in instructions_in(block) if value.op in ops.ATOMIC]
    is_retry = len(atomics) == 1 and atomics[0].op == "cmpxchg" and atomics[0].args[1] in head.params
    return bool(atomics) and not (is_retry and atomics[0] in body.exit.args)
