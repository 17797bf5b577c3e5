"""Sums of products: `dot_general` and `convolution`. Each is one plain fold, which schedules know by its indices."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.front.dialects.stablehlo import known, rules, scalars, shapes, syntax, windows
from spvforge.front.dialects.stablehlo.rules import constants, others, picked, placed, rule
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_shape, agreed_size
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, F64, SourceType, complex_type
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value

_PRECISIONS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 10), "f32": (8, 23), "f64": (11, 52)}  # exponent, fraction


def _working_type(op: Operation, types: Sequence[SourceType]) -> SourceType:
    """Of the sum. Floats are summed in at least `f32`, and integers in the result's type."""
    result = op.results[0].type.element
    inexact = [type for type in (*types, result) if type.kind != "int"]
    if not inexact:
        return result
    real = F64 if any(scalars.real_type(type) is F64 for type in inexact) else F32
    return complex_type(real) if any(type.kind == "complex" for type in inexact) else real


def _sums(
    lowering: Lowering,
    op: Operation,
    factors: Sequence[Tensor],
    sizes: Values,
    extents: Values,
    origins: Callable[[list[Value], list[Value]], Sequence[Values]],
    least_type: Sequence[SourceType] = (),
) -> Tensor:
    """A tensor of `sizes`, with a sum of products over `extents` in each element. `origins` places a term's factors."""
    b, result = lowering.b, op.results[0].type.element
    type = _working_type(op, [*(factor.element for factor in factors), *least_type])

    def element(outer: list[Value]) -> Any:
        def step(inner: list[Value], totals: list[Any]) -> list[Any]:
            places = origins(outer, inner)
            values = [scalars.convert(lowering, x.read(b, at), x.element, type) for x, at in zip(factors, places)]
            return [scalars.apply("add", b, type, totals[0], scalars.apply("multiply", b, type, *values))]

        (total,) = tensors.fold(lowering, extents, [type], [scalars.of_value(lowering, type, 0)], step)
        return scalars.convert(lowering, total, type, result)

    return tensors.make(lowering, result, sizes, element)


# dot_general


def _parse_dot_general(p: Parser, op: Operation) -> forms.Types:
    uses, numbers = p.uses(), {}
    for kind in ("batching", "contracting"):
        if p.peek(1) == f"{kind}_dims":
            p.expect(",")
            numbers[f"lhs_{kind}_dimensions"] = forms.keyword_list(p, f"{kind}_dims")
            p.expect("x")
            numbers[f"rhs_{kind}_dimensions"] = tuple(p.bracketed("[", p.integer))
    op.attrs["dot_dimension_numbers"] = DialectAttribute("stablehlo.dot", [], numbers, "")
    syntax.keywords(p, op, {"precision": "precision_config", "algorithm": "algorithm"})
    return syntax.signature(p, op, uses)


def _rounded(lowering: Lowering, algorithm: Operation, side: str, factor: Tensor) -> Tensor:
    """A factor in the algorithm's precision. One that it splits into components stays whole, which is no less exact."""
    precision = algorithm.attribute(f"{side}_precision_type", str)
    algorithm.require(precision in _PRECISIONS, f"has an algorithm on {precision}, which is not supported")
    algorithm.require(factor.element.kind == "float", "has an algorithm, so it needs floats")
    if (
        algorithm.attribute(f"{side}_component_count", int) > 1
        or algorithm.attribute("num_primitive_operations", int) > 1
    ):
        return factor

    def element(at: list[Value]) -> Value:
        return scalars.reduce_precision(lowering.b, factor.read(lowering.b, at), *_PRECISIONS[precision])

    return tensors.make(lowering, factor.element, factor.sizes, element)


