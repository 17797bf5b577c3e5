"""Resizes images. Positions are exact fractions, and integers are interpolated without a division."""

from functools import partial, reduce
from itertools import product
from typing import NamedTuple

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import Shape, bounded, converted
from spvforge.front.dialects.tosa.syntax import enumerant
from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant


class _Axis(NamedTuple):
    """The output's pixel `i` lies at `(i * step + offset) / unit` in the input."""

    size: Value
    unit: int
    step: int
    offset: int
    border: int

    def resized(self, lowering: Lowering, op: Operation) -> Value:
        b = lowering.b
        tensors.require(lowering, op, b("sgt", self.size, 0), "has an empty input")
        span = operands.resized(lowering, op, self.size, self.unit, self.border - self.unit - self.offset)
        operands.resized(lowering, op, self.size, self.unit, max(self.border, 0))  # so that no position overflows
        return b("add", b("udiv", span, self.step), 1)

    def neighbours(self, b: Builder, i: Value) -> tuple[Values, Value]:
        """The input's pixels before and after, and the distance from the first in parts of `unit`."""
        position = b("add", b("mul", i, self.step), self.offset)
        before = compound.floor_divide(b, position, constant(i.type, self.unit))
        pixels = [b("smin", b("smax", b("add", before, n), 0), b("sub", self.size, 1)) for n in (0, 1)]
        return pixels, b("sub", position, b("mul", before, self.unit))

    def nearest(self, b: Builder, i: Value) -> Value:
        pixels, distance = self.neighbours(b, i)
        return b.select(b("slt", distance, (self.unit + 1) // 2), *pixels)

    def weighted(self, b: Builder, i: Value, type: ir.Type) -> list[tuple[Value, Value]]:
        """The neighbours, each with its weight. Those of integers add up to `unit`."""
        pixels, distance = self.neighbours(b, i)
        if type.kind == "float":
            share = b("fdiv", b.convert("sitofp", b.resize(distance, ir.I32), type), self.unit)
            return list(zip(pixels, (b("fsub", 1, share), share)))
        share = b.resize(distance, type)
        return list(zip(pixels, (b("sub", self.unit, share), share)))


def _lower_resize(lowering: Lowering, op: Operation, x: Tensor, scale: Shape, offset: Shape, border: Shape) -> Tensor:
    b, result = lowering.b, operands.result_element(op)
    is_bilinear = enumerant(op, "mode", ("NEAREST_NEIGHBOR", "BILINEAR")) == "BILINEAR"
    operands.require_rank(op, x, 4, "input")
    op.require(result.kind == x.element.kind and result.bits >= x.element.bits, f"cannot give {result} for {x.element}")
    bounded(op, scale, "its scale", 4, 1)
    edges = bounded(op, offset, "its offset", 2), bounded(op, border, "its border", 2)
    axes = list(map(_Axis, x.sizes[1:], scale[::2], scale[1::2], *edges))
    type, narrow = operands.accumulator(result), lowering.types.scalar(result)
    add, multiply = (partial(b, f"f{name}" if type.kind == "float" else name) for name in ("add", "mul"))

    def nearest(at: Values) -> Value:
        pixel = [axis.nearest(b, i) for axis, i in zip(axes, at[1:])]
        return converted(b, x.read(b, [at[0], *pixel, at[3]]), x.element, narrow)

    def bilinear(at: Values) -> Value:
        terms = []
        for (row, down), (column, across) in product(*(axis.weighted(b, i, type) for axis, i in zip(axes, at[1:]))):
            value = converted(b, x.read(b, [at[0], row, column, at[3]]), x.element, type)
            terms.append(multiply(multiply(value, down), across))
        return converted(b, reduce(add, terms), result, narrow)

    sizes = [x.sizes[0], *(axis.resized(lowering, op) for axis in axes), x.sizes[3]]
    return operands.make_result(lowering, op, result, sizes, bilinear if is_bilinear else nearest)


RULES = {"resize": operands.rule(_lower_resize, 4, shapes=[1, 2, 3]).reading("mode")}
