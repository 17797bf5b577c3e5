"""What convolutions and pools share: a window that slides over the dimensions between an image's batch and channels."""

from typing import NamedTuple

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import Shape, wide
from spvforge.front.lower import slices, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import integer_type
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value


class Window(NamedTuple):
    sizes: Values
    strides: Shape
    dilations: Shape

    def positions(self, lowering: Lowering, op: Operation, image: Tensor) -> list[Value]:
        """How many positions the window has along each dimension."""
        b, counts = lowering.b, []
        for whole, size, stride, dilation in zip(image.sizes[1:], *self):
            room = b("sub", b("sub", wide(b, whole), 1), b("mul", b("sub", wide(b, size), 1), dilation))
            fits = b("and", b("sge", room, 0), b("sgt", size, 0))
            tensors.require(lowering, op, fits, "has a window that is empty, or larger than its padded input")
            counts.append(b.resize(b("add", b("udiv", room, stride), 1), lowering.types.index))
        return counts

    def place(self, b: Builder, position: Values, within: Values) -> list[Value]:
        return [
            b("add", b("mul", outer, stride), b("mul", inner, dilation))
            for outer, inner, stride, dilation in zip(position, within, self.strides, self.dilations)
        ]


def padded(lowering: Lowering, op: Operation, source: Tensor, amounts: Shape, fill: operands.Scalar) -> Tensor:
    """Pads `source` with `fill()`. `amounts` has a pair for each dimension: before and after."""
    if not any(amounts):
        return source
    index, before, after = lowering.types.index_constant, amounts[::2], amounts[1::2]
    sizes = [operands.resized(lowering, op, size, plus=x + y) for size, x, y in zip(source.sizes, before, after)]
    slice = slices.Slice(list(map(index, before)), source.sizes, [index(1)] * len(sizes))
    return slices.overlaid(lowering, source, slice, sizes, lambda _: fill())


def centred(lowering: Lowering, op: Operation, source: Tensor, point: Tensor, accumulator: ir.Type) -> Tensor:
    """`source` less its zero point, so that padding is 0."""
    b, element = lowering.b, source.element
    zero_point = operands.zero_point(lowering, op, point, element)
    if zero_point is None:
        return source

    def difference(at: Values) -> Value:
        value = operands.converted(b, source.read(b, at), element, accumulator)
        return operands.offset_by(b, "sub", value, zero_point, operands.is_unsigned(element))

    return tensors.make(lowering, integer_type(accumulator.bits), source.sizes, difference)
