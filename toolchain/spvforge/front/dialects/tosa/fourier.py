"""Fourier transforms of images, as a sum along the rows and then one along the columns."""

import math

from spvforge.front.dialects.tosa import operands
from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_shape, one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import COMMON
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


def _along(lowering: Lowering, op: Operation, parts: list[Tensor], axis: int, count: Value, sign: int) -> list[Tensor]:
    """The first `count` frequencies. `parts` are the real and the imaginary one, or the real one alone."""
    b, length, type = lowering.b, parts[0].sizes[axis], operands.accumulator(parts[0].element)
    pair, mask = [COMMON[type.name]] * 2, b("sub", length, 1)
    is_power = b("and", b("eq", b("and", length, mask), 0), b("ne", length, 0))
    tensors.require(lowering, op, is_power, "needs powers of two as its height and width")

    def root(at: Values) -> Values:
        turns = b("fdiv", *(b.convert("sitofp", each, type) for each in (at[0], length)))
        angle = b("fmul", b("fsub", turns, b("roundeven", turns)), sign * 2 * math.pi)
        return [b("cos", angle), b("sin", angle)]

    def frequency(at: Values) -> Values:
        def step(inner: list[Value], totals: Values) -> Values:
            cos, sin = (each.read(b, [b("and", b("mul", inner[0], at[axis]), mask)]) for each in roots)
            place = build.replaced(at, axis, inner[0])
            real, *others = (operands.converted(b, part.read(b, place), part.element, type) for part in parts)
            terms = b("fmul", real, cos), b("fmul", real, sin)
            for imaginary in others:
                terms = b("fsub", terms[0], b("fmul", imaginary, sin)), b("fadd", terms[1], b("fmul", imaginary, cos))
            return [b("fadd", *each) for each in zip(totals, terms)]

        return tensors.fold(lowering, [length], pair, [constant(type, 0)] * 2, step)

    roots = tensors.make_all(lowering, pair, [length], root)
    return tensors.make_all(lowering, pair, build.replaced(parts[0].sizes, axis, count), frequency)


def _lower_transform(lowering: Lowering, op: Operation, *given: Tensor) -> list[Tensor]:
    """Of real input, only the frequencies that are no mirror images. An inverse is not divided by the size."""
    b, element, is_real = lowering.b, one_element_type(op, given), len(given) == 1
    operands.require_kind(op, "float", element)
    operands.require_rank(op, given[0], 3, "input")
    sizes = agreed_shape(lowering, op, [part.sizes for part in given], "has operands of different shapes")
    sign = 1 if not is_real and op.attribute("inverse", int) else -1
    width = b("add", b("udiv", sizes[2], 2), 1) if is_real else sizes[2]
    rows = _along(lowering, op, [part._replace(sizes=sizes) for part in given], 2, width, sign)
    parts, type = _along(lowering, op, rows, 1, sizes[1], sign), lowering.types.scalar(element)

    def narrowed(at: Values) -> Values:
        return [operands.converted(b, part.read(b, at), part.element, type) for part in parts]

    results = tensors.make_all(lowering, [element] * 2, parts[0].sizes, narrowed)
    return [operands.conformed(lowering, op, tensor, result.type) for tensor, result in zip(results, op.results)]


RULES = {
    "fft2d": operands.rule(_lower_transform, 2, results=2).reading("inverse"),
    "rfft2d": operands.rule(_lower_transform, 1, results=2),
}
