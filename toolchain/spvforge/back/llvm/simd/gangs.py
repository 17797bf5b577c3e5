"""Writes the loops that take a kernel's invocations gang by gang. Code without a plan is left to the scalar writer."""

from collections.abc import Callable
from functools import partial

from spvforge.back.llvm.simd.lanes import LIKELY
from spvforge.back.llvm.simd.masks import MaskWriter
from spvforge.back.llvm.simd.plan import Limit, Plan, Planner
from spvforge.back.llvm.simd.strides import Strides
from spvforge.ir.nodes import Block, Nest, Value
from spvforge.ir.types import I32, I64
from spvforge.passes.simd.prepare import GLOBAL, GROUP, LOCAL

_SPARE_COPIES = 2  # each can double the code that LLVM must optimise


class GangWriter(MaskWriter):
    _limit: Limit | None = None
    _first_global: tuple[int, str] | None = None  # in a gang that spans workgroups: its dimension and first global id

    def write_box(self) -> None:
        function = self.function
        if "invocations" in function.ops:
            return super().write_box()
        planner = Planner(function, self.kernel, function.block, self.machine)
        plan, order = planner.plan(), planner.order()
        workgroup = partial(self.each_invocation, partial(self.block, function.block))
        as_scalars = partial(self.each, GROUP, workgroup, order)
        if not plan:
            as_scalars()
        elif plan.id == LOCAL:
            self.each(GROUP, partial(self._each_local_gang, function.block, plan), order)
        elif plan.dimension:  # one thread's share of the grid may be only a row or two
            start, stop = self._span(plan)
            count = self.emit(f"sub i64 {stop}, {start}")
            self._if_enough(count, plan, partial(self._each_spanning_gang, plan, order), as_scalars)
        else:
            self._each_spanning_gang(plan, order)

    def _each_spanning_gang(self, plan: Plan, order: list[int]) -> None:
        groups = [dimension for dimension in order if dimension != plan.dimension]
        others = [dimension for dimension in (2, 1, 0) if (plan.id, plan.dimension) != (GLOBAL, dimension)]
        gang = partial(self._gang, self.function.block, plan)
        if "loop" in self.function.ops:  # the invocations of a workgroup tend to read the same memory in their loops
            inner = partial(self._along, plan, lambda left: self.each(LOCAL, partial(gang, left), others))
        else:
            inner = partial(self.each, LOCAL, partial(self._along, plan, gang), others)
        self.each(GROUP, inner, groups)

    def write_invocations(self, nest: Nest) -> None:
        planner = Planner(self.function, self.kernel, nest.blocks[0], self.machine)
        plan, self._limit = planner.plan(), planner.limit()
        if plan:
            self._each_local_gang(nest.blocks[0], plan)
        else:
            super().write_invocations(nest)
        self._limit = None

    def bounds(self, id: str, dimension: int) -> tuple[str, str]:
        """A loop may stop at the limit. The guard is still tested, so going past it does no harm."""
        (start, stop), limit = super().bounds(id, dimension), self._limit
        if not limit or (id, dimension) != (LOCAL, limit.dimension):
            return start, stop
        bound = self.emit(f"freeze {self.typed(limit.bound)}")
        is_less = self.emit(f"icmp ult {limit.bound.type} {bound}, {self.widen(stop, limit.bound.type)}")
        bound = bound if limit.bound.type is I32 else self.emit(f"trunc {limit.bound.type} {bound} to i32")
        # Like every loop here, this one makes at least one trip.
        extra = "true" if limit.is_included else self.emit(f"icmp eq i32 {bound}, 0")
        end = self.emit(f"add i32 {bound}, {self.emit(f'zext i1 {extra} to i32')}")
        return start, self.emit(f"select i1 {is_less}, i32 {end}, i32 {stop}")

    def _each_local_gang(self, block: Block, plan: Plan) -> None:
        others = [dimension for dimension in (2, 1, 0) if dimension != plan.dimension]
        in_gangs = partial(self.each, LOCAL, partial(self._along, plan, partial(self._gang, block, plan)), others)
        if self.kernel.size_ids[plan.dimension] is None:
            return in_gangs()
        as_scalars = partial(self.each_invocation, partial(self.block, block))
        self._if_enough(self.widen(self.sizes[plan.dimension], I64), plan, in_gangs, as_scalars)

    def _if_enough(self, count: str, plan: Plan, in_gangs: Callable[[], None], as_scalars: Callable[[], None]) -> None:
        """Scalars are faster than a gang that has only a few of its lanes active."""
        wide, narrow, done = map(self.new_label, ("wide", "narrow", "done"))
        self.branch(self.emit(f"icmp ugt i64 {count}, {max(plan.lanes // 4, 2)}"), wide, narrow)
        for label, write in ((wide, in_gangs), (narrow, as_scalars)):
            self.start(label)
            write()
            self.jump(done)
        self.start(done)

    def _span(self, plan: Plan) -> tuple[str, str]:
        """Where the plan's id starts and stops, in 64 bits."""
        bounds = self.bounds(LOCAL if plan.id == LOCAL else GROUP, plan.dimension)
        start, stop = (self.widen(bound, I64) for bound in bounds)
        if plan.id != GLOBAL:
            return start, stop
        size = self.widen(self.sizes[plan.dimension], I64)
        return self.emit(f"mul nuw i64 {start}, {size}"), self.emit(f"mul nuw i64 {stop}, {size}")

    def _along(self, plan: Plan, gang: Callable[[str | None], object]) -> None:
        """Steps through the plan's id. `gang` is told how many values of it are left, unless gangs are always full."""
        dimension, size, (start, stop) = plan.dimension, self.sizes[plan.dimension], self._span(plan)
        always_full = plan.id != GROUP and size.isdigit() and int(size) % plan.lanes == 0

        def step(first: str) -> None:
            if plan.id == GLOBAL:
                self._first_global = (dimension, first)
            else:
                self.ids[plan.id][dimension] = self.emit(f"trunc i64 {first} to i32")
            gang(None if always_full else self.emit(f"sub nuw i64 {stop}, {first}"))

        self.count_up(start, stop, step, I64, plan.lanes)
        self._first_global = None

    def repeat(self, condition: str, header: str, done: str) -> None:
        """The plan has judged these loops. LLVM would spend most of its time on vectorising and unrolling them."""
        if not self.machine.lanes:
            return super().repeat(condition, header, done)
        hints = (
            '"llvm.loop.vectorize.width", i32 1',
            '"llvm.loop.interleave.count", i32 1',
            '"llvm.loop.unroll.runtime.disable"',
        )
        self.do(f"br i1 {condition}, label %{header}, label %{done}, {self.loop_hints(*hints)}")

    def instruction(self, value: Value) -> str:
        if self._first_global and value.op == "builtin" and value.attr == (GLOBAL, self._first_global[0]):
            first = self._first_global[1]
            return first if value.type is I64 else self.emit(f"trunc i64 {first} to {value.type}")
        return super().instruction(value)

    def _gang(self, block: Block, plan: Plan, left: str | None) -> None:
        """Writes `block` for full gangs, and under a mask for the last gang and for those that a guard divides."""
        self.lanes, self.strides = plan.lanes, plan.strides
        self.allocate_copies(plan.strides.private)
        full, partial_gang, done = map(self.new_label, ("full", "partial", "gang"))
        is_needed = left is not None

        def restart() -> str:
            nonlocal is_needed
            is_needed = True
            return partial_gang

        if left:
            self.branch(self.emit(f"icmp uge i64 {left}, {plan.lanes}"), full, partial_gang, LIKELY)
            self.start(full)
        self.restart, self.spare_copies = restart, _SPARE_COPIES
        self.instructions(block)
        self.jump(done)
        self.restart = None
        if is_needed:
            self.start(partial_gang)
            self.mask = self._first_lanes(left) if left else None
            self.spare_copies = 0
            self.instructions(block)
            self.jump(done)
        self.start(done)
        self.lanes, self.strides, self.mask = 0, Strides({}), None

    def _first_lanes(self, count: str) -> str:
        least = self.module.declare("llvm.umin.i64", "i64", "i64, i64")
        active = self.emit(f"trunc i64 {self.emit(f'call i64 {least}(i64 {count}, i64 {self.lanes})')} to i32")
        return self.emit(f"icmp slt {self.wide(I32)} {self.steps(I32, 1)}, {self.splat(I32, active)}")
