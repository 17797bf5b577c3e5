"""The elementwise ops. `scalars` has their arithmetic."""

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from spvforge.front.dialects.stablehlo import known, rules, scalars, syntax
from spvforge.front.dialects.stablehlo.rules import Compute, rule
from spvforge.front.dialects.stablehlo.scalars import FLOAT, SIGNED, kind_of
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor, joined, scalars_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I1, SourceType, complex_type, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value

_ORDERS = ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED")
_OWN_ORDERS: dict[str | None, str] = {SIGNED: "SIGNED", scalars.UNSIGNED: "UNSIGNED", scalars.BOOLEAN: "UNSIGNED"}


def mapped(
    lowering: Lowering,
    op: Operation,
    operands: Sequence[Tensor],
    type: SourceType,
    function: Callable[..., Any],
    may_be_scalars: Sequence[int] = (),
) -> Tensor:
    """`function` of the operands' elements. Those at the positions `may_be_scalars` may have rank 0."""
    b, sources = lowering.b, [known.splat_view(lowering, tensor) for tensor in operands]
    shapes = [tensor.sizes for i, tensor in enumerate(operands) if tensor.sizes or i not in may_be_scalars]
    sizes = tensor_checks.agreed_shape(lowering, op, shapes, rules.MISMATCH)

    def element(at: list[Value]) -> Any:
        return function(*(source.read(b, at[: len(source.sizes)]) for source in sources))

    if not sizes and not lowering.on_host:  # at once, so that a long body does not nest as deeply
        return known.scalar(lowering, type, element([]))
    return tensors.make(lowering, type, sizes, element)