def _dot_general(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    numbers, sides = rules.fields(op, "dot_dimension_numbers"), ("lhs", "rhs")
    batching, contracting = (
        [
            tensor_checks.dimensions(numbers, f"{side}_{kind}_dimensions", len(x.sizes), ())
            for side, x in zip(sides, args)
        ]
        for kind in ("batching", "contracting")
    )
    op.require(all(set(x).isdisjoint(y) for x, y in zip(batching, contracting)), "contracts a batching dimension")
    if "algorithm" not in op.attrs:
        return _contracted(lowering, op, args, batching, contracting)
    algorithm = rules.fields(op, "algorithm")
    factors = [_rounded(lowering, algorithm, side, factor) for side, factor in zip(sides, args)]
    least = [F64] if algorithm.attribute("accumulation_type", str) == "f64" else []
    return _contracted(lowering, op, factors, batching, contracting, least)


def _contracted(
    lowering: Lowering,
    op: Operation,
    factors: list[Tensor],
    batching: Sequence[Sequence[int]],
    contracting: Sequence[Sequence[int]],
    least_type: Sequence[SourceType] = (),
) -> Tensor:
    batch, depth = (
        agreed_shape(lowering, op, [picked(x.sizes, each) for x, each in zip(factors, paired)], rules.MISMATCH)
        for paired in (batching, contracting)
    )
    free = [others(len(factor.sizes), *taken) for factor, *taken in zip(factors, batching, contracting)]
    middle = len(batch) + len(free[0])

    def origins(outer: list[Value], inner: list[Value]) -> list[Values]:
        own = outer[len(batch) : middle], outer[middle:]
        return [placed([*batching[i], *free[i], *contracting[i]], outer[: len(batch)] + own[i] + inner) for i in (0, 1)]

    sizes = [*batch, *picked(factors[0].sizes, free[0]), *picked(factors[1].sizes, free[1])]
    return _sums(lowering, op, factors, sizes, depth, origins, least_type)


def _dot(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    op.require(all(len(factor.sizes) in (1, 2) for factor in args), "needs vectors or matrices")
    return _contracted(lowering, op, args, [(), ()], [[len(args[0].sizes) - 1], [0]])


# convolution

_WINDOW_KEYS = {"stride": "window_strides", "pad": "padding", "lhs_dilate": "lhs_dilation"}
_WINDOW_KEYS |= {"rhs_dilate": "rhs_dilation", "reverse": "window_reversal"}


def _parse_convolution(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses_in("(")
    p.expect("dim_numbers")
    p.expect("=")
    layouts = []
    for follower in ("x", "->", ","):
        layouts.append(syntax.bare_value(p))
        p.expect(follower)
    op.attrs["dimension_numbers"] = DialectAttribute("stablehlo.conv", layouts, {}, "")
    for token in ("window", "=", "{"):
        p.expect(token)
    syntax.keywords(p, op, _WINDOW_KEYS)
    p.expect("}")
    if "padding" in op.attrs:
        pairs = op.attribute("padding", tuple)
        op.require(all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs), "needs pairs as its padding")
        op.attrs["padding"] = tuple(number for pair in pairs for number in pair)
    return syntax.signature(p, op, uses)


class _Layout(NamedTuple):
    """The dimensions of an image or a kernel."""

    batch: int  # of a kernel: the output feature
    feature: int  # of a kernel: the input feature
    spatial: Sequence[int]

    def arrange(self, batch: Value, feature: Value, spatial: Values) -> list[Value]:
        return placed([self.batch, self.feature, *self.spatial], [batch, feature, *spatial])


def _layouts(op: Operation, rank: int) -> list[_Layout]:
    """The layouts of the input, the kernel and the output."""
    rows = [plain(item) for item in op.attribute("dimension_numbers", DialectAttribute).items if item != "x"]
    op.require(len(rows) == 3, "needs 'dimension_numbers' such as [b, 0, f]x[0, i, o]->[b, 0, f]")
    layouts = []
    for row, letters in zip(rows, ("bf", "oi", "bf")):
        names = [*letters, *range(rank - 2)]
        is_valid = isinstance(row, tuple) and len(row) == rank >= 2 and all(name in row for name in names)
        op.require(is_valid, f"needs each of {', '.join(map(str, names))} once in its 'dimension_numbers'")
        batch, feature, *spatial = map(row.index, names)
        layouts.append(_Layout(batch, feature, spatial))
    return layouts


def _split(lowering: Lowering, op: Operation, size: Value, groups: int) -> Value:
    if groups > 1:
        b = lowering.b
        tensors.require(lowering, op, b("eq", b("urem", size, groups), 0), f"cannot split a size into {groups} groups")
    return lowering.b("udiv", size, groups)


def _convolution(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    """The groups are a dimension of their own until the end, so that all indices are affine."""
    b, index, (image, kernel), rank = lowering.b, lowering.types.index_constant, args[:2], len(args[0].sizes)
    op.require(len(kernel.sizes) == rank, "needs operands of one rank")
    in_image, in_kernel, in_result = _layouts(op, rank)
    feature_groups, batch_groups = (op.attribute(f"{kind}_group_count", int) for kind in ("feature", "batch"))
    groups = feature_groups * batch_groups
    op.require(min(feature_groups, batch_groups) == 1 and groups < 1 << 31, "needs group counts above 0, and one of 1")
    depth = [kernel.sizes[in_kernel.feature], _split(lowering, op, image.sizes[in_image.feature], feature_groups)]
    features = agreed_size(lowering, op, depth, "has a kernel for another number of features")
    batch = _split(lowering, op, image.sizes[in_image.batch], batch_groups)
    outputs = _split(lowering, op, kernel.sizes[in_kernel.batch], groups)

    count = rank - 2
    steps = [constants(lowering, op, name, count, 1) for name in ("window_strides", "lhs_dilation", "rhs_dilation")]
    if len(args) == 3:
        padding = rules.indices_in(lowering, op, args, 2, 2 * count)
    else:
        padding = constants(lowering, op, "padding", 2 * count, 0)
    axes = windows.axes_of(lowering, op, picked(kernel.sizes, in_kernel.spatial), steps, padding)
    measures = [windows.measure(lowering, op, image.sizes[d], axis) for d, axis in zip(in_image.spatial, axes)]
    source = shapes.padded(
        lowering,
        image,
        known.scalar(lowering, image.element, scalars.of_value(lowering, image.element, 0)),
        in_image.arrange(image.sizes[in_image.batch], image.sizes[in_image.feature], [size for size, _ in measures]),
        in_image.arrange(index(0), index(0), [axis.low for axis in axes]),
        in_image.arrange(index(1), index(1), [axis.base_dilation for axis in axes]),
    )
    reversal = constants(lowering, op, "window_reversal", count, 0)
    kernel = shapes.reversed_in(lowering, kernel, [d for d, flag in zip(in_kernel.spatial, reversal) if flag.literal])
    summed = others(rank, [in_image.batch])  # a sum runs in the order of the image's dimensions
    group_dimensions = [index(groups)] if groups > 1 else []

    def origins(outer: list[Value], inner: list[Value]) -> list[Values]:
        outer, within = list(outer), dict(zip(summed, inner))
        group = outer.pop(in_result.feature) if groups > 1 else index(0)
        sample, feature = outer[in_result.batch], within[in_image.feature]
        offsets = [within[d] for d in in_image.spatial]
        places = [axis.place(b, outer[d], offset) for axis, d, offset in zip(axes, in_result.spatial, offsets)]
        return [
            in_image.arrange(
                b("add", b("mul", group, batch), sample) if batch_groups > 1 else sample,
                b("add", b("mul", group, features), feature) if feature_groups > 1 else feature,
                places,
            ),
            in_kernel.arrange(b("add", b("mul", outputs, group), outer[in_result.feature]), feature, offsets),
        ]

    sizes = in_result.arrange(batch, outputs, [windows_count for _, windows_count in measures])
    grouped = [*sizes[: in_result.feature], *group_dimensions, *sizes[in_result.feature :]]
    extents = picked(in_image.arrange(batch, features, [axis.window for axis in axes]), summed)
    result = _sums(lowering, op, [source, kernel], grouped, extents, origins)
    sizes[in_result.feature] = kernel.sizes[in_kernel.batch]
    return tensors.reshaped(lowering, result, sizes) if groups > 1 else result


_CONVOLUTION = f"{' '.join(_WINDOW_KEYS.values())} dimension_numbers feature_group_count batch_group_count"

RULES = {
    "dot": rule(_dot, 2, syntax.form(precision="precision_config")),
    "dot_general": rule(_dot_general, 2, _parse_dot_general).reading("dot_dimension_numbers algorithm"),
    "convolution": rule(_convolution, 2, _parse_convolution).reading(_CONVOLUTION),
    "dynamic_conv": rule(_convolution, 3, syntax.generic_only).reading(_CONVOLUTION),
}
