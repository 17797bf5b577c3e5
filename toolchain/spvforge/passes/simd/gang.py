"""Keeps the new forms of a gang's values, and builds the masks and the loops over lanes that all widening needs.

A value with a stride is computed as a scalar, for the first lane, and any other as a vector. A value whose stride is
guessed has both forms, and a condition under which the scalar tells the truth. An `access` is built where it is used.

Code runs only if some lane is active, so what is uniform runs as in scalar code. An inactive lane may hold poison: it
never reaches a division or memory, and conditions are frozen before they become masks.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

from spvforge.ir import types
from spvforge.ir.attributes import Unrolling, Weights
from spvforge.ir.builder import Arm, Values
from spvforge.ir.nodes import Value, aggregate, constant
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, I32, I64, Type
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.strides import Strides

Mask = Value | None
TRUE = constant(BOOL, 1)
LIKELY = Weights(20, 1)


class Gang:
    """The new forms of the old code's values: `rewriter` has the scalars, and `vectors` the vectors.

    Methods take values of the old code, and give values of the new.
    """

    def __init__(self, rewriter: Rewriter, strides: Strides, lanes: int, machine: Vectors) -> None:
        self.rewriter, self.b = rewriter, rewriter.b
        self.strides, self.lanes, self.machine = strides, lanes, machine
        self.vectors: dict[Value, Value] = {}
        self.guesses: dict[Value, Value] = {}
        self._copies = {old: self.b.variable(_interleaved(old.type.element, lanes)) for old in strides.private}
        self._scratch: dict[tuple[Type, int], Value] = {}
        self._spilled: dict[Value, Value] = {}

    # The forms of a value

    def wide(self, type: Type) -> Type:
        return types.vector(type, self.lanes)

    def steps(self, type: Type, stride: int = 1) -> Value:
        """The constant vector 0, stride, 2 * stride, and so on."""
        return aggregate(self.wide(type), [constant(type, lane * stride) for lane in range(self.lanes)])

    def spread(self, first: Value, stride: int) -> Value:
        """The vector that starts with the new scalar `first`, and rises by `stride`."""
        same = self.b.splat(first, self.lanes)
        return self.b("add", same, self.steps(first.type, stride)) if stride else same

    def first(self, value: Value) -> Value:
        """The first lane of a value with a stride."""
        if self._is_address(value):
            return self._address(value, self.first, constant(I32, 0))
        return self.rewriter.value(value)

    def vector(self, value: Value) -> Value:
        if self._is_address(value):
            return self._address(value, self.scalar_or_vector, self.steps(I32))
        stride, guessed = self.strides.of(value)
        return self.vectors[value] if stride is None or guessed else self.spread(self.first(value), stride)

    def scalar_or_vector(self, value: Value) -> Value:
        return self.first(value) if self.strides.is_uniform(value) else self.vector(value)

    def _is_address(self, value: Value) -> bool:
        return (value.op == "access" and not self.strides.is_uniform(value)) or value in self._copies

    def _address(self, pointer: Value, form: Callable[[Value], Value], lane: Value) -> Value:
        base, *indices = pointer.args or (pointer,)
        if base in self._copies:
            return self.b.access(self._copies[base], *map(form, indices), lane)
        return self.b.access(form(base), *map(form, indices))

    # Guesses

    def all_of(self, conditions: Iterable[Value]) -> Value:
        return reduce(partial(self.b, "and"), conditions, TRUE)

    def holds(self, value: Value) -> Value:
        """Whether the stride of `value` is right in this gang."""
        if not self.strides.of(value).guessed:
            return TRUE
        return self.all_of(map(self.holds, value.args)) if value.op == "access" else self.guesses[value]

    def last(self, value: Value) -> Value:
        """The last lane of an integer with a stride."""
        return self.b("add", self.first(value), self.strides.stride(value) * (self.lanes - 1))

    def keeps_order(self, value: Value, is_signed: bool) -> Value:
        """Whether an integer with a stride gets to its last lane without wrapping."""
        order = ("s" if is_signed else "u") + ("le" if self.strides.stride(value) > 0 else "ge")
        return self.b(order, self.first(value), self.last(value))

    def frozen(self, new: Value) -> Value:
        return new if new.op in ("const", "aggregate") else self.b("freeze", new)

    def usually(self, condition: Value, fast: Arm, slow: Arm) -> Values:
        """Builds an `if` whose `fast` arm is the likely one."""
        return self.b.if_(self.frozen(condition), fast, slow, LIKELY)

    # Masks

    def within(self, mask: Mask, condition: Value) -> Value:
        """The active lanes in which a frozen vector is true."""
        return self.b("and", mask, condition) if mask else condition

    def _bits(self, mask: Value) -> Value:
        return self.b.convert("bitcast", mask, types.integer(self.lanes))

    def any_active(self, mask: Value) -> Value:
        return self.b("ne", self._bits(mask), 0)

    def all_active(self, mask: Value) -> Value:
        return self.b("eq", self._bits(mask), -1)

    def first_active(self, mask: Value) -> Value:
        return self._lowest_bit(self.b.resize(self._bits(mask), I32))

    def _lowest_bit(self, bits: Value) -> Value:
        b = self.b
        return b("ctpop", b("and", b.not_(bits), b("add", bits, -1)))

    # Single lanes

    def along(self, pointer: Value, lane: Value) -> Value:
        """Where a pointer with a stride leads in a lane. In 64 bits, LLVM finds the distance from the first lane."""
        b = self.b

        def index(value: Value) -> Value:
            if not (stride := self.strides.stride(value)):
                return self.first(value)
            return b("add", b.resize(self.first(value), I64, signed=True), b("mul", b.resize(lane, I64), stride))

        return self._address(pointer, index, lane)

    def in_lane(self, value: Value, lane: Value) -> Value:
        """The scalar of one lane. Unless `lane` is a constant, this must follow `spill`."""
        b, (stride, guessed) = self.b, self.strides.of(value)
        is_exact = stride is not None and not guessed
        if self._is_address(value):
            return self.along(value, lane) if is_exact else self._address(value, lambda v: self.in_lane(v, lane), lane)
        if is_exact:
            first = self.first(value)
            return b("add", first, b("mul", b.resize(lane, value.type), stride)) if stride else first
        if lane.op == "const":
            return b.extract(self.vectors[value], lane.literal)
        held = b.load(b.access(self._spilled[value], lane))
        return b.resize(held, value.type) if value.type.kind == "int" else held

    def spill(self, values: Iterable[Value]) -> None:
        """Stores the vectors that `in_lane` needs for these values. They last until the next call."""
        parts = dict.fromkeys(part for value in values for part in (value.args if value.op == "access" else (value,)))
        self._spilled = {}
        for position, part in enumerate(part for part in parts if part in self.vectors):
            scratch = self._spilled[part] = self._scratch_for(part.type, position)
            vector = self.vectors[part]
            held = self.b.resize(vector, types.held_as(part.type)) if part.type.kind == "int" else vector
            self.b.vector_store(self.b.access(scratch, constant(I32, 0)), held, types.size_of(part.type))

    def _scratch_for(self, type: Type, position: int) -> Value:
        key = (types.held_as(type), position)
        if key not in self._scratch:
            self._scratch[key] = self.b.variable(types.array(types.held_as(type), self.lanes, 0))
        return self._scratch[key]

    def lane_by_lane(self, instructions: Sequence[Value], mask: Mask) -> Values:
        """Runs scalar instructions in a loop over the active lanes, lowest first. Gives the vector of each result.

        None of them may use another's result.
        """
        b = self.b
        self.spill(arg for value in instructions for arg in value.args)
        with_results = [value for value in instructions if value.type is not types.VOID]
        results = {value: self._scratch_for(value.type, -1 - i) for i, value in enumerate(with_results)}

        def run_lowest(params: Values, _: Values) -> Values:
            lane = self._lowest_bit(params[0])
            for value in instructions:
                new = self.rewriter.instruction(value, tuple(self.in_lane(arg, lane) for arg in value.args))
                if value in results:
                    held = b.resize(new, types.held_as(new.type)) if new.type.kind == "int" else new
                    b.store(b.access(results[value], lane), held)
            return [b("and", params[0], b("add", params[0], -1))]

        active = b.resize(self._bits(mask), I32) if mask else constant(I32, (1 << self.lanes) - 1)
        b.loop([active], lambda params: (b("ne", params[0], 0), ()), run_lowest, unrolling=Unrolling("never"))
        return [self._reload(scratch, value.type) for value, scratch in results.items()]

    def _reload(self, scratch: Value, type: Type) -> Value:
        held = self.b.vector_load(self.b.access(scratch, constant(I32, 0)), self.lanes, types.size_of(type))
        return self.b.resize(held, type) if type.kind == "int" else held


def _interleaved(type: Type, lanes: int) -> Type:
    """Room for each lane's copy of a variable. The copies of one scalar lie side by side."""
    if type.kind == "struct":
        members = tuple(_interleaved(member, lanes) for member in type.members)
        return types.struct(members, tuple(offset * lanes for offset in types.offsets_of(type)))
    if type.kind in ("array", "vector"):
        return types.array(_interleaved(type.element, lanes), type.count, type.stride * lanes)
    return types.array(type, lanes, 0)