def by_cases(cases: scalars.Cases, result: Callable[[SourceType], SourceType] = lambda type: type) -> Compute:
    def compute(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
        type = one_element_type(op, args)
        op.require(kind_of(type) in cases, f"does not work on elements of type {type}")
        return mapped(lowering, op, args, result(type), partial(scalars.evaluate, cases, lowering.b, type))

    return compute


def _parse_compare(p: Parser, op: Operation) -> forms.Types:
    op.attrs["comparison_direction"] = p.keyword(scalars.DIRECTIONS, "a direction such as 'LT'")
    p.expect(",")
    uses = p.uses()
    if p.accept(","):
        op.attrs["compare_type"] = p.keyword(_ORDERS, "a type of comparison such as 'FLOAT'")
    return syntax.signature(p, op, uses)


def compare(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, type = lowering.b, one_element_type(op, args)
    direction, kind = op.choice("comparison_direction", scalars.DIRECTIONS), kind_of(type)
    order = op.choice("compare_type", _ORDERS) if "compare_type" in op.attrs else "NOTYPE"
    own = _OWN_ORDERS.get(kind, "FLOAT")
    is_total = order == "TOTALORDER" and kind == FLOAT
    op.require(is_total or order in ("NOTYPE", own), f"cannot compare elements of type {type} as {order}")

    def holds(x: Any, y: Any) -> Value:
        if is_total:
            return scalars.compare(b, SIGNED, direction, scalars.total_order_key(b, x), scalars.total_order_key(b, y))
        return scalars.compare(b, kind, direction, x, y)

    return mapped(lowering, op, args, I1, holds)


def _parse_select(p: Parser, op: Operation) -> forms.Types:
    uses, start = p.uses(), p.at
    first = p.trailing_type(op)
    if not p.accept(","):
        p.at, op.attrs = start, {}
        return syntax.signature(p, op, uses)
    type = p.type()
    syntax.resolve(p, op, uses, [first, type, type])
    return (type,)


def select(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    op.require(args[0].element is I1, "needs booleans to choose by")
    type = one_element_type(op, args[1:])
    return mapped(lowering, op, args, type, lambda pred, x, y: lowering.select(pred, type, x, y), may_be_scalars=[0])


def _clamp(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, type = lowering.b, one_element_type(op, args)

    def clamped(low: Any, x: Any, high: Any) -> Any:
        return scalars.apply("minimum", b, type, scalars.apply("maximum", b, type, x, low), high)

    return mapped(lowering, op, args, type, clamped, may_be_scalars=[0, 2])


def _parse_complex(p: Parser, op: Operation) -> forms.Types:
    def parts(type: SourceType) -> forms.Types:
        return [tensor_type(type.shape, scalars.real_type(tensor_checks.ranked(op, type).element))] * 2

    return syntax.signature(p, op, p.uses(), parts)


def _convert(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    source, target = args[0].element, op.results[0].type.element
    if source is target:
        return args[0]
    return mapped(lowering, op, args, target, lambda x: scalars.convert(lowering, x, source, target))


def _bitcast(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    """Between widths, the narrower elements have one more dimension, in which the lowest bits come first."""
    b, index, (source,), type = lowering.b, lowering.types.index_constant, args, op.results[0].type.element
    op.require((source.element.kind == "complex") == (type.kind == "complex"), "needs complex numbers on both sides")
    (old, parts), (new, _) = lowering.types.scalars(source.element), lowering.types.scalars(type)
    piece, ratio = ir.integer(min(old.bits, new.bits)), max(old.bits, new.bits) // min(old.bits, new.bits)
    op.require(piece.bits * ratio == max(old.bits, new.bits), "needs one width to be a multiple of the other")

    def pieces(element: Any) -> list[Value]:
        offsets = range(0, old.bits, piece.bits)
        return [b.resize(b("lshr", b.bits(x), offset), piece) for x in scalars_of(element) for offset in offsets]

    def assembled(row: list[Value]) -> Any:
        word, count = ir.integer(new.bits), len(row) // parts
        shifted = [b("shl", b.resize(each, word), i % count * piece.bits) for i, each in enumerate(row)]
        words = [reduce(partial(b, "or"), shifted[i * count : (i + 1) * count]) for i in range(parts)]
        return joined(type, [b.convert("bitcast", each, new) for each in words])

    def split(at: list[Value]) -> Any:
        row = pieces(source.read(b, at[:-1]))
        chosen = assembled(row[:parts])
        for i in range(1, ratio):
            chosen = lowering.select(b("eq", at[-1], i), type, assembled(row[i * parts : (i + 1) * parts]), chosen)
        return chosen

    def merged(at: list[Value]) -> Any:
        return assembled([each for i in range(ratio) for each in pieces(source.read(b, [*at, index(i)]))])

    if ratio == 1:
        return mapped(lowering, op, args, type, lambda x: assembled(pieces(x)))
    if old.bits > new.bits:
        return tensors.make(lowering, type, [*source.sizes, index(ratio)], split)
    tensor_checks.agreed_shape(lowering, op, [source.sizes[-1:], [index(ratio)]], f"needs a last size of {ratio}")
    return tensors.make(lowering, type, source.sizes[:-1], merged)


def _parse_reduce_precision(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    for token in (",", "format", "="):
        p.expect(token)
    if not (format := re.fullmatch(r"e(\d{1,9})m(\d{1,9})", p.peek())):
        raise p.expected("a format such as 'e5m10'")
    p.take()
    op.attrs["exponent_bits"], op.attrs["mantissa_bits"] = map(int, format.groups())
    return syntax.signature(p, op, uses)


def _reduce_precision(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor | list[Tensor]:
    exponent, fraction = op.attribute("exponent_bits", int), op.attribute("mantissa_bits", int)
    op.require(exponent >= 1 and fraction >= 0, "needs at least one bit of exponent")
    return by_cases({FLOAT: lambda b, x: scalars.reduce_precision(b, x, exponent, fraction)})(lowering, op, args)


def _map(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    op.require(args and op.integers("dimensions") == tuple(range(len(args[0].sizes))), "must map all dimensions")
    type = op.results[0].type.element
    body = rules.scalar_body(lowering, op, op.regions[0], [tensor.element for tensor in args], [type])
    sources = rules.one_shape(lowering, op, args)
    return tensors.make(lowering, type, sources[0].sizes, lambda at: body([x.read(lowering.b, at) for x in sources])[0])


def _cheap(compute: Compute, operands: int, parse: syntax.Form = syntax.PLAIN) -> Rule:
    return rule(compute, operands, parse, is_cheap=True)


make_complex = by_cases({FLOAT: lambda b, re, im: [re, im]}, complex_type)

RULES = {
    **{name: _cheap(by_cases(cases), 1) for name, cases in scalars.UNARY.items()},
    **{name: _cheap(by_cases(cases), 2) for name, cases in scalars.BINARY.items()},
    **{name: _cheap(by_cases(scalars.UNARY[name], scalars.real_type), 1) for name in ("abs", "real", "imag")},
    "is_finite": rule(by_cases({FLOAT: compound.is_finite}, lambda _: I1), 1),
    "complex": rule(make_complex, 2, _parse_complex),
    "compare": _cheap(compare, 2, _parse_compare).reading("comparison_direction compare_type"),
    "select": _cheap(select, 3, _parse_select),
    "clamp": _cheap(_clamp, 3),
    "convert": _cheap(_convert, 1),
    "bitcast_convert": _cheap(_bitcast, 1),
    "reduce_precision": rule(_reduce_precision, 1, _parse_reduce_precision).reading("exponent_bits mantissa_bits"),
    "map": rule(_map, ANY, syntax.generic_only, regions=1).reading("dimensions"),
}
