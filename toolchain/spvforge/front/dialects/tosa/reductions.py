"""Reductions along an axis, and pools."""

from collections.abc import Callable
from functools import partial

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import converted, is_unsigned, make_result, numbers, rule
from spvforge.front.dialects.tosa.scaling import apply_scale, reciprocal_scale
from spvforge.front.dialects.tosa.syntax import ignores_nan
from spvforge.front.dialects.tosa.windows import Window, centred, padded
from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import dimension
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import COMMON, I1, INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


def _combiner(op: Operation, which: str, element: SourceType) -> str:
    """The IR's name for one of add, mul, min, max, and, or."""
    if which in ("and", "or"):
        op.require(element is I1, f"works on i1, not on {element}")
        return which
    if which in ("add", "mul"):
        operands.require_kind(op, element.kind, element)
        return f"f{which}" if element.kind == "float" else which
    if element.kind == "float":
        return f"{which}num" if ignores_nan(op) else f"{which}imum"
    return f"{'u' if is_unsigned(element) else 's'}{which}"


def _reduced(
    lowering: Lowering, combiner: str, source: Tensor, extents: Values, place: Callable[[list[Value]], Values]
) -> Value:
    """Combines the elements at `place(indices)`, in the accumulator's type or else as an i1."""
    b, type = lowering.b, ir.BOOL if combiner in ("and", "or") else operands.accumulator(source.element)

    def step(inner: list[Value], totals: Values) -> Values:
        term = converted(b, source.read(b, place(inner)), source.element, type)
        return [compound.combine(b, combiner, totals[0], term)]

    initial = constant(type, 0) if combiner == "fadd" else compound.identity(combiner, type)
    if combiner in ("smin", "smax"):  # which must survive the narrowing, if there is no term
        initial = b.resize(compound.identity(combiner, lowering.types.scalar(source.element)), type, signed=True)
    totals: Values = tensors.fold(lowering, extents, [COMMON[type.name]], [initial], step)
    return totals[0]


def _narrowed(lowering: Lowering, total: Value, element: SourceType) -> Value:
    return converted(lowering.b, total, element, lowering.types.scalar(element))


