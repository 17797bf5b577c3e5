"""Constants, and the ops that move elements by their places alone. Each `dynamic_` form has its sizes as operands."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.stablehlo import known, rules, scalars, syntax
from spvforge.front.dialects.stablehlo.rules import Compute, constants, indices_in, picked, placed, rule
from spvforge.front.dialects.stablehlo.syntax import form
from spvforge.front.lower import slices, tensor_checks, tensors
from spvforge.front.lower.constants import dense_constants, expanded, splat_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.slices import Slice
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor, joined, sizes_for
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Blob, Dense, Sparse
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I32, integer_type
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, signed
from spvforge.tensors import build


def parse_constant(p: Parser, op: Operation) -> forms.Types:
    if p.accept("("):  # the generic form, which is printed without quotes if the two types differ
        p.expect(")")
        if p.accept("<"):
            p.attribute_dictionary(op.attrs)
            p.expect(">")
        return syntax.signature(p, op, ())
    p.attribute_dictionary(op.attrs)
    value = op.attrs["value"] = p.attribute()
    op.require(isinstance(value, Dense | Sparse), "needs elements such as dense<1.0> : tensor<f32>")
    return (value.type,)


def constant(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    dense = expanded(lowering.types, op.attrs.get("value"))
    op.require(isinstance(dense, Dense) and dense.type.kind == "tensor", "needs a tensor as its 'value'")
    tensor, type = tensors.constant(lowering, dense), dense.type
    if not type.element_count or isinstance(dense.values, Blob):
        return tensor
    if splat := splat_of(lowering.types, dense):
        return known.remember(lowering, tensor, [joined(type.element, splat)])
    return known.remember(lowering, tensor, dense_constants(lowering.types, dense)) if known.is_small(type) else tensor


def _result_sizes(lowering: Lowering, op: Operation, args: list[Tensor]) -> Values:
    """The result's sizes: from the last operand of a dynamic op, and else from the type."""
    type = op.results[0].type
    if "dynamic_" not in op.name:
        op.require(None not in type.shape, f"needs a static shape, which {type} is not")
        return sizes_for(lowering.types, type, iter(()))
    sizes = indices_in(lowering, op, args, len(args) - 1, len(type.shape))
    tensor_checks.require_sizes(lowering, op, sizes)
    return tensor_checks.stated_shape(lowering, op, sizes, type.shape)


