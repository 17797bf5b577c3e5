"""Matrix products and convolutions. Each is a plain contraction; zero points, padding and bias are ops around it."""

import math
from collections.abc import Callable
from functools import partial

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import converted, numbers, require_rank, rule
from spvforge.front.dialects.tosa.windows import Window, centred, padded
from spvforge.front.lower import slices, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_size
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import COMMON
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build

_CHANNELS_DIFFER = "has an input and weights that differ in their channels"


def _factors(lowering: Lowering, op: Operation, pair: list[Tensor], points: tuple[Tensor, ...]) -> list[Tensor]:
    result = operands.result_element(op)
    operands.require_kind(op, result.kind, result, *(tensor.element for tensor in pair))
    op.require(all(tensor.element.bits <= result.bits for tensor in pair), "has a result narrower than its operands")
    return [centred(lowering, op, *each, operands.accumulator(result)) for each in zip(pair, points)]


def _contraction(
    lowering: Lowering,
    op: Operation,
    factors: list[Tensor],
    sizes: Values,
    extents: Values,
    places: Callable[[list[Value], list[Value]], tuple[Values, Values]],
) -> Tensor:
    """Sums in the accumulator's type. `places(indices, summed indices)` gives the indices in each factor."""
    b, type = lowering.b, operands.accumulator(operands.result_element(op))
    add, multiply = ("fadd", "fmul") if type.kind == "float" else ("add", "mul")

    def total(at: list[Value]) -> Value:
        def step(inner: list[Value], totals: Values) -> Values:
            x, y = (converted(b, each.read(b, i), each.element, type) for each, i in zip(factors, places(at, inner)))
            return [b(add, totals[0], b(multiply, x, y))]

        sums: Values = tensors.fold(lowering, extents, [COMMON[type.name]], [constant(type, 0)], step)
        return sums[0]

    return tensors.make(lowering, COMMON[type.name], sizes, total)


def _finished(lowering: Lowering, op: Operation, sums: Tensor, bias: Tensor | None = None) -> Tensor:
    b, result = lowering.b, operands.result_element(op)
    if bias is None and sums.element is result:
        return operands.as_result(lowering, op, sums)
    if bias:
        require_rank(op, bias, 1, "bias")
        operands.require_kind(op, result.kind, bias.element)
        fits = b("or", b("eq", bias.sizes[0], 1), b("eq", bias.sizes[0], sums.sizes[-1]))
        tensors.require(lowering, op, fits, "needs one bias, or one for each output channel")

    def element(at: Values) -> Value:
        total = sums.read(b, at)
        if bias:
            term = converted(
                b, bias.read(b, [b.select(b("eq", bias.sizes[0], 1), 0, at[-1])]), bias.element, total.type
            )
            total = b("fadd" if result.kind == "float" else "add", total, term)
        return converted(b, total, sums.element, lowering.types.scalar(result))

    return operands.make_result(lowering, op, result, sums.sizes, element)


def _lower_matmul(lowering: Lowering, op: Operation, left: Tensor, right: Tensor, *points: Tensor) -> Tensor:
    require_rank(op, left, 3, "first operand")
    require_rank(op, right, 3, "second operand")
    batch = agreed_size(lowering, op, [left.sizes[0], right.sizes[0]], "has operands that differ in their batch")
    depth = agreed_size(lowering, op, [left.sizes[2], right.sizes[1]], "has operands whose inner sizes differ")
    factors, sizes = _factors(lowering, op, [left, right], points), [batch, left.sizes[1], right.sizes[2]]
    sums = _contraction(lowering, op, factors, sizes, [depth], lambda at, k: ([*at[:2], *k], [at[0], *k, at[2]]))
    return _finished(lowering, op, sums)


def _zero(lowering: Lowering, tensor: Tensor) -> Value:
    return constant(lowering.types.scalar(tensor.element), 0)


def _padded_and_window(lowering: Lowering, op: Operation, image: Tensor, sizes: Values) -> tuple[Tensor, Window]:
    rank = len(sizes)
    amounts = (0, 0, *numbers(op, "pad", 2 * rank, 0), 0, 0)
    window = Window(sizes, numbers(op, "stride", rank, 1), numbers(op, "dilation", rank, 1))
    return padded(lowering, op, image, amounts, partial(_zero, lowering, image)), window


def _correlated(lowering: Lowering, op: Operation, image: Tensor, weights: Tensor, window: Window) -> Tensor:
    """The sums of a convolution. `weights` has the output channels first, and the input channels last."""
    channels = agreed_size(lowering, op, [image.sizes[-1], weights.sizes[-1]], _CHANNELS_DIFFER)
    sizes = [image.sizes[0], *window.positions(lowering, op, image), weights.sizes[0]]

    def places(at: list[Value], inner: list[Value]) -> tuple[Values, Values]:
        return [at[0], *window.place(lowering.b, at[1:-1], inner), inner[-1]], [at[-1], *inner]

    return _contraction(lowering, op, [image, weights], sizes, [*window.sizes, channels], places)


def _image_and_weights(
    lowering: Lowering, op: Operation, rank: int, image: Tensor, weights: Tensor, points: tuple[Tensor, ...]
) -> list[Tensor]:
    require_rank(op, image, rank, "input")
    require_rank(op, weights, rank, "weights")
    return _factors(lowering, op, [image, weights], points)


