"""What the elementwise ops do to one element of each kind. Where the specification leaves a value open, it is XLA's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import joined
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.floats import FRACTION_BITS, exponent_bias, infinity_bits
from spvforge.ir.formulas import complex_numbers, compound, powers
from spvforge.ir.formulas.complex_numbers import Complex
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Value, constant, number

BOOLEAN, SIGNED, UNSIGNED, FLOAT, COMPLEX = "boolean", "signed", "unsigned", "float", "complex"
DIRECTIONS = ("EQ", "NE", "GE", "GT", "LE", "LT")

Function = Callable[..., Any]  # of a builder and lowered elements
Cases = dict[str, Function | str]  # by kind of element; a string names an op of the IR


def kind_of(type: SourceType) -> str | None:
    if type.kind == "int":
        if type.bits == 1:
            return BOOLEAN
        return UNSIGNED if type.name.startswith("u") else SIGNED
    if type.kind == "complex":
        return COMPLEX if type.element.name in ("f32", "f64") else None
    return FLOAT if type.kind == "float" else None


def real_type(type: SourceType) -> SourceType:
    return type.element if type.kind == "complex" else type


def of_value(lowering: Lowering, type: SourceType, value: float) -> Any:
    scalar = lowering.types.scalars(type)[0]
    return joined(type, [number(scalar, value), number(scalar, 0)])


def on_floats(formula: Callable[..., Term]) -> Function:
    """A formula as a function on floats. Half floats are computed in `f32`, and rounded once."""

    def function(b: Builder, *args: Value) -> Value:
        type = args[0].type
        working = type if type is ir.F64 else ir.F32
        return formula(*(Term(b, x).convert("fpext", working) for x in args)).convert("fptrunc", type).value

    return function


def on_complex(formula: Callable[..., Complex | Term]) -> Function:
    def function(b: Builder, *args: Values) -> Value | list[Value]:
        result = formula(*(Complex(Term(b, re), Term(b, im)) for re, im in args))
        return [part.value for part in result] if isinstance(result, Complex) else result.value

    return function


def evaluate(cases: Cases, b: Builder, type: SourceType, *args: Any) -> Any:
    """Applies the case for `type`, which is that of the arguments."""
    function = cases[kind_of(type) or ""]
    return b(function, *args) if isinstance(function, str) else function(b, *args)


def apply(name: str, b: Builder, type: SourceType, *args: Any) -> Any:
    return evaluate((UNARY if len(args) == 1 else BINARY)[name], b, type, *args)


# Integers


def _safe_divisor(b: Builder, x: Value, y: Value) -> Value:
    """1 where a signed division would trap."""
    overflows = b("and", b("eq", y, -1), b("eq", x, 1 << x.type.bits - 1))
    return b.select(b("or", b("eq", y, 0), overflows), 1, y)


def _divide_signed(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("eq", y, 0), -1, b("sdiv", x, _safe_divisor(b, x, y)))


def _divide_unsigned(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("eq", y, 0), -1, b("udiv", x, b("umax", y, 1)))


def _remainder_signed(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("eq", y, 0), x, compound.remainder(b, x, b.select(b("eq", y, 0), 1, y)))


def _remainder_unsigned(b: Builder, x: Value, y: Value) -> Value:
    return b.select(b("eq", y, 0), x, b("urem", x, b("umax", y, 1)))


def _shift(op: str, b: Builder, x: Value, count: Value) -> Value:
    """A count past the width shifts all bits out."""
    shifted = b(op, x, b("umin", count, x.type.bits - 1))
    return shifted if op == "ashr" else b.select(b("ult", count, x.type.bits), shifted, 0)


def _power_unsigned(b: Builder, x: Value, exponent: Value) -> Value:
    """Half the exponent is not negative as a signed integer."""
    even = powers.integer_power(b, b("mul", x, x), b("lshr", exponent, 1))
    return b.select(b.resize(exponent, ir.BOOL), b("mul", even, x), even)


# Floats and complex numbers


def _sign(b: Builder, x: Value) -> Value:
    return b.select(b("fueq", x, 0), x, compound.copy_sign(b, number(x.type, 1), x))


def _one(z: Complex) -> Complex:
    return Complex(z.re.constant(1), z.re.constant(0))


def _complex_logistic(z: Complex) -> Complex:
    return complex_numbers.divide(_one(z), complex_numbers.add(_one(z), complex_numbers.exp(complex_numbers.negate(z))))


def _complex_cube_root(z: Complex) -> Complex:
    size, angle = complex_numbers.magnitude(z).op("cbrt"), complex_numbers.angle(z) / 3
    return Complex(size * angle.op("cos"), size * angle.op("sin"))


def _choose_complex(direction: str, b: Builder, z: Values, w: Values) -> list[Value]:
    takes_first = b("or", compare(b, COMPLEX, direction, z, w), b("or", b("isnan", z[0]), b("isnan", z[1])))
    return [b.select(takes_first, x, y) for x, y in zip(z, w)]


def reduce_precision(b: Builder, x: Value, exponent_bits: int, fraction_bits: int) -> Value:
    """Rounds to nearest even. What the format has no normal number for becomes zero or infinite."""
    type, bits = x.type, b.bits(x)
    own_fraction, sign = FRACTION_BITS[type], b("and", bits, 1 << type.bits - 1)
    if (dropped := own_fraction - fraction_bits) > 0:
        half = b("add", b("and", b("lshr", bits, dropped), 1), (1 << dropped - 1) - 1)
        bits = b("and", b("add", bits, half), -1 << dropped)
    if exponent_bits < type.bits - 1 - own_fraction:
        exponent, reach = b("and", bits, infinity_bits(type)), (1 << exponent_bits - 1) - 1
        overflows = b("ugt", exponent, (exponent_bias(type) + reach) << own_fraction)
        underflows = b("ule", exponent, (exponent_bias(type) - reach) << own_fraction)
        bits = b.select(overflows, b("or", sign, infinity_bits(type)), b.select(underflows, sign, bits))
    return b.select(b("isnan", x), x if fraction_bits else math.inf, b.convert("bitcast", bits, type))


# Comparisons and conversions


def total_order_key(b: Builder, x: Value) -> Value:
    """A signed integer that orders floats as IEEE 754's totalOrder does."""
    bits = b.bits(x)
    return b("xor", bits, b("lshr", b("ashr", bits, x.type.bits - 1), 1))


