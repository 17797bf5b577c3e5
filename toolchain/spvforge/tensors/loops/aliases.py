"""Tells whether two buffers of a program are different memory. The caller's may overlap, so the run compares those."""

from spvforge.ir import types
from spvforge.ir.analysis.pointers import Origins
from spvforge.ir.attributes import Part
from spvforge.ir.builder import Builder
from spvforge.ir.interface import Program
from spvforge.ir.nodes import Function, Value, constant
from spvforge.ir.types import BOOL, I32, I64
from spvforge.tensors import build


class Aliases:
    """Builds tests of whether buffers overlap. It must be made where the new function starts."""

    def __init__(self, b: Builder, old: Function, program: Program) -> None:
        self.origins = Origins(old)
        self._b = b
        buffers = [value for value in old.block.body if value.op == "argument" and value.type.space == types.BUFFER]
        self._spans = {buffer: _span(b, program, buffer) for buffer in buffers}

    def are_apart(self, first: Value, second: Value, new: tuple[Value, Value] | None) -> Value:
        """Builds whether two buffers share no memory. `new` has their new forms, if those can be used here."""
        b, ours, theirs = self._b, self.origins.allocations(first), self.origins.allocations(second)
        tests = []
        if any(x is y or (x.op == y.op == "state" and x.attr == y.attr) for x in ours for y in theirs):
            tests.append(b("ne", *(b.pure("identity", I64, (each,)) for each in new)) if new else constant(BOOL, 0))
        for pair in ((x, y) for x in ours for y in theirs if x is not y and x in self._spans and y in self._spans):
            tests.append(self._do_not_overlap(*sorted(pair, key=_position)))
        return build.all_of(b, tests)

    def _do_not_overlap(self, first: Value, second: Value) -> Value:
        b, (start, end) = self._b, self._spans[first]
        distance = b.pure("distance", I64, tuple(b.pure(x.op, x.type, (), x.attr) for x in (first, second)))
        other_start, other_end = (b("add", distance, each) for each in self._spans[second])
        return b("or", b("sle", end, other_start), b("sle", other_end, start))


def _position(argument: Value) -> int:
    return argument.attribute(Part).position


def _span(b: Builder, program: Program, buffer: Value) -> tuple[Value, Value]:
    """Where in its buffer an argument's first byte is, and the one after its last."""
    position = _position(buffer)
    argument = program.arguments[position]
    numbers = {(each.role, each.dimension): i for i, each in enumerate(program.constants) if each.argument == position}

    def known(stated: int | None, role: str, dimension: int = 0) -> Value:
        if stated is not None:
            return constant(I64, stated)
        constants = b.pure("argument", types.elements_pointer(I64, 0, types.HOST), (), Part(program.constants_position))
        return b.load(b.access(constants, constant(I32, numbers[role, dimension])))

    sizes = [known(size, "size", i) for i, size in enumerate(argument.shape)]
    first = known(argument.offset, "offset")
    end = b("add", first, 1 if argument.strides else build.product(b, sizes, I64))
    for i, (size, stride) in enumerate(zip(sizes, argument.strides or ())):
        reach = b("mul", b("sub", size, 1), known(stride, "stride", i))
        first, end = b("add", first, b("smin", reach, 0)), b("add", end, b("smax", reach, 0))
    bits = types.bits_in_array(buffer.type.element.element) * argument.element_count
    if bits % 8:
        return b("ashr", b("mul", first, bits), 3), b("ashr", b("add", b("mul", end, bits), 7), 3)
    return b("mul", first, bits // 8), b("mul", end, bits // 8)
