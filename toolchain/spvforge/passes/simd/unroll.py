"""Unrolls a loop in which each invocation walks along its own row, until a trip loads enough for a whole run.

    loop %k = 0 to 64 {            becomes    loop %k = 0 to 64 step 4 {
      %x: f32 = load %a[%i, %k]                 %x0: f32 = load %a[%i, %k]    and three more

Lanes are taken to lie along x. Only loops that count between constants, and that write nothing, are unrolled.
"""

from collections.abc import Iterator
from functools import partial

from spvforge.ir import ops, types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, instructions_in
from spvforge.ir.rewriter import Rewriter
from spvforge.passes.simd.arithmetic import runs_per_lane
from spvforge.passes.simd.ids import GLOBAL, LOCAL
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.prepare import MOST_INSTRUCTIONS
from spvforge.passes.simd.runs import RUN_BYTES
from spvforge.passes.simd.strides import Shape, Strides
from spvforge.passes.simd.trips import count_of, inline_trips
from spvforge.passes.simd.vectorize import has_known_ops

_MOST_UNROLLED = 400  # instructions in a trip


class UnrollRows(Rewriter):
    def __init__(self, module: Module, machine: Vectors) -> None:
        super().__init__(module)
        self._machine = machine
        self._factors: dict[Function, dict[Nest, int]] = {}

    def applies(self, function: Function) -> bool:
        if function not in self._factors:
            blocks = _invocations(function)
            self._factors[function] = dict(found for block in blocks for found in _factors(block, self._machine))
        return bool(self._factors[function])

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        factor = next((found[old] for found in self._factors.values() if old in found), 1)
        if factor == 1:
            return super().nest(old, args)
        head = partial(self.loop_head, old.blocks[0])
        return self.b.loop(args, head, lambda params, _: inline_trips(self, old, params, factor))


def _invocations(function: Function) -> list[Block]:
    """The code of one invocation, where it may run in gangs."""
    if not function.kernel or "loop" not in function.ops or not function.ops.isdisjoint(ops.VECTOR_LOADS):
        return []
    code = instructions_in(function.block)
    nested = [value.blocks[0] for value in code if isinstance(value, Nest) and value.op == "invocations"]
    return list(filter(has_known_ops, nested or [function.block]))


def _factors(block: Block, machine: Vectors) -> Iterator[tuple[Nest, int]]:
    code = list(instructions_in(block))
    loops = [value for value in code if isinstance(value, Nest) and value.op == "loop" and _is_plain(value, machine)]
    if not loops or len(code) + len(loops) * _MOST_UNROLLED > MOST_INSTRUCTIONS:
        return
    across_lanes = Strides({(LOCAL, 0): Shape(1), (GLOBAL, 0): Shape(1)})
    across_lanes.block(block)
    for loop in loops:
        if (factor := _factor(loop, across_lanes)) > 1:
            yield loop, factor


def _is_plain(loop: Nest, machine: Vectors) -> bool:
    """Whether it only loads and computes, all of it in vector instructions."""
    head, body = loop.blocks
    only_reads = len(head.body) == 1 and all(value.op in ops.PURE or value.op == "load" for value in body.body)
    return only_reads and not any(runs_per_lane(value, machine) for value in body.body)


def _factor(loop: Nest, across_lanes: Strides) -> int:
    count, body = count_of(loop), loop.blocks[1]
    if not count:
        return 1
    across_trips = Strides({})
    across_trips.shapes[count.counter] = Shape(count.step)
    across_trips.block(body)
    steps = [
        across_trips.of(load.args[0]).stride or RUN_BYTES
        for load in body.body
        if load.op == "load" and (across_lanes.of(load.args[0]).stride or 0) > types.size_of(load.type)
    ]
    wanted = RUN_BYTES // min(steps, default=RUN_BYTES)
    if wanted > 1 and 0 < count.trips * len(body.body) <= _MOST_UNROLLED:
        return count.trips  # the counter becomes constants
    fitting = (n for n in (16, 8, 4, 2) if n <= wanted and count.trips % n == 0)
    return next((n for n in fitting if n * len(body.body) <= _MOST_UNROLLED), 1)
