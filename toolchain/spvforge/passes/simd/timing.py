"""Estimates the time of some code, as scalars and in gangs. The unit is about one simple instruction."""

from spvforge.ir import ops, types
from spvforge.ir.nodes import Block, Nest, Value, instructions_in
from spvforge.ir.ops import DIVISIONS
from spvforge.passes.simd.arithmetic import INLINE_FLOAT_OPS, ROUNDINGS, runs_per_lane
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.runs import Run, Runs
from spvforge.passes.simd.strides import VARYING, Shape, Strides
from spvforge.passes.simd.trips import count_of

_LINEAR = frozenset("access add sub mul shl zext sext trunc".split())
_LIBM_CALLS = ops.FLOAT_ARITHMETIC - INLINE_FLOAT_OPS - ROUNDINGS - {"fma"}
_UNKNOWN_TRIPS = 32
_FOREVER = 1e30  # keeps the time of deeply nested loops finite
_CALL_COST, _GATHER_COST, _SCATTER_COST = 20, 2, 3


def _trips(loop: Nest) -> int:
    count = count_of(loop)
    return min(max(1, count.trips), 1000) if count else _UNKNOWN_TRIPS


def _scalar_cost(value: Value) -> float:
    if value.op in _LIBM_CALLS or value.op in ops.ATOMIC:
        return _CALL_COST
    if value.op in ("access", "builtin", "generic", "trunc", "zext", "sext", "bitcast"):
        return 0.1
    if value.op in DIVISIONS or value.op in ("fdiv", "sqrt", "rsqrt"):
        return 4
    return 0.5 if value.type.kind == "int" and value.op != "load" else 1


def scalar_time(block: Block, machine: Vectors) -> float:
    """The time of one invocation. Address arithmetic is free: LLVM hoists it, or folds it into the accesses."""
    pending = [value for value in instructions_in(block) if value.op == "access"]
    addressing = set()
    for value in pending:
        if value.op in _LINEAR and value not in addressing:
            addressing.add(value)
            pending += value.args

    def time(block: Block) -> float:
        total = 0.0
        for value in block.body:
            if not isinstance(value, Nest):
                total += 0 if value in addressing else _scalar_cost(value)
            elif value.op == "loop":
                trips = _trips(value) / (machine.lanes if _suits_loop_vectoriser(value, machine) else 1)
                total += trips * sum(map(time, value.blocks))
            else:
                total += 1 + sum(map(time, value.blocks))
        return min(total, _FOREVER)

    return 1 + time(block)


def _suits_loop_vectoriser(loop: Nest, machine: Vectors) -> bool:
    """Whether LLVM will vectorise the loop itself: it is innermost, carries only its counter and walks along memory."""
    head, body = loop.blocks
    if len(head.params) != 1 or _trips(loop) < machine.lanes:
        return False
    if body.exit.args[0].op != "add" or not body.exit.args[0].args[1].is_literal(1):
        return False
    if any(isinstance(value, Nest) or runs_per_lane(value, machine) for value in head.body + body.body):
        return False
    strides = Strides({})
    strides.shapes[head.params[0]] = Shape(1)
    strides.block(body)

    def walks_along(access: Value) -> bool:
        stride = strides.of(access.args[0]).stride
        return stride == types.size_of(access.args[0].type.element) or (stride == 0 and access.op == "load")

    return all(walks_along(value) for value in body.body if value.op in ("load", "store"))


class GangTime:
    """The time of a gang, in the parts that are paid once, for each register of 32-bit lanes, and for each lane."""

    def __init__(self, block: Block, strides: Strides, machine: Vectors) -> None:
        self.strides, self.machine = strides, machine
        self.once, self.each_register, self.each_lane = 2.0, 0.0, 0.0
        self.size = 0  # instructions on vectors
        self.widest = 32
        self.is_irregular = False
        self._runs = Runs(strides, machine.lanes)
        self._block(block, 1)

    def time(self, lanes: int, extent: int) -> float:
        """The time of one invocation, where `extent` of them in a row run in gangs of `lanes`."""
        gang = self.once + self.each_register * max(1, lanes / self.machine.lanes)
        gangs = extent // lanes
        if extent % lanes:  # the last is not full, and costs far more on a CPU without masked accesses
            gangs += 2 if self.machine.masked_bits else 2 * lanes
        return gang * gangs / extent + self.each_lane

    def _block(self, block: Block, weight: float) -> None:
        runs = self._runs.in_block(block)
        for value in block.body:
            if isinstance(value, Nest):
                inside = min(weight * _trips(value), _FOREVER) if value.op == "loop" else weight
                is_divergent = self.strides.is_divergent(value)
                self.once += inside * (3 if is_divergent else 1)
                self.is_irregular |= is_divergent and value.op == "loop"
                for nested in value.blocks:
                    self._block(nested, inside)
            elif value in runs:
                self._part_of(runs[value], weight)
            else:
                self._instruction(value, weight)

    def _part_of(self, run: Run, weight: float) -> None:
        """Adds one access's share of its run: of an access for each lane, and of the shuffles."""
        length, bits = len(run.accesses), run.anchor.args[0].type.element.bits
        self.size += 1
        self.widest = max(self.widest, bits)
        self.is_irregular = True
        self.each_lane += weight / length
        self.each_register += weight * (length.bit_length() - 1) * max(bits, 32) / 64

    def _instruction(self, value: Value, weight: float) -> None:
        cost = _scalar_cost(value) * weight
        if self.strides.of(value) != VARYING:
            self.once += cost / 2 if value.op in _LINEAR else cost
            return
        self.size += 1
        type = value.args[1].type if value.op == "store" else value.type
        if runs_per_lane(value, self.machine):
            # Calls cost the same either way. The discount keeps them from hiding what a gang gains on the rest.
            self.each_lane += cost * 0.8 if cost >= _CALL_COST * weight else cost + 3 * weight
            return
        if value.op in ("load", "store") and self.strides.of(value.args[0]).stride not in (0, types.size_of(type)):
            self.each_lane += weight * (_GATHER_COST if value.op == "load" else _SCATTER_COST)
            self.is_irregular = True
            return
        if type.kind == "float" or value.op in ("load", "store"):
            self.widest = max(self.widest, type.bits)
        self.each_register += max(cost, weight * 0.5) * max(type.bits, 32) / 32
