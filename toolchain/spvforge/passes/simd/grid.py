"""Turns a kernel into the code for a box of the grid: loops over its workgroups and invocations, in gangs if that pays.

    %i: i32 = builtin('GlobalInvocationId', 0)    becomes    loop %first = BoxStart * 64 to BoxStop * 64 step 32 {
    %x: f32 = load %a[%i]                                      %x: <32 x f32> = vector_load(4) %a[%first]

Needs the passes of the CPU. Afterwards a kernel has no id and no `invocations`, unless it came with wide accesses of
its own. Such a kernel is left as it is.
"""

from collections.abc import Callable, Sequence
from functools import partial

from spvforge.ir import ops
from spvforge.ir.attributes import Unrolling
from spvforge.ir.builder import Values
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, constant
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64, Type
from spvforge.passes.simd.gang import TRUE, Gang
from spvforge.passes.simd.ids import GLOBAL, GROUP, LOCAL, builtin_of
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.plan import Limit, Plan, Planner
from spvforge.passes.simd.vectorize import run_gang, run_masked

Body = Callable[[], object]
_ZERO = constant(I32, 0)
# The plan has judged these loops. LLVM would spend most of its time on vectorising and unrolling them.
_JUDGED = Unrolling("whole")


class Gangs(Rewriter):
    _loops: "_GridLoops"

    def __init__(self, module: Module, machine: Vectors) -> None:
        super().__init__(module)
        self.machine = machine

    def applies(self, function: Function) -> bool:
        return function.kernel is not None and function.ops.isdisjoint(ops.VECTOR_LOADS | ops.VECTOR_STORES)

    def body(self, old: Function, params: Values) -> Values:
        if not old.kernel or not self.applies(old):
            return super().body(old, params)
        self.values.update(zip(old.block.params, params))
        self._loops = _GridLoops(self, old, old.kernel, self.machine)
        self._loops.box()
        return ()

    def function(self, old: Function) -> Function:
        return super().function(old) if self.applies(old) else old

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "builtin":
            name, dimension = builtin_of(old)
            if name in (GROUP, LOCAL, GLOBAL):
                return self._loops.id(name, dimension, old.type)
        return super().instruction(old, args)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "invocations":
            return super().nest(old, args)
        self._loops.invocations(old.blocks[0])
        return ()