def compare(b: Builder, kind: str | None, direction: str, x: Any, y: Any) -> Value:
    """Complex numbers are ordered by their real parts first."""
    name = direction.lower()
    if kind == FLOAT:
        return b("fune" if name == "ne" else f"fo{name}", x, y)
    if kind != COMPLEX:
        sign = "s" if kind == SIGNED else "u"
        return b(name if name in ("eq", "ne") else sign + name, x, y)
    by_real, by_imaginary = (compare(b, FLOAT, direction, *parts) for parts in zip(x, y))
    return b.select(b("foeq", x[0], y[0]), by_imaginary, by_real)


def _saturated(b: Builder, x: Value, type: ir.Type, is_signed: bool) -> Value:
    """Converts a float to the nearest integer of `type` towards zero. A NaN gives 0."""
    x = x if x.type is ir.F64 else b.convert("fpext", x, ir.F32)
    low, high = (-1 << type.bits - 1, 1 << type.bits - 1) if is_signed else (0, 1 << type.bits)
    inside = b.convert("fptosi" if is_signed else "fptoui", x, type)
    below = b.select(b("isnan", x), 0, constant(type, low))
    return b.select(b("foge", x, float(high)), high - 1, b.select(b("fogt", x, float(low)), inside, below))


def convert(lowering: Lowering, x: Any, source: SourceType, target: SourceType) -> Any:
    b, origin, kind = lowering.b, kind_of(source), kind_of(target)
    if source is target:
        return x
    if kind == BOOLEAN:
        return compare(b, origin, "NE", x, of_value(lowering, source, 0))
    if kind == COMPLEX:
        parts = x if origin == COMPLEX else [x, of_value(lowering, source, 0)]
        return [convert(lowering, part, real_type(source), target.element) for part in parts]
    if origin == COMPLEX:
        return convert(lowering, x[0], source.element, target)
    type = lowering.types.scalar(target)
    if origin == FLOAT:
        return compound.convert_float(b, x, type) if kind == FLOAT else _saturated(b, x, type, kind == SIGNED)
    if kind == FLOAT:
        return b.convert("sitofp" if origin == SIGNED else "uitofp", x, type)
    return b.resize(x, type, origin == SIGNED)


