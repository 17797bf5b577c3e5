"""Computes in `f32` where the source has `f64`, under `--demote-f64`.

What the outside sees keeps its eight bytes. Such memory is held as `i64`, and converted at each access:

    %1: f64 = load %0                        %1: i64 = load %0
    %2: f64 = fmul %1, %1       becomes      %2: f32 = (%1, rounded by integer ops)
                                             %3: f32 = fmul %2, %2

Needs inlined code. Afterwards `f64` is left only as a value in the signature of a library's function.
"""

from collections.abc import Iterator
from functools import lru_cache

from spvforge.interning import RECENT
from spvforge.ir import types
from spvforge.ir.analysis.pointers import flows
from spvforge.ir.attributes import Global, Update
from spvforge.ir.builder import Values
from spvforge.ir.floats import float_value
from spvforge.ir.formulas import compound, doubles
from spvforge.ir.nodes import (
    Function,
    Module,
    Nest,
    Value,
    aggregate,
    all_functions,
    constant,
    instructions_in,
    number,
    operands_in,
)
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F32, F64, I64, Type

_FROM_OUTSIDE = ("argument", "weights", "data", "view", "reinterpret")
_SAME_MEMORY = ("access", "generic", "state")


@lru_cache(RECENT)
def _replaced(type: Type, scalar: Type) -> Type:
    """`type` with `scalar` for each `f64`. Elements without a gap between them stay so."""
    if F64 not in types.scalars_in(type):
        return type
    if type is F64:
        return scalar
    if type.kind == "struct":
        return types.struct(tuple(_replaced(member, scalar) for member in type.members), type.offsets)
    element = _replaced(type.element, scalar)
    if type.kind == "array":
        is_packed = type.stride == types.size_of(type.element)
        return types.array(element, type.count, types.size_of(element) if is_packed else type.stride)
    if type.kind == "pointer":
        return types.pointer(element, type.space)
    if type.kind == "matrix":
        return types.matrix(element, *type.shape, type.use)
    return (types.vector if type.kind == "vector" else types.tensor)(element, type.count)


def _links(function: Function) -> Iterator[tuple[Value, Value | None]]:
    """Pairs of values that must hold their `f64` alike. None stands for the outside."""
    yield from flows(function)
    yield from ((value, None) for value in (*function.block.params, *function.block.exit.args))
    for value in instructions_in(function.block):
        if value.op in _FROM_OUTSIDE:
            yield value, None
        elif value.op in _SAME_MEMORY:
            yield value, value.args[0]
        elif isinstance(value, Nest) and value.op == "update":
            yield from zip([*value.results, *value.blocks[0].params], value.args[: len(value.results)] * 2)
        elif isinstance(value, Nest) and value.op == "call":
            yield from ((each, None) for each in (*value.args, *value.results))
        elif value.op == "deliver":
            yield value.args[0], None
    for value in operands_in(function.block):
        if value.op == "global" and value.attribute(Global)._replace(name="") != Global():
            yield value, None


def _shared_memory(module: Module) -> set[Value]:
    """The pointers that may lead to what the outside sees, and those that control flow mixes with them."""
    neighbours: dict[Value | None, list[Value | None]] = {None: []}
    for function in all_functions(module):
        for pointer, other in _links(function) if F64 in function.scalars else ():
            if pointer.type.kind == "pointer":
                neighbours.setdefault(pointer, []).append(other)
                neighbours.setdefault(other, []).append(pointer)
    found: set[Value] = set()
    pending = list(neighbours[None])
    for each in pending:
        if each and each not in found:
            found.add(each)
            pending += neighbours[each]
    return found


def _as_bits(value: Value) -> Value:
    """A constant with the same bits, and `i64` in place of each `f64`."""
    type = _replaced(value.type, I64)
    return constant(type, value.literal) if value.op == "const" else aggregate(type, [*map(_as_bits, value.args)])