def _lower_convolution(
    rank: int, lowering: Lowering, op: Operation, image: Tensor, weights: Tensor, bias: Tensor, *points: Tensor
) -> Tensor:
    image, weights = _image_and_weights(lowering, op, rank, image, weights, points)
    image, window = _padded_and_window(lowering, op, image, weights.sizes[1:-1])
    return _finished(lowering, op, _correlated(lowering, op, image, weights, window), bias)


def _lower_depthwise(
    lowering: Lowering, op: Operation, image: Tensor, weights: Tensor, bias: Tensor, *points: Tensor
) -> Tensor:
    b = lowering.b
    image, weights = _image_and_weights(lowering, op, 4, image, weights, points)
    image, window = _padded_and_window(lowering, op, image, weights.sizes[:2])
    channels = agreed_size(lowering, op, [image.sizes[3], weights.sizes[2]], _CHANNELS_DIFFER)
    multiplier = weights.sizes[3]
    sizes = [image.sizes[0], *window.positions(lowering, op, image), b("mul", channels, multiplier)]

    def places(at: list[Value], inner: list[Value]) -> tuple[Values, Values]:
        channel, copy = build.delinearize(b, at[3], [channels, multiplier])
        return [at[0], *window.place(b, at[1:3], inner), channel], [*inner, channel, copy]

    return _finished(lowering, op, _contraction(lowering, op, [image, weights], sizes, window.sizes, places), bias)


def _lower_transposed(
    lowering: Lowering, op: Operation, image: Tensor, weights: Tensor, bias: Tensor, *points: Tensor
) -> Tensor:
    """A convolution with flipped weights, over the input with zeros between its pixels.

    As far as the stride divides the window, the zeros are left out: each of that many neighbouring outputs, or phases,
    has its own part of the weights, and is a channel of the convolution.
    """
    b, index = lowering.b, lowering.types.index_constant
    image, weights = _image_and_weights(lowering, op, 4, image, weights, points)
    strides, amounts = numbers(op, "stride", 2, 1), numbers(op, "out_pad", 4)
    is_full = build.all_of(b, [b("sgt", size, 0) for size in (*image.sizes[1:3], *weights.sizes[1:3])])
    tensors.require(lowering, op, is_full, "has an empty input or window")
    shares = [math.gcd(size.literal, s) if size.op == "const" else 1 for size, s in zip(weights.sizes[1:3], strides)]
    phases, gaps = list(map(index, shares)), [stride // share for stride, share in zip(strides, shares)]
    taps = [b("udiv", size, phase) for size, phase in zip(weights.sizes[1:3], phases)]
    margins = [b("sub", count, 1) for count in taps]
    channels = [*phases, weights.sizes[0]]

    def length(size: Value, times: int, *terms: Value) -> Value:
        total = b("mul", b("sub", operands.wide(b, size), 1), times)
        for term in terms:
            total = b("add", total, operands.wide(b, term))
        return operands.as_size(lowering, op, total)

    def in_weights(at: list[Value]) -> Values:
        *phase, channel = build.delinearize(b, at[0], channels)
        flipped = (b("sub", margin, tap) for margin, tap in zip(margins, at[1:3]))
        return [channel, *(b("add", b("mul", *pair), i) for *pair, i in zip(flipped, phases, phase)), at[3]]

    def in_sums(at: list[Value]) -> Values:
        steps, phase = ([part(b, *pair) for pair in zip(at[1:3], phases)] for part in (build.divide, build.modulo))
        return [at[0], *steps, build.linearize(b, [*phase, at[3]], channels, lowering.types.index)]

    def placed(piece: Tensor, offsets: Values, steps: list[int], sizes: Values) -> Tensor:
        slice = slices.Slice([index(0), *offsets, index(0)], piece.sizes, list(map(index, (1, *steps, 1))))
        whole = [piece.sizes[0], *sizes, piece.sizes[3]]
        return slices.overlaid(lowering, piece, slice, whole, lambda _: _zero(lowering, piece))

    spread = placed(image, margins, gaps, list(map(length, image.sizes[1:3], gaps, taps, margins)))
    shape = [build.product(b, channels, lowering.types.index), *taps, weights.sizes[3]]
    parts = tensors.rearranged(lowering, weights, shape, in_weights)
    sums = _correlated(lowering, op, spread, parts, Window(taps, (1, 1), (1, 1)))
    lengths = list(map(length, image.sizes[1:3], strides, weights.sizes[1:3]))
    full = tensors.rearranged(lowering, sums, [image.sizes[0], *lengths, weights.sizes[0]], in_sums)
    sizes = [operands.resized(lowering, op, n, plus=x + y) for n, x, y in zip(lengths, amounts[::2], amounts[1::2])]
    return _finished(lowering, op, placed(full, list(map(index, amounts[::2])), [1, 1], sizes), bias)


RULES = {
    "matmul": rule(_lower_matmul, 4),
    "conv2d": rule(partial(_lower_convolution, 4), 5).reading("pad stride dilation"),
    "conv3d": rule(partial(_lower_convolution, 5), 5).reading("pad stride dilation"),
    "depthwise_conv2d": rule(_lower_depthwise, 5).reading("pad stride dilation"),
    "transpose_conv2d": rule(_lower_transposed, 5).reading("out_pad stride"),
}
