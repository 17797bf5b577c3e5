"""The math dialect."""

from collections.abc import Callable
from typing import Any

from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.elementwise import (
    FLOATS,
    INTEGERS,
    each,
    elementwise,
    fastmath,
    require_alike,
    require_kind,
    with_rounding_modes,
)
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.mapped import also_on_tensors
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import I1, with_scalar
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound, powers
from spvforge.ir.nodes import Value


def _classification(test: Callable[[Builder, Value], Value]) -> Rule:
    def parse(p: Parser, op: Operation) -> forms.Types:
        return (with_scalar(forms.same_type(p, op)[0], I1),)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.operands[0].type
        require_kind(op, type, FLOATS)
        op.require_types(op.results, [with_scalar(type, I1)], "its result")
        return each(lowering, test, args)

    return Rule(parse, lower, 1)


def _parse_clampf(p: Parser, op: Operation) -> forms.Types:
    uses = [p.use()]
    p.expect("to")
    uses += p.uses_in("[")
    op.require(len(uses) == 3, "needs a lower and an upper bound")
    forms.flags(p, op)
    type = p.trailing_type(op)
    op.operands = p.resolve_all(uses, type)
    return (type,)


def _clamp(b: Builder, x: Value, low: Value, high: Value) -> Value:
    return compound.maximum(b, compound.minimum(b, x, high), low)


def _parse_sincos(p: Parser, op: Operation) -> forms.Types:
    (type,) = forms.same_type(p, op)
    return type, type


def _lower_sincos(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.operands[0].type
    require_alike(op, type, FLOATS)
    op.require_types(op.results, [type, type], "its results")
    return [RULES[name].lower(lowering, op, args) for name in ("sin", "cos")]


def parse_power(p: Parser, op: Operation) -> forms.Types:
    """`%base, %exponent flags {attributes} : type, type`"""
    uses = p.uses()
    forms.flags(p, op)
    base = p.trailing_type(op)
    p.expect(",")
    op.operands = p.resolve_all(uses, [base, p.type()])
    return (base,)


def _lower_fpowi(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.results[0].type
    exponent = op.operands[1].type.scalar
    flags = fastmath(op)
    require_kind(op, type, FLOATS)
    op.require(exponent.kind in INTEGERS, f"needs an integer as its exponent, not {exponent}")
    op.require_types(op.operands, [type, with_scalar(type, exponent)], "its operands")
    return each(lowering, lambda b, x, n: powers.float_power(b, x, n, flags), args)


_UNARY = (
    "floor ceil round roundeven sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p "
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc"
)
RULES = {
    **{name: elementwise(name, 1, FLOATS) for name in _UNARY.split()},
    "absf": elementwise("fabs", 1, FLOATS),
    "trunc": elementwise("ftrunc", 1, FLOATS),
    "atan2": elementwise("atan2", 2, FLOATS),
    "powf": elementwise("pow", 2, FLOATS),
    "fma": with_rounding_modes("fma", 3),
    "copysign": elementwise(compound.copy_sign, 2, FLOATS),
    "clampf": elementwise(_clamp, 3, FLOATS, _parse_clampf),
    "sincos": Rule(_parse_sincos, _lower_sincos, 1, 2),
    "fpowi": Rule(parse_power, _lower_fpowi, 2),
    "isnan": _classification(lambda b, x: b("isnan", x)),
    "isinf": _classification(compound.is_infinite),
    "isfinite": _classification(compound.is_finite),
    "isnormal": _classification(compound.is_normal),
    "absi": elementwise(compound.absolute, 1, INTEGERS),
    "ctlz": elementwise("ctlz", 1, INTEGERS),
    "cttz": elementwise(compound.count_trailing_zeros, 1, INTEGERS),
    "ctpop": elementwise("ctpop", 1, INTEGERS),
    "ipowi": elementwise(powers.integer_power, 2, INTEGERS),
}

DIALECT = Dialect(also_on_tensors(RULES))