class DemotedDoubles(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.shared = _shared_memory(module) if module.demotes_f64 else set()
        self._specs: dict[Value, Value] = {}  # the bits of each specialisation constant

    def applies(self, function: Function) -> bool:
        return self.module.demotes_f64 and F64 in function.scalars

    def type(self, old: Type) -> Type:
        return _replaced(old, F32)

    def type_of(self, old: Value) -> Type:
        return _replaced(old.type, I64 if old in self.shared else F32)

    def _passed(self, type: Type, function: Function) -> Type:
        if function.kernel or type.kind == "pointer":
            return _replaced(type, I64)
        return self.type(type) if function.linkage == "internal" else type

    def signature(self, old: Function) -> tuple[list[Type], list[Type]]:
        params = [self._passed(param.type, old) for param in old.block.params]
        return params, [self._passed(type, old) for type in old.result_types]

    def _converted(self, value: Value, type: Type) -> Value:
        """Converts each scalar of `value` between `f32`, and `f64` or its bits."""

        def scalar(part: Value, wanted: Type) -> Value:
            if I64 in (part.type, wanted):
                return doubles.narrowed(self.b, part) if wanted is F32 else doubles.widened(self.b, part)
            return self.b.convert("fptrunc" if wanted is F32 else "fpext", part, wanted)

        return compound.retype(self.b, value, type, scalar)

    def body(self, old: Function, params: Values) -> Values:
        for spec in (value for value in operands_in(old.block) if value.op == "spec" and value.type is F64):
            bits = Value("spec", I64, (_as_bits(spec.args[0]),), spec.attr, spec.at)
            self.values[spec] = doubles.narrowed(self.b, self._specs.setdefault(spec, bits))
        received = [self._converted(new, self.type(param.type)) for new, param in zip(params, old.block.params)]
        return list(map(self._converted, super().body(old, received), self.b.function.result_types))

    def unplaced(self, old: Value) -> Value:
        if old.op == "const" and old.type is F64:
            return number(F32, float_value(old.literal, F64))
        if old.op == "global" and old in self.shared and F64 in types.scalars_in(old.type):
            return Value(old.op, self.type_of(old), tuple(map(_as_bits, old.args)), old.attr, old.at)
        return super().unplaced(old)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "call":
            return super().nest(old, args)
        callee = self.function(old.callee)
        results = self.b.call(callee, [self._converted(*pair) for pair in zip(args, self.signature(old.callee)[0])])
        return [self._converted(new, self.type(result.type)) for new, result in zip(results, old.results)]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op in MEMORY_ACCESS and old.args[0].type.element is F64 and args[0].type.element is I64:
            return self._access(old, args[0], args[1:])
        if old.op == "bitcast" and old.type.kind != "pointer":
            bits = self._converted(args[0], _replaced(old.args[0].type, I64))
            return self._converted(b.convert("bitcast", bits, _replaced(old.type, I64)), self.type(old.type))
        if old.op == "slt" and old.args[1].is_literal(0) and _is_bits_of_double(old.args[0]):
            return compound.sign_bit(b, self.value(old.args[0].args[0]))  # as a minimum and a maximum must ask
        return self.emit(old.op, self.type_of(old), args, old.attr)

    def _access(self, old: Value, pointer: Value, operands: Values) -> Value:
        b = self.b
        if old.op == "store":
            return b.effect("store", old.type, (pointer, doubles.widened(b, operands[0])))

        def update(held: Value) -> Value:
            found = doubles.narrowed(b, held)
            if old.op == "atomic":
                return doubles.widened(b, compound.combine(b, old.attribute(Update).combiner, found, operands[0]))
            return b.select(b("eq", b.bits(found), b.bits(operands[0])), doubles.widened(b, operands[1]), held)

        held = compound.update_atomically(b, pointer, update) if operands else b.effect(old.op, I64, (pointer,))
        return doubles.narrowed(b, held)


def _is_bits_of_double(value: Value) -> bool:
    return value.op == "bitcast" and value.args[0].type is F64