def _lower_reduce(which: str, lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    axis, combiner = dimension(op, "axis", len(x.sizes)), _combiner(op, which, x.element)

    def element(at: Values) -> Value:
        total = _reduced(lowering, combiner, x, [x.sizes[axis]], lambda inner: build.replaced(at, axis, inner[0]))
        return _narrowed(lowering, total, x.element)

    return make_result(
        lowering, op, x.element, build.replaced(x.sizes, axis, lowering.types.index_constant(1)), element
    )


def _lower_argmax(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    """The first of equal elements wins. A NaN is the greatest, or else the least if it is to be ignored."""
    b, axis, result = lowering.b, dimension(op, "axis", len(x.sizes)), operands.result_element(op)
    operands.require_kind(op, "int", result)
    combiner = _combiner(op, "max", x.element)

    def beats(new: Value, best: Value) -> Value:
        if x.element.kind == "int":
            return b("ugt" if is_unsigned(x.element) else "sgt", new, best)
        return b("and", b("fugt", new, best), b.not_(b("isnan", new if ignores_nan(op) else best)))

    def element(at: Values) -> Value:
        def step(inner: list[Value], totals: Values) -> Values:
            new = x.read(b, [*at[:axis], *inner, *at[axis:]])
            return [b.select(beats(new, totals[0]), *pair) for pair in zip((new, *inner), totals)]

        initial = [compound.identity(combiner, lowering.types.scalar(x.element)), lowering.types.index_constant(0)]
        _, position = tensors.fold(lowering, [x.sizes[axis]], [x.element, INDEX], initial, step)
        return b.resize(position, lowering.types.scalar(result))

    return make_result(lowering, op, result, x.sizes[:axis] + x.sizes[axis + 1 :], element)


def _pooled(
    lowering: Lowering,
    op: Operation,
    image: Tensor,
    combiner: str,
    result: SourceType,
    finish: Callable[[Value, Values], Value],
) -> Tensor:
    """Combines each window. `finish(total, indices)` gives an element."""
    b, kernel, amounts = lowering.b, numbers(op, "kernel", 2, 1), numbers(op, "pad", 4, 0)
    operands.require_rank(op, image, 4, "input")
    op.require(all(amount < kernel[i // 2] for i, amount in enumerate(amounts)), "needs a 'pad' below its 'kernel'")
    window = Window(list(map(lowering.types.index_constant, kernel)), numbers(op, "stride", 2, 1), (1, 1))
    fill = compound.identity(combiner, lowering.types.scalar(image.element))
    image = padded(lowering, op, image, (0, 0, *amounts, 0, 0), lambda: fill)

    def element(at: Values) -> Value:
        total = _reduced(
            lowering, combiner, image, window.sizes, lambda i: [at[0], *window.place(b, at[1:3], i), at[3]]
        )
        return finish(total, at)

    return make_result(
        lowering, op, result, [image.sizes[0], *window.positions(lowering, op, image), image.sizes[3]], element
    )


def _lower_max_pool(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    combiner = _combiner(op, "max", x.element)
    return _pooled(lowering, op, x, combiner, x.element, lambda total, _: _narrowed(lowering, total, x.element))


def _pixels(lowering: Lowering, op: Operation, image: Tensor, at: Values) -> Value:
    """How many pixels of a window are not padding, as an i32."""
    b, amounts, counts = lowering.b, op.integers("pad"), []
    rows = zip(at[1:], image.sizes[1:], op.integers("kernel"), op.integers("stride"), amounts[::2], amounts[1::2])
    for position, size, kernel, stride, before, after in rows:
        start = b("sub", b("mul", position, stride), before)
        inside = b("sub", b("smin", b("add", start, kernel), size), b("smax", start, 0))
        counts.append(inside if before or after else lowering.types.index_constant(kernel))
    return b("umax", build.product(b, counts, ir.I32), 1)


def _lower_average_pool(lowering: Lowering, op: Operation, x: Tensor, before: Tensor, after: Tensor) -> Tensor:
    b, result = lowering.b, operands.result_element(op)
    is_alike = result is x.element or (result.kind == x.element.kind == "int" and result.bits == x.element.bits <= 32)
    op.require(is_alike and (result.kind == "float" or result.bits <= 32), f"cannot give {result} for {x.element}")
    point, unsigned = operands.zero_point(lowering, op, after, result), is_unsigned(result)

    def average(total: Value, at: Values) -> Value:
        count = _pixels(lowering, op, x, at)
        if result.kind == "float":
            return _narrowed(lowering, b("fdiv", total, b.convert("sitofp", count, total.type)), result)
        mean = b.resize(apply_scale(b, total, *reciprocal_scale(b, count)), ir.I32)
        mean = operands.offset_by(b, "add", mean, point, unsigned)
        return operands.saturated(b, mean, lowering.types.scalar(result), unsigned)

    combiner = _combiner(op, "add", x.element)
    return _pooled(lowering, op, centred(lowering, op, x, before, ir.I32), combiner, result, average)


RULES = {
    "reduce_all": rule(partial(_lower_reduce, "and"), 1).reading("axis"),
    "reduce_any": rule(partial(_lower_reduce, "or"), 1).reading("axis"),
    "reduce_max": rule(partial(_lower_reduce, "max"), 1).reading("axis nan_mode"),
    "reduce_min": rule(partial(_lower_reduce, "min"), 1).reading("axis nan_mode"),
    "reduce_product": rule(partial(_lower_reduce, "mul"), 1).reading("axis"),
    "reduce_sum": rule(partial(_lower_reduce, "add"), 1).reading("axis"),
    "argmax": rule(_lower_argmax, 1).reading("axis nan_mode"),
    "max_pool2d": rule(_lower_max_pool, 1).reading("kernel stride pad nan_mode"),
    "avg_pool2d": rule(_lower_average_pool, 3).reading("kernel stride pad"),
}