class _GridLoops:
    def __init__(self, rewriter: Rewriter, function: Function, kernel: Kernel, machine: Vectors) -> None:
        self.rewriter, self.b = rewriter, rewriter.b
        self.function, self.kernel, self.machine = function, kernel, machine
        self._counters: dict[tuple[str, int], Value] = {}  # of the loops around the code that is being built
        self._limit: Limit | None = None

    def id(self, name: str, dimension: int, type: Type) -> Value:
        """An id's value, from the counters of the loops around it. In a gang, it is that of the first lane."""
        b = self.b
        if (name, dimension) in self._counters:
            return b.resize(self._counters[name, dimension], type)
        first = b("mul", self.id(GROUP, dimension, type), b.builtin("WorkgroupSize", dimension, type))
        return b("add", first, self.id(LOCAL, dimension, type))

    def box(self) -> None:
        block = self.function.block
        if "invocations" in self.function.ops:
            self._each(GROUP, (2, 1, 0), partial(self.rewriter.inline, block))
            return
        planner = Planner(self.function, self.kernel, block, self.machine)
        plan, order = planner.plan(), planner.order()
        as_scalars = partial(self._each, GROUP, order, partial(self._as_scalars, block))
        if not plan:
            as_scalars()
        elif plan.id == LOCAL:
            self._each(GROUP, order, partial(self._in_local_gangs, block, plan))
        elif plan.dimension:  # one thread's share of the grid may be only a row or two
            self._if_enough(plan, partial(self._in_spanning_gangs, plan, order), as_scalars)
        else:
            self._in_spanning_gangs(plan, order)

    def invocations(self, block: Block) -> None:
        planner = Planner(self.function, self.kernel, block, self.machine)
        plan, self._limit = planner.plan(), planner.limit()
        if plan:
            self._in_local_gangs(block, plan)
        else:
            self._as_scalars(block)

    def _as_scalars(self, block: Block) -> None:
        self._each(LOCAL, (2, 1, 0), partial(self.rewriter.inline, block))

    def _in_local_gangs(self, block: Block, plan: Plan) -> None:
        others = [dimension for dimension in (2, 1, 0) if dimension != plan.dimension]
        in_gangs = partial(self._each, LOCAL, others, partial(self._each_gang, plan, partial(self._gang, block, plan)))
        if self.kernel.size_ids[plan.dimension] is None:
            in_gangs()
        else:
            self._if_enough(plan, in_gangs, partial(self._as_scalars, block))

    def _in_spanning_gangs(self, plan: Plan, order: list[int]) -> None:
        groups = [dimension for dimension in order if dimension != plan.dimension]
        locals = [dimension for dimension in (2, 1, 0) if (plan.id, plan.dimension) != (GLOBAL, dimension)]
        gang = partial(self._gang, self.function.block, plan)
        if "loop" in self.function.ops:  # the invocations of a workgroup tend to read the same memory in their loops
            inner = partial(self._each_gang, plan, lambda left: self._each(LOCAL, locals, partial(gang, left)))
        else:
            inner = partial(self._each, LOCAL, locals, partial(self._each_gang, plan, gang))
        self._each(GROUP, groups, inner)

    def _if_enough(self, plan: Plan, in_gangs: Callable[[], None], as_scalars: Callable[[], None]) -> None:
        """Takes the gangs if the plan's id has enough values. Scalars are faster than a gang with few active lanes."""
        start, stop = self._span(plan)
        self.b.if_(self.b("ugt", self.b("sub", stop, start), max(plan.lanes // 4, 2)), in_gangs, as_scalars)

    def _gang(self, block: Block, plan: Plan, left: Value | None) -> None:
        narrow = partial(self._narrow_gangs, block, plan, left) if plan.edge_lanes < plan.lanes else None
        run_gang(Gang(self.rewriter, plan.strides, plan.lanes, self.machine), block, left, narrow)

    def _narrow_gangs(self, block: Block, plan: Plan, left: Value | None) -> None:
        b, id = self.b, (plan.id, plan.dimension)
        first = self._counters[id]

        def one(offset: Value, _: Values) -> None:
            self._counters[id] = b("add", first, offset)
            gang = Gang(self.rewriter, plan.strides, plan.edge_lanes, self.machine)
            count = b("sub", left, offset) if left else None
            b.if_(b("sgt", count, 0) if count else TRUE, partial(run_masked, gang, block, count))

        start, stop, step = (constant(I64, number) for number in (0, plan.lanes, plan.edge_lanes))
        b.for_((start, stop, step), (), one, "ult", Unrolling("never"))
        self._counters[id] = first

    # Loops

    def _bounds(self, id: str, dimension: int) -> tuple[Value, Value]:
        """Where the loop over an id starts and stops.

        One over invocations may stop at the limit. The guard is still tested, so going past it does no harm.
        """
        b, limit = self.b, self._limit
        if id != LOCAL:
            return b.builtin("BoxStart", dimension, I32), b.builtin("BoxStop", dimension, I32)
        size = b.builtin("WorkgroupSize", dimension, I32)
        if not limit or limit.dimension != dimension:
            return _ZERO, size
        bound = self.rewriter.value(limit.bound)
        bound = bound if bound.op == "const" else b("freeze", bound)
        is_less = b("ult", bound, b.resize(size, bound.type))
        return _ZERO, b.select(is_less, b("add", b.resize(bound, I32), 1 if limit.is_included else 0), size)

    def _span(self, plan: Plan) -> tuple[Value, Value]:
        """Where the plan's id starts and stops, in 64 bits."""
        b = self.b
        scale = b.builtin("WorkgroupSize", plan.dimension, I64) if plan.id == GLOBAL else 1
        start, stop = (b("mul", b.resize(bound, I64), scale) for bound in self._bounds(plan.id, plan.dimension))
        return start, stop

    def _loop(self, id: tuple[str, int], start: Value, stop: Value, step: int, body: Body) -> None:
        def trip(counter: Value, _: Values = ()) -> None:
            self._counters[id] = counter
            body()
            del self._counters[id]

        if start.is_literal(0) and stop.op == "const" and 0 < stop.literal <= step:
            trip(start)
        else:
            self.b.for_((start, stop, constant(start.type, step)), (), trip, "ult", _JUDGED)

    def _each(self, id: str, dimensions: Sequence[int], body: Body) -> None:
        """Loops over the workgroups of the box, or the invocations of a workgroup. The last dimension runs fastest."""
        if not dimensions:
            body()
            return
        outer, *inner = dimensions
        self._loop((id, outer), *self._bounds(id, outer), 1, partial(self._each, id, inner, body))

    def _each_gang(self, plan: Plan, gang: Callable[[Value | None], object]) -> None:
        """Steps through the plan's id. `gang` is told how many values of it are left, unless gangs are always full."""
        b, id, (start, stop) = self.b, (plan.id, plan.dimension), self._span(plan)
        size = b.builtin("WorkgroupSize", plan.dimension, I32)
        always_full = plan.id != GROUP and size.op == "const" and size.literal % plan.lanes == 0

        def next_gang() -> None:
            gang(None if always_full else b("sub", stop, self._counters[id]))

        self._loop(id, start, stop, plan.lanes, next_gang)
