"""Windows that slide over a tensor: `reduce_window`, `select_and_scatter`, and the geometry of a convolution."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from spvforge.front.dialects.stablehlo import known, rules, scalars, shapes, syntax
from spvforge.front.dialects.stablehlo.reductions import inputs_and_initials
from spvforge.front.dialects.stablehlo.rules import Combine, constants, rule
from spvforge.front.lower import tensor_algorithms, tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import I1, INDEX, SourceType
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, signed
from spvforge.tensors import build


class Axis(NamedTuple):
    """How windows lie along one dimension."""

    window: Value
    stride: Value
    base_dilation: Value
    window_dilation: Value
    low: Value
    high: Value

    @property
    def steps(self) -> Values:
        return self.stride, self.base_dilation, self.window_dilation

    def place(self, b: Builder, number: Value, offset: Value) -> Value:
        """Where an element of a window lies in the padded tensor."""
        return b("add", b("mul", number, self.stride), b("mul", offset, self.window_dilation))

    def is_plain(self) -> bool:
        """Whether each window is one element, with nothing skipped or added."""
        return (
            all(x.is_literal(1) for x in (self.window, *self.steps))
            and self.low.is_literal(0)
            and self.high.is_literal(0)
        )


def axes_of(lowering: Lowering, op: Operation, window: Values, steps: Sequence[Values], padding: Values) -> list[Axis]:
    """An axis for each dimension.

    `steps` has the strides and the two dilations. `padding` has a low and a high number for each dimension.
    """
    rules.require_positive(lowering, op, [step for each in steps for step in each], "strides and dilations")
    return [Axis(*each) for each in zip(window, *steps, padding[::2], padding[1::2])]


def measure(lowering: Lowering, op: Operation, size: Value, axis: Axis) -> tuple[Value, Value]:
    """The padded size, and the number of windows."""
    if axis.is_plain():
        return size, size
    b, zero = lowering.b, lowering.types.index_constant(0)
    padded = b("smax", shapes.padded_size(lowering, op, size, axis.low, axis.high, axis.base_dilation), 0)
    reach = shapes.padded_size(lowering, op, axis.window, zero, zero, axis.window_dilation)
    count = b("add", b("udiv", b("sub", padded, reach), axis.stride), 1)
    return padded, b.select(b("or", b("slt", padded, reach), b("eq", padded, 0)), 0, count)


def padded(lowering: Lowering, source: Tensor, filler: Tensor, sizes: Values, axes: Sequence[Axis]) -> Tensor:
    return shapes.padded(lowering, source, filler, sizes, [x.low for x in axes], [x.base_dilation for x in axes])


def _stated_axes(lowering: Lowering, op: Operation, rank: int) -> list[Axis]:
    window = constants(lowering, op, "window_dimensions", rank)
    steps = [
        constants(lowering, op, name, rank, 1) for name in ("window_strides", "base_dilations", "window_dilations")
    ]
    return axes_of(lowering, op, window, steps, constants(lowering, op, "padding", 2 * rank, 0))


class Reduction(NamedTuple):
    """The operands and the body of a `reduce_window`."""

    inputs: list[Tensor]
    initials: list[Tensor]
    types: list[SourceType]
    combine: Combine


def reduce_window(lowering: Lowering, op: Operation, reduction: Reduction, axes: list[Axis]) -> list[Tensor]:
    """Reduces each window.

    Windows that each reach to one end of a dimension are a scan. If its size is dynamic, the run decides that.
    """
    b, sizes = lowering.b, reduction.inputs[0].sizes
    rules.require_positive(lowering, op, [axis.window for axis in axes], "sizes of windows")
    general = partial(_each_window, lowering, op, reduction, axes)
    sliding = [dimension for dimension, axis in enumerate(axes) if not axis.is_plain()]
    if len(sliding) != 1 or not lowering.on_host:
        return general()
    (along,) = sliding
    axis, size = axes[along], sizes[along]
    is_reversed = axis.low.is_literal(0)
    near, far = (axis.high, axis.low) if is_reversed else (axis.low, axis.high)
    is_whole = [b("eq", axis.window, size), b("eq", b("add", near, 1), size), b("eq", far, 0)]
    is_scan = build.all_of(b, [*is_whole, *(b("eq", step, 1) for step in axis.steps)])
    scan = partial(_scan, lowering, reduction, along, is_reversed)
    if is_scan.op == "const" or axis.window.op == "const":
        return scan() if is_scan.is_literal(1) else general()
    types = types_of(op.results)

    def flat(arm: Callable[[], list[Tensor]]) -> Values:
        return lowering.flatten(types, rules.stated(lowering, op, arm()))

    return lowering.unflatten(types, b.if_(is_scan, partial(flat, scan), partial(flat, general)))


def _each_window(lowering: Lowering, op: Operation, reduction: Reduction, axes: list[Axis]) -> list[Tensor]:
    b, (inputs, initials, types, combine) = lowering.b, reduction
    measures = [measure(lowering, op, size, axis) for size, axis in zip(inputs[0].sizes, axes)]
    sources = [padded(lowering, x, filler, [size for size, _ in measures], axes) for x, filler in zip(inputs, initials)]

    def totals(numbers: list[Value]) -> list[Any]:
        def step(offsets: list[Value], so_far: list[Any]) -> list[Any]:
            at = [axis.place(b, *each) for axis, *each in zip(axes, numbers, offsets)]
            return combine(so_far, [source.read(b, at) for source in sources])

        first = [known.only(lowering, initial) for initial in initials]
        return tensors.fold(lowering, [axis.window for axis in axes], types, first, step)

    return tensors.make_all(lowering, types, [count for _, count in measures], totals)


def _scan(lowering: Lowering, reduction: Reduction, along: int, is_reversed: bool) -> list[Tensor]:
    """Reduces windows that reach to one end of a dimension, as a scan.

    The specification lets a reduction be grouped freely, and take in its initial value any number of times.
    """
    inputs, initials, types, combine = reduction
    flipped = [along] if is_reversed else []
    terms = [shapes.reversed_in(lowering, tensor, flipped) for tensor in inputs]
    step: Combine = (lambda total, term: combine(term, total)) if is_reversed else combine
    scanned = tensor_algorithms.scan(lowering, terms, along, step, is_associative=True)
    totals = [shapes.reversed_in(lowering, tensor, flipped) for tensor in scanned]

    def with_initials(at: list[Value]) -> list[Any]:
        return combine([known.only(lowering, x) for x in initials], [total.read(lowering.b, at) for total in totals])

    return tensors.make_all(lowering, types, inputs[0].sizes, with_initials)


def _reduce_window(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    types, combine = rules.combiner(lowering, op, op.regions[0], len(args) // 2)
    reduction = Reduction(*inputs_and_initials(lowering, op, args, types), types, combine)
    return reduce_window(lowering, op, reduction, _stated_axes(lowering, op, len(args[0].sizes)))


def _selections(lowering: Lowering, op: Operation, operand: Tensor, axes: list[Axis], counts: Values) -> Tensor:
    """For each window, the position in it of the element that is selected. Padding never is, so -1 stands for none."""
    b, type, window = lowering.b, operand.element, [axis.window for axis in axes]
    keeps = rules.scalar_body(lowering, op, op.regions[0], [type, type], [I1])

    def selected(numbers: list[Value]) -> Value:
        def step(offsets: list[Value], best: list[Any]) -> list[Any]:
            at = [b("sub", axis.place(b, *each), axis.low) for axis, *each in zip(axes, numbers, offsets)]

            def challenged() -> Values:
                value, position = operand.read(b, at), build.linearize(b, offsets, window, lowering.types.index)
                stays = b("and", b("sge", best[0], 0), keeps([best[1], value])[0])
                chosen = [b.select(stays, best[0], position), lowering.select(stays, type, best[1], value)]
                return lowering.flatten([INDEX, type], chosen)

            is_inside = build.all_of(b, [b("ult", index, size) for index, size in zip(at, operand.sizes)])
            unchanged = partial(lowering.flatten, [INDEX, type], best)
            return lowering.unflatten([INDEX, type], b.if_(is_inside, challenged, unchanged))

        none = [lowering.types.index_constant(-1), scalars.of_value(lowering, type, 0)]
        position: Value = tensors.fold(lowering, window, [INDEX, type], none, step)[0]
        return position

    return tensors.make(lowering, INDEX, counts, selected)


def _select_and_scatter(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    """Each element of the result looks at the windows that cover it, so no two invocations write to one place."""
    b, operand = lowering.b, args[0]
    one_element_type(op, args)
    op.require(not args[2].sizes, "needs an initial value of rank 0")
    stated = rules.with_attributes(op, {name: op.attrs[name] for name in _WINDOW.split() if name in op.attrs})
    axes = _stated_axes(lowering, stated, len(operand.sizes))
    window = [axis.window for axis in axes]
    rules.require_positive(lowering, op, window, "sizes of windows")
    counts = [measure(lowering, op, size, axis)[1] for size, axis in zip(operand.sizes, axes)]
    counts = list(tensor_checks.agreed_shape(lowering, op, [counts, args[1].sizes], "needs a source for each window"))
    types, combine = rules.combiner(lowering, op, op.regions[1], 1)
    source, initial = rules.promoted(lowering, op, args[1:], types * 2)
    selections = _selections(lowering, op, operand, axes, counts)
    covering = [compound.ceil_divide_unsigned(b, axis.window, axis.stride) for axis in axes]

    def element(at: list[Value]) -> Any:
        def step(turns: list[Value], total: list[Any]) -> list[Any]:
            numbers, offsets, covers = [], [], []
            for axis, index, turn, turn_count, count in zip(axes, at, turns, covering, counts):
                place, back = b("add", index, axis.low), b("sub", b("sub", turn_count, 1), turn)
                if signed(axis.low) < 0:  # negative padding cuts elements off
                    covers.append(b("sge", place, 0))
                    place = b("smax", place, 0)
                numbers.append(b("sub", build.divide(b, place, axis.stride), back))
                offsets.append(b("add", build.modulo(b, place, axis.stride), b("mul", back, axis.stride)))
                covers += [b("ult", numbers[-1], count), b("ult", offsets[-1], axis.window)]

            def covered() -> Values:
                position = build.linearize(b, offsets, window, lowering.types.index)
                is_selected = b("eq", selections.read(b, numbers), position)
                (following,) = combine(total, [source.read(b, numbers)])
                return lowering.flatten(types, [lowering.select(is_selected, types[0], following, total[0])])

            unchanged = partial(lowering.flatten, types, total)
            return lowering.unflatten(types, b.if_(build.all_of(b, covers), covered, unchanged))

        return tensors.fold(lowering, covering, types, [known.only(lowering, initial)], step)[0]

    return tensors.make(lowering, types[0], operand.sizes, element)


_WINDOW = "window_dimensions window_strides padding"

RULES = {
    "reduce_window": rule(_reduce_window, ANY, syntax.generic_only, ANY, regions=1).reading(
        f"{_WINDOW} base_dilations window_dilations"
    ),
    "select_and_scatter": rule(_select_and_scatter, 3, syntax.generic_only, regions=2).reading(_WINDOW),
}