def _iota(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    sizes, type = _result_sizes(lowering, op, args), op.results[0].type.element
    along, index = tensor_checks.dimension(op, "iota_dimension", len(sizes)), integer_type(lowering.types.index.bits)
    return tensors.make(lowering, type, sizes, lambda at: scalars.convert(lowering, at[along], index, type))


def _dimension_size(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, size = lowering.b, args[0].sizes[tensor_checks.dimension(op, "dimension", len(args[0].sizes))]
    if size.type is not ir.I32:
        tensors.require(lowering, op, b("ult", size, 1 << 31), "has a size that an i32 cannot hold")
    return known.scalar(lowering, I32, b.resize(size, ir.I32))


def broadcast(lowering: Lowering, op: Operation, source: Tensor, sizes: Values, dimensions: Sequence[int]) -> Tensor:
    """`source` in `sizes`. `dimensions` has the result's for each of the source's, whose size is the same or 1."""
    b = lowering.b
    op.require(len(dimensions) == len(source.sizes), "needs a dimension of the result for each of its operand")
    for size, whole in zip(source.sizes, picked(sizes, dimensions)):
        if size is not whole:
            fits = b("or", b("eq", size, 1), b("eq", size, whole))
            tensors.require(lowering, op, fits, "can only broadcast a size of 1")
    if len(values := known.elements(lowering, source)) == 1:
        return known.tensor_of(lowering, source.element, sizes, values)

    def origin(at: list[Value]) -> Values:
        return [
            at[dimension] if size is sizes[dimension] else b.select(b("eq", size, 1), 0, at[dimension])
            for size, dimension in zip(source.sizes, dimensions)
        ]

    return tensors.rearranged(lowering, source, sizes, origin)


def _broadcast_in_dim(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    sizes = _result_sizes(lowering, op, args)
    return broadcast(lowering, op, args[0], sizes, tensor_checks.dimensions(op, "broadcast_dimensions", len(sizes)))


def _broadcast(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    added = constants(lowering, op, "broadcast_sizes", len(op.integers("broadcast_sizes")))
    tensor_checks.require_sizes(lowering, op, added)
    sizes = [*added, *args[0].sizes]
    return broadcast(lowering, op, args[0], sizes, range(len(added), len(sizes)))


def _reshape(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    sizes = _result_sizes(lowering, op, args)
    counts = [build.product(lowering.b, shape, ir.I64) for shape in (sizes, args[0].sizes)]
    tensor_checks.agreed_size(lowering, op, counts, "must keep the number of elements")
    if any(count.is_literal(0) for count in counts):
        return tensors.empty(lowering, args[0].element, sizes)
    return tensors.reshaped(lowering, args[0], sizes)


def transposed(lowering: Lowering, source: Tensor, order: Sequence[int]) -> Tensor:
    return tensors.rearranged(lowering, source, picked(source.sizes, order), lambda at: placed(order, at))


def _transpose(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    order = tensor_checks.dimensions(op, "permutation", len(args[0].sizes))
    op.require(len(order) == len(args[0].sizes), "needs each dimension once in 'permutation'")
    return transposed(lowering, args[0], order)


def reversed_in(lowering: Lowering, source: Tensor, dimensions: Sequence[int]) -> Tensor:
    b = lowering.b

    def origin(at: list[Value]) -> Values:
        return [b("sub", b("sub", source.sizes[d], 1), i) if d in dimensions else i for d, i in enumerate(at)]

    return tensors.rearranged(lowering, source, source.sizes, origin) if dimensions else source


def _reverse(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    return reversed_in(lowering, args[0], tensor_checks.dimensions(op, "dimensions", len(args[0].sizes)))


def _concatenate(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    one_element_type(op, args)
    along = tensor_checks.dimension(op, "dimension", len(args[0].sizes))
    op.require(len({len(tensor.sizes) for tensor in args}) == 1, rules.MISMATCH)
    return slices.concatenated(lowering, tensor_checks.joinable(lowering, op, args, along, rules.MISMATCH), along)


def _parse_slice(p: Parser, op: Operation) -> forms.Types:
    def span() -> tuple[int, int, int]:
        start = p.integer()
        p.expect(":")
        return start, p.integer(), p.integer() if p.accept(":") else 1

    uses, spans = p.uses(), p.bracketed("[", span)
    for position, name in enumerate(_SLICE):
        op.attrs[name] = tuple(each[position] for each in spans)
    return syntax.signature(p, op, uses)


def _lists(lowering: Lowering, op: Operation, args: list[Tensor], names: Sequence[str]) -> list[list[Value]]:
    """Lists with a number for each dimension: the attributes `names`, or the last operands of a dynamic op."""
    rank = len(args[0].sizes)
    if "dynamic_" in op.name:
        return [indices_in(lowering, op, args, position, rank) for position in range(len(args))[-len(names) :]]
    return [constants(lowering, op, name, rank) for name in names]


def _slice(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, (starts, limits, strides) = lowering.b, _lists(lowering, op, args, _SLICE)
    rules.require_positive(lowering, op, strides, "strides")
    sizes = []
    for start, limit, stride, whole in zip(starts, limits, strides, args[0].sizes):
        for bounds in ((start, limit), (limit, whole)):
            tensors.require(lowering, op, b("ule", *bounds), "has a slice that is not within its operand")
        length = b("sub", limit, start)
        sizes.append(length if stride.is_literal(1) else compound.ceil_divide_unsigned(b, length, stride))
    return slices.extracted(lowering, args[0], Slice(starts, sizes, strides))


def padded_size(lowering: Lowering, op: Operation, size: Value, low: Value, high: Value, step: Value) -> Value:
    """A size after dilation by `step` and padding. It may be negative."""
    if low.is_literal(0) and high.is_literal(0) and step.is_literal(1):
        return size
    b = lowering.b
    size, low, high, step = (b.resize(each, ir.I64, signed=True) for each in (size, low, high, step))
    if not step.is_literal(1):
        tensors.require(lowering, op, b("ule", size, b("udiv", 1 << 62, step)), "has too large a dilation")
        size = b("smax", b("add", b("mul", b("sub", size, 1), step), 1), 0)
    return rules.narrowed(lowering, op, b("add", b("add", size, low), high))


def padded(lowering: Lowering, source: Tensor, filler: Tensor, sizes: Values, lows: Values, steps: Values) -> Tensor:
    """Pads `source` to `sizes` with `filler`, of rank 0. `steps` are the distances between the source's elements."""
    if tuple(sizes) == source.sizes and all(x.is_literal(0) for x in lows) and all(x.is_literal(1) for x in steps):
        return source

    def background(_: list[Value]) -> Any:
        return known.only(lowering, filler)

    return slices.overlaid(lowering, source, Slice(lows, source.sizes, steps), sizes, background)


def _pad(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    source, filler = args[:2]
    one_element_type(op, args[:2])
    op.require(not filler.sizes, "needs a tensor of rank 0 to pad with")
    lows, highs, gaps = _lists(lowering, op, args, _PADDING)
    op.require(all(gap.op != "const" or signed(gap) >= 0 for gap in gaps), "has a negative interior padding")
    steps = [lowering.b("add", gap, 1) for gap in gaps]
    rules.require_positive(lowering, op, steps, "distances between its elements")
    sizes = [padded_size(lowering, op, *each) for each in zip(source.sizes, lows, highs, steps)]
    tensor_checks.require_sizes(lowering, op, sizes)
    return padded(lowering, source, filler, sizes, lows, steps)


def _static(compute: Compute, operands: int, **names: str) -> Rule:
    return rule(compute, operands, form(**names), is_cheap=True).reading(" ".join(names.values()))


_SLICE = ("start_indices", "limit_indices", "strides")
_PADDING = ("edge_padding_low", "edge_padding_high", "interior_padding")

RULES = {
    "constant": rule(constant, 0, parse_constant).reading("value"),
    "iota": _static(_iota, 0, dim="iota_dimension"),
    "dynamic_iota": rule(_iota, 1, form(dim="iota_dimension")).reading("iota_dimension"),
    "get_dimension_size": rule(_dimension_size, 1, form(dim="dimension")).reading("dimension"),
    "broadcast": _static(_broadcast, 1, sizes="broadcast_sizes"),
    "broadcast_in_dim": _static(_broadcast_in_dim, 1, dims="broadcast_dimensions"),
    "dynamic_broadcast_in_dim": rule(_broadcast_in_dim, 2, form(dims="broadcast_dimensions")).reading(
        "broadcast_dimensions"
    ),
    "reshape": _static(_reshape, 1),
    "dynamic_reshape": rule(_reshape, 2),
    "transpose": _static(_transpose, 1, dims="permutation"),
    "reverse": _static(_reverse, 1, dims="dimensions"),
    "concatenate": _static(_concatenate, ANY, dim="dimension"),
    "slice": rule(_slice, 1, _parse_slice, is_cheap=True).reading(" ".join(_SLICE)),
    "real_dynamic_slice": rule(_slice, 4),
    "pad": _static(_pad, 2, **dict(zip(("low", "high", "interior"), _PADDING))),
    "dynamic_pad": rule(_pad, 5),
}
