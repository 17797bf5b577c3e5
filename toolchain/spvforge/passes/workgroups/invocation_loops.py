"""Builds the `invocations` nests of a workgroup's code, and carries each invocation's values from one to the next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import workgroups
from spvforge.ir.layout import round_up
from spvforge.ir.nodes import Block, Exit, Value, constant, operands_in, results_of
from spvforge.ir.ops import SPECULATABLE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64, Type

_ALWAYS_RECOMPUTED = ("access", "generic", "construct")
_MOST_RECOMPUTED = 16  # instructions; past that, a load is cheaper
_CHEAP = SPECULATABLE - {"pow", "exp", "log", "sin", "cos", "tan", "tanh", "erf", "fdiv", "sqrt"}


class Mask(NamedTuple):
    """The invocations whose element of `states` is `state`."""

    states: Value
    state: int


class InvocationLoops:
    def __init__(self, rewriter: Rewriter, varying: set[Value]) -> None:
        self.rewriter = rewriter
        self.b = rewriter.b
        self.varying = varying
        self.count = workgroups.invocation_count(self.b)
        self._indices = (constant(I32, 0), self.count, constant(I32, 1))
        self.arrays: dict[Value, Value] = {}  # where each invocation keeps a value of the old function
        self._homes: dict[Value, tuple[list[Value], Value, Value]] = {}  # a value's code, new form and index there
        self._costs: dict[Value, int] = {}
        self._bytes = 0

    def new_array(self, type: Type) -> Value:
        """A new array with an element of `type` for each invocation."""
        if type.kind == "int":
            type = I32 if type.bits <= 32 else I64
        stride = types.size_of(type) if type.bits else round_up(types.size_of(type), 8)
        if self.count.op != "const":  # the LLVM writer sizes an array of no length by the workgroup
            return self.b.variable(types.array(type, 0, stride))
        self._bytes += stride * self.count.literal
        if self._bytes > limits.BARRIER_STATE_BYTES:
            most = limits.BARRIER_STATE_BYTES >> 20
            raise SourceError(
                f"on the CPU, a workgroup can keep at most {most} MiB of values across barriers", self.b.at
            )
        pointer = types.pointer(types.array(type, self.count.literal, stride), types.WORKGROUP)
        return Value("global", pointer, (), Global(), self.b.at)

    def array_for(self, value: Value) -> Value:
        if value not in self.arrays:
            self.arrays[value] = self.new_array(value.type)
        return self.arrays[value]

    def each_index(self, body: Callable[[Value], None]) -> None:
        """A plain loop over the elements of the arrays."""
        self.b.for_(self._indices, (), lambda i, _: body(i))

    def fill(self, array: Value, value: Value) -> None:
        self.each_index(lambda i: _store(self.b, array, i, value))

    def any_in(self, mask: Mask) -> Value:
        b = self.b

        def note(i: Value, seen: Sequence[Value]) -> Sequence[Value]:
            return [b("or", seen[0], b("eq", b.load(b.access(mask.states, i)), mask.state))]

        return b.for_(self._indices, [constant(types.BOOL, 0)], note)[0]

    def run(self, code: list[Value], mask: Mask | None, stores: Sequence[tuple[Value, Value]] = ()) -> None:
        """Runs instructions of the old function for each invocation in `mask`. Then stores each (array, old value)."""
        if not code and not stores:
            return
        b, values, segment = self.b, self.rewriter.values, Block()
        segment.body, segment.exit = code, Exit("yield", tuple(value for _, value in stores))
        inside = {value for instruction in code for value in (*results_of(instruction), instruction)}
        available: list[Value] = []

        def invocation() -> None:
            index = workgroups.invocation_index(b)
            for operand in operands_in(segment):
                if operand not in inside:
                    self._fetch(operand, index, available)
            for (array, _), value in zip(stores, self.rewriter.inline(segment)):
                _store(b, array, index, value)
            self._homes.update((value, (b.body, values[value], index)) for value in inside if value in values)

        def masked() -> None:
            assert mask
            state = b.load(b.access(mask.states, workgroups.invocation_index(b)))
            # Not `if_`, which would drop an empty arm: a store may be added to it later.
            b.nest("if", [b("eq", state, mask.state)], [b.arm(invocation), b.arm(lambda: ())], [])

        b.nest("invocations", (), [b.arm(masked if mask else invocation)], [])
        for value in (*inside, *available):
            values.pop(value, None)

    def _fetch(self, value: Value, index: Value, available: list[Value]) -> None:
        """Makes a value of an earlier nest usable in this one. Those of inner blocks are left alone."""
        b, rewriter = self.b, self.rewriter
        is_earlier = value in self._homes or value in self.arrays or value.op == "variable"
        if value in rewriter.values or not is_earlier:
            return
        available.append(value)
        if value.op == "variable":
            if value not in self.arrays:
                self.arrays[value] = self.new_array(types.array(value.type.element, 1, 0))
            rewriter.values[value] = b.access(self.arrays[value], index, constant(I32, 0))
        elif value.op in _ALWAYS_RECOMPUTED or self._cost(value) <= _MOST_RECOMPUTED:
            for operand in value.args:
                self._fetch(operand, index, available)
            rewriter.values[value] = rewriter.instruction(value, rewriter.operands(value.args))
        else:
            if value not in self.arrays:  # only now is it known to be needed, so its nest gets a store at its end
                code, new, its_index = self._homes[value]
                late = Builder(b.function)
                late.body, late.at = code, value.at
                _store(late, self.array_for(value), its_index, new)
            loaded = b.load(b.access(self.arrays[value], index))
            rewriter.values[value] = b.resize(loaded, value.type) if value.type.kind == "int" else loaded

    def _cost(self, value: Value, depth: int = 0) -> int:
        """The instructions that it takes to compute `value` again from ids and uniform values."""
        if value not in self.varying:
            return 0
        if value.op not in _CHEAP or depth > _MOST_RECOMPUTED:
            return _MOST_RECOMPUTED + 1
        if value not in self._costs:
            self._costs[value] = 1 + sum(self._cost(operand, depth + 1) for operand in value.args)
        return self._costs[value]


def _store(b: Builder, array: Value, index: Value, value: Value) -> None:
    slot = b.access(array, index)
    b.store(slot, b.resize(value, slot.type.element) if value.type.kind == "int" else value)
