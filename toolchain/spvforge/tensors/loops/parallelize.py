"""Makes a `forall` of each plain loop whose steps provably do not conflict, and warns of a nest that stays serial.

    for %i = 0 to %n {                          if %x and %y do not overlap {
      store %y[%i], load %x[%i]         ->        forall %n { (%i) store %y[%i], load %x[%i] }
    }                                           } { the loop as it was }

Where only the run can tell, as for arguments that may overlap, it chooses between the `forall` and the loop as it was.
Needs `views`.
"""

from functools import partial

from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Nest, Value, constant, signed
from spvforge.ir.ops import ATOMIC
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, BUFFER, F64, I32, I64
from spvforge.tensors import build
from spvforge.tensors.dataflow import with_nested
from spvforge.tensors.loops.accumulation import combiners_of
from spvforge.tensors.loops.aliases import Aliases
from spvforge.tensors.loops.conflicts import Conflicts
from spvforge.tensors.loops.counted import Counted, as_counted, defined_in, hoist
from spvforge.tensors.loops.stages import NeedsTheHost, Plan

_HOSTS_WORK = frozenset({"launch", "generate", "update", "printf"})
_PARALLEL = frozenset({"parallel", "forall"})


class _StaysSerial(Exception):
    """With the reason."""


def _is_the_hosts(loop: Nest) -> bool:
    """Whether a loop launches, prints or computes tensors, or has at most one step."""
    counted = as_counted(loop)
    is_static = counted and counted.start.op == counted.stop.op == counted.step.op == "const"
    if counted and is_static and signed(counted.stop) - signed(counted.start) <= signed(counted.step):
        return True
    carries_buffers = any(arg.type.space == BUFFER for arg in loop.args)
    return carries_buffers or any(value.op in _HOSTS_WORK for value in with_nested(loop))


def _can_be_kernels(forall: Value) -> bool:
    assert isinstance(forall, Nest)
    try:
        Plan(forall)
    except NeedsTheHost:
        return False
    return True


class Parallelize(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None and bool(function.program.plain_loops) and "loop" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        assert old.program
        self._plain = old.program.plain_loops
        self._aliases = Aliases(self.b, old, old.program)
        self._holding: set[Value] = set()  # the conditions that the branches around have tested
        self._serial: list[tuple[str, int]] = []  # the warnings so far
        self._found = 0  # parallel loops
        results = super().body(old, params)
        self.b.function.program = old.program._replace(warnings=tuple(dict.fromkeys(self._serial)))
        return results

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        warned, found = len(self._serial), self._found
        if old.op == "forall":
            results = super().nest(old, args)
            del self._serial[warned:]
            return results
        if old.op != "loop" or old.at not in self._plain or _is_the_hosts(old):
            return super().nest(old, args)
        try:
            results, reason = self._parallel(old, args)
        except _StaysSerial as serial:
            results, reason = super().nest(old, args), str(serial)
        if not reason:
            self._found += 1
            del self._serial[warned:]
        elif self._found == found and _PARALLEL.isdisjoint(value.op for value in with_nested(old)):
            self._serial[warned:] = [(f"this loop runs on one thread of the host, because {reason}", old.at)]
        return results

    def _parallel(self, old: Nest, args: tuple[Value, ...]) -> tuple[Values, str]:
        """The results, and why the `forall` will be a loop of the host after all, if it will."""
        b, loop, code = self.b, as_counted(old), with_nested(old)
        if loop is None:
            raise _StaysSerial("it does not count upwards with a sign")
        wide = I64 if loop.counter.type.bits > 32 else I32
        start, stop, step = (
            b.resize(each, wide, signed=True) for each in self.operands([loop.start, loop.stop, loop.step])
        )
        trips = build.trip_count(b, start, stop, b("smax", step, 1))
        if (combiners := combiners_of(loop)) is None:
            raise _StaysSerial("a step needs a value from the one before, other than a running total")
        if any(value.op in ATOMIC for value in code):
            raise _StaysSerial("it has atomics; if their order is free, make it an scf.parallel")
        if any(value.type is F64 for value in code) and not self.target.allows("Float64"):
            raise _StaysSerial("it needs Float64, which the target lacks; to compute in f32, pass --demote-f64")
        conflicts = Conflicts(b, loop, self._aliases, partial(hoist, self, defined_in(old.blocks)))
        if (fits := conflicts.memory_fits()).is_literal(0):
            raise _StaysSerial("its steps would allocate too much memory at once")
        conditions = [each for each in conflicts.conditions() if each not in self._holding]
        is_countable = b("ult", b.resize(trips, I64), 1 << self.module.index_type.bits - 1)
        limits = [fits, b("sgt", step, 0), is_countable if trips.type is I64 else constant(BOOL, 1)]
        condition = build.all_of(b, [*conditions, *(each for each in limits if each not in self._holding)])
        if condition.is_literal(0):
            raise _StaysSerial("a step may touch memory that another step writes")

        reasons = []

        def in_parallel() -> Values:
            holding, self._holding = self._holding, self._holding.union(conditions, limits)
            results = self._forall(loop, args, trips, combiners)
            self._holding = holding
            reasons.append("" if _can_be_kernels(b.body[-1]) else "a kernel cannot assert or allocate as it does")
            return results

        return b.if_(condition, in_parallel, partial(self._as_it_is, old, args)), reasons[0]

    def _as_it_is(self, old: Nest, args: tuple[Value, ...]) -> Values:
        plain, self._plain = self._plain, frozenset()
        results = super().nest(old, args)
        self._plain = plain
        return results

    def _forall(self, loop: Counted, args: tuple[Value, ...], trips: Value, combiners: list[str]) -> Values:
        """Builds the `forall`. Each step starts from totals that hold nothing, and adds its own to the running ones."""
        b = self.b
        identities = [compound.identity(combiner, total.type) for combiner, total in zip(combiners, loop.carried)]

        def step(indices: list[Value], totals: list[Value]) -> Values:
            counter = b("add", b("mul", b.resize(indices[0], loop.counter.type), self.value(loop.step)), args[0])
            self.values.update(zip([loop.counter, *loop.carried], [counter, *identities]))
            terms = self.inline(loop.body)[1:]
            return [compound.combine(b, *each) for each in zip(combiners, totals, terms)]

        totals = build.forall(b, [b.resize(trips, self.module.index_type)], args[1:], step)
        return [totals[loop.carried.index(result)] for result in loop.loop.blocks[0].exit.args]
