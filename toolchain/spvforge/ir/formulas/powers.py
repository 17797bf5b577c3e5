"""Raises a number to a whole power."""

from spvforge.ir.attributes import FastMath
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number, signed
from spvforge.ir.types import BOOL, F32, F64, scalar_of

_MOST_FACTORS = 16  # each adds up to half an ULP
_BITS_WITHOUT_LOOP = 5


def by_squaring(b: Builder, x: Value, exponent: int) -> Value:
    """Raises `x` to a constant power. For an integer `x`, the exponent is not negative."""
    if exponent < 0:
        return b("fdiv", 1, by_squaring(b, x, -exponent))
    if exponent < 2:
        return x if exponent else number(x.type, 1)
    multiply = "fmul" if scalar_of(x.type).kind == "float" else "mul"
    root = by_squaring(b, x, exponent // 2)
    square = b(multiply, root, root)
    return b(multiply, square, x) if exponent % 2 else square


def integer_power(b: Builder, x: Value, exponent: Value) -> Value:
    """Raises an integer to a power, and wraps on overflow.

    A negative power is truncated towards zero, so only those of 1 and -1 are not 0.
    """
    if x.type is BOOL:
        return b("or", x, b.not_(exponent))
    if exponent.op == "const" and signed(exponent) >= 0:
        return by_squaring(b, x, exponent.literal)

    def step(state: Values) -> Values:
        product, square, bits = state
        product = b.select(b("ne", b("and", bits, 1), 0), b("mul", product, square), product)
        return product, b("mul", square, square), b("lshr", bits, 1)

    def rest() -> Values:
        return b.loop(state, lambda params: (b("ne", params[2], 0), params[:1]), lambda params, _: step(params))

    negative = b("slt", exponent, 0)
    state: Values = number(x.type, 1), x, b.select(negative, b("and", exponent, 1), exponent)
    # Common exponents enter no loop: some drivers end a kernel after a fixed number of iterations in all.
    for _ in range(_BITS_WITHOUT_LOOP):
        state = step(state)
    b.count(6 * _BITS_WITHOUT_LOOP)
    (product,) = b.if_(b("ne", state[2], 0), rest, lambda: state[:1])
    return b.select(b("and", negative, b("and", b("ne", x, 1), b("ne", x, -1))), 0, product)


def float_power(b: Builder, x: Value, exponent: Value, flags: FastMath | None) -> Value:
    """Raises a float to a whole power. The sign comes from the integer, since a large odd one is even as a float."""
    wide = x if x.type is F64 else b.convert("fpext", x, F32)
    if exponent.op == "const" and abs(signed(exponent)) <= _MOST_FACTORS:
        result = by_squaring(b, wide, signed(exponent))
    else:
        size = b("pow", b("fabs", wide), b.convert("sitofp", exponent, wide.type), flags=flags)
        result = b.select(b.resize(exponent, BOOL), compound.copy_sign(b, size, wide), size)
    return b.convert("fptrunc", result, x.type)