# The ops whose result has the type of their operands, or its real type


def _integers(function: Function | str) -> Cases:
    return {SIGNED: function, UNSIGNED: function}


def _bitwise(function: Function | str) -> Cases:
    return {BOOLEAN: function, **_integers(function)}


def inexact(on_float: Function | str, formula: Callable[..., Complex | Term]) -> Cases:
    return {FLOAT: on_float, COMPLEX: on_complex(formula)}


def _extreme(name: str, on_float: Function, direction: str, on_booleans: str) -> Cases:
    return {
        BOOLEAN: on_booleans,
        SIGNED: f"s{name}",
        UNSIGNED: f"u{name}",
        FLOAT: on_float,
        COMPLEX: partial(_choose_complex, direction),
    }


UNARY: dict[str, Cases] = {
    "abs": {SIGNED: compound.absolute, **inexact("fabs", complex_numbers.magnitude)},
    "cbrt": inexact("cbrt", _complex_cube_root),
    "ceil": {FLOAT: "ceil"},
    "cosine": inexact("cos", complex_numbers.cos),
    "count_leading_zeros": _integers("ctlz"),
    "exponential": inexact("exp", complex_numbers.exp),
    "exponential_minus_one": inexact("expm1", complex_numbers.expm1),
    "floor": {FLOAT: "floor"},
    "imag": inexact(lambda b, x: number(x.type, 0), lambda z: z.im),
    "log": inexact("log", complex_numbers.log),
    "log_plus_one": inexact("log1p", complex_numbers.log1p),
    "logistic": inexact(on_floats(lambda x: 1 / (1 + (-x).op("exp"))), _complex_logistic),
    "negate": _integers(lambda b, x: b("sub", 0, x)) | inexact("fneg", complex_numbers.negate),
    "not": _bitwise(Builder.not_),
    "popcnt": _integers("ctpop"),
    "real": inexact(lambda b, x: x, lambda z: z.re),
    "round_nearest_afz": {FLOAT: "round"},
    "round_nearest_even": {FLOAT: "roundeven"},
    "rsqrt": inexact("rsqrt", complex_numbers.rsqrt),
    "sign": {SIGNED: lambda b, x: b("smax", b("smin", x, 1), -1), **inexact(_sign, complex_numbers.sign)},
    "sine": inexact("sin", complex_numbers.sin),
    "sqrt": inexact("sqrt", complex_numbers.sqrt),
    "tan": inexact("tan", complex_numbers.tan),
    "tanh": inexact("tanh", complex_numbers.tanh),
}
BINARY: dict[str, Cases] = {
    "add": {BOOLEAN: "or", **_integers("add"), **inexact("fadd", complex_numbers.add)},
    "and": _bitwise("and"),
    "atan2": inexact("atan2", complex_numbers.atan2),
    "divide": {SIGNED: _divide_signed, UNSIGNED: _divide_unsigned, **inexact("fdiv", complex_numbers.divide)},
    "maximum": _extreme("max", compound.maximum, "GE", "or"),
    "minimum": _extreme("min", compound.minimum, "LE", "and"),
    "multiply": {BOOLEAN: "and", **_integers("mul"), **inexact("fmul", complex_numbers.multiply)},
    "or": _bitwise("or"),
    "power": {SIGNED: powers.integer_power, UNSIGNED: _power_unsigned, **inexact("pow", complex_numbers.power)},
    "remainder": {SIGNED: _remainder_signed, UNSIGNED: _remainder_unsigned, FLOAT: "frem"},
    "shift_left": _integers(partial(_shift, "shl")),
    "shift_right_arithmetic": _integers(partial(_shift, "ashr")),
    "shift_right_logical": _integers(partial(_shift, "lshr")),
    "subtract": _integers("sub") | inexact("fsub", complex_numbers.subtract),
    "xor": _bitwise("xor"),
}
