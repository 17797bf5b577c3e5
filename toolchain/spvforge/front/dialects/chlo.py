"""The CHLO dialect: the functions and the broadcasting ops that frameworks export beside StableHLO."""

import math
from collections.abc import Callable
from typing import Any

from spvforge.front.dialects.stablehlo import elementwise, known, reductions, scalars, shapes, syntax
from spvforge.front.dialects.stablehlo.elementwise import by_cases
from spvforge.front.dialects.stablehlo.rules import Compute, rule
from spvforge.front.dialects.stablehlo.scalars import FLOAT, SIGNED, UNSIGNED, Cases, inexact, on_floats
from spvforge.front.lower import tensor_checks
from spvforge.front.lower.constants import scalar_constant
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import I1
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import complex_numbers, compound, special_functions
from spvforge.ir.nodes import Value, constant


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    """`%a, %b {attributes} : type, type -> type`"""
    return _parse_types(p, op, p.uses())


def _parse_types(p: Parser, op: Operation, uses: list[int]) -> forms.Types:
    inputs = forms.trailing_types(p, op)
    if inputs[0].kind == "function" and len(inputs) == 1:
        inputs, outputs = list(inputs[0].inputs), list(inputs[0].outputs)
    else:
        outputs = list(forms.arrow_types(p)) or inputs[:1]
    syntax.resolve(p, op, uses, inputs)
    op.require(len(outputs) == op.rule.results, f"has {len(outputs)} results, but gives {op.rule.results}")
    return outputs


def _parse_top_k(p: Parser, op: Operation) -> forms.Types:
    p.expect("(")
    uses = p.uses()
    syntax.keywords(p, op, {"k": "k"})
    p.expect(")")
    return _parse_types(p, op, uses)


def _next_after(b: Builder, x: Value, toward: Value) -> Value:
    """It compares bits, since a device may take subnormal numbers for zero."""
    sign = 1 << x.type.bits - 1
    bits, goal = b.bits(x), b.bits(toward)
    size, goal_size = b("and", bits, sign - 1), b("and", goal, sign - 1)
    grows = b("and", b("ugt", goal_size, size), b("sge", b("xor", bits, goal), 0))
    from_zero = b("or", b("and", goal, sign), b("umin", goal_size, 1))
    stepped = b.select(b("eq", bits, goal), goal, b("add", bits, b.select(grows, 1, constant(bits.type, -1))))
    result = b.convert("bitcast", b.select(b("eq", size, 0), from_zero, stepped), x.type)
    return b.select(b("or", b("isnan", x), b("isnan", toward)), math.nan, result)


def _constant_like(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    value = op.attribute("value", Number)
    return known.tensor_of(
        lowering, value.type, args[0].sizes, [scalar_constant(lowering.types, value.value, value.type)]
    )


def _broadcasting(compute: Compute) -> Compute:
    """As in NumPy, unless `broadcast_dimensions` says where the dimensions of the operand of lower rank go."""

    def broadcast_first(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor | list[Tensor]:
        b, rank = lowering.b, max(len(tensor.sizes) for tensor in args)
        sizes, places = [lowering.types.index_constant(1)] * rank, []
        for tensor in args:
            last = tuple(range(rank - len(tensor.sizes), rank))
            is_placed = 0 < len(last) < rank
            places.append(tensor_checks.dimensions(op, "broadcast_dimensions", rank, last) if is_placed else last)
            for dimension, size in zip(places[-1], tensor.sizes):
                so_far = sizes[dimension]
                sizes[dimension] = so_far if size.is_literal(1) else b.select(b("eq", so_far, 1), size, so_far)
        return compute(lowering, op, [shapes.broadcast(lowering, op, x, sizes, each) for x, each in zip(args, places)])

    return broadcast_first


def _test(holds: Callable[[Builder, Value], Value]) -> Rule:
    return rule(by_cases({FLOAT: holds}, lambda _: I1), 1, _parse_function)


def _square(cases: Cases) -> Cases:
    def of(function: scalars.Function | str) -> Callable[[Builder, Any], Any]:
        return lambda b, x: b(function, x, x) if isinstance(function, str) else function(b, x, x)

    return {kind: of(function) for kind, function in cases.items()}


_UNARY: dict[str, Cases] = {
    **{name: inexact(name, getattr(complex_numbers, name)) for name in "acos acosh asin asinh atan atanh".split()},
    **{name: inexact(name, getattr(complex_numbers, name)) for name in ("cosh", "sinh", "tan")},
    "bessel_i1e": {FLOAT: on_floats(special_functions.bessel_i1e)},
    "conj": inexact(lambda b, x: x, complex_numbers.conjugate),
    "digamma": {FLOAT: on_floats(special_functions.digamma)},
    "erf": {FLOAT: "erf"},
    "erf_inv": {FLOAT: on_floats(special_functions.inverse_erf)},
    "erfc": {FLOAT: "erfc"},
    "lgamma": {FLOAT: on_floats(special_functions.log_gamma)},
    "square": _square(scalars.BINARY["multiply"]),
}
_BINARY: dict[str, Cases] = {
    "next_after": {FLOAT: _next_after},
    "polygamma": {FLOAT: on_floats(special_functions.polygamma)},
    "zeta": {FLOAT: on_floats(special_functions.zeta)},
}
_BROADCASTING = {
    **{name: by_cases(cases) for name, cases in (scalars.BINARY | _BINARY).items()},
    "complex": elementwise.make_complex,
}

RULES = {
    **{name: rule(by_cases(cases), 1, _parse_function) for name, cases in _UNARY.items()},
    **{name: rule(by_cases(cases), 2, _parse_function) for name, cases in _BINARY.items()},
    **{
        f"broadcast_{name}": rule(_broadcasting(compute), 2).reading("broadcast_dimensions")
        for name, compute in _BROADCASTING.items()
    },
    "broadcast_compare": rule(_broadcasting(elementwise.compare), 2).reading(
        "broadcast_dimensions comparison_direction compare_type"
    ),
    "broadcast_select": rule(_broadcasting(elementwise.select), 3),
    "mulhi": rule(by_cases({SIGNED: "smulhi", UNSIGNED: "umulhi"}), 2, _parse_function),
    "is_inf": _test(compound.is_infinite),
    "is_neg_inf": _test(lambda b, x: b("foeq", x, -math.inf)),
    "is_pos_inf": _test(lambda b, x: b("foeq", x, math.inf)),
    "constant": rule(shapes.constant, 0, shapes.parse_constant).reading("value"),
    "constant_like": rule(_constant_like, 1, syntax.generic_only).reading("value"),
    "top_k": rule(reductions.static_top_k, 1, _parse_top_k, 2).reading("k"),
}

DIALECT = Dialect(RULES, ignored={"is_stable": "Every sort is stable."})
