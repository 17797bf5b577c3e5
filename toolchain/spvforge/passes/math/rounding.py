"""Rounding and the remainder, both exact. Vulkan's Round may go either way at a tie, and OpFRem is approximate."""

import math
from collections.abc import Sequence

from spvforge.ir.builder import Values
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Value
from spvforge.passes.math.representation import (
    decompose,
    nearest,
    power_of_two,
    precision,
    scale,
    split,
    with_sign_of,
)

_STEPS_WITHOUT_LOOP = 2


def floor(x: Term) -> Term:
    """Rounds down, for a CPU without the instruction."""
    no_fraction = 2.0 ** (precision(x.type) - 1)
    whole = with_sign_of(abs(x) + no_fraction - no_fraction, x)
    return (abs(x) < no_fraction).select((whole > x).select(whole - 1, whole), x)


def ceil(x: Term) -> Term:
    return -(-x).op("floor")


def round(x: Term) -> Term:
    whole = abs(x).op("floor")
    return with_sign_of((abs(x) - whole < 0.5).select(whole, whole + 1), x)


def ftrunc(x: Term) -> Term:
    """Rounds toward zero. In `f64`, lavapipe's Trunc and RoundEven lose the sign of zero and leave some fractions."""
    return with_sign_of(abs(x).op("floor"), x)


def roundeven(x: Term) -> Term:
    whole = abs(x).op("floor")
    fraction, odd = abs(x) - whole, (whole * 0.5).op("floor") < whole * 0.5
    return with_sign_of(((fraction > 0.5) | (fraction.equals(0.5) & odd)).select(whole + 1, whole), x)


def frem(x: Term, y: Term) -> Term:
    """Long division of the significands, by digits so short that each product and difference is exact."""
    b = x.b
    (dividend, x_exponent), (divisor, y_exponent) = decompose(abs(x)), decompose(abs(y))
    valid = (abs(x) < math.inf) & (abs(y) > 0)
    divides = valid & ~(abs(x) < abs(y))
    (high, low), reciprocal = split(divisor), 1 / divisor

    def step(rest: Term, bits_left: Term) -> tuple[Term, Term]:
        bits = bits_left.op("smin", precision(x.type) // 2 - 2)
        shifted = rest * power_of_two(bits, x)
        digit = nearest(shifted * reciprocal)
        return shifted - digit * high - digit * low, bits_left - bits

    def go_on(params: Values) -> tuple[Value, Values]:
        return b("sgt", params[1], 0), params[:1]

    def next_digit(params: Values, _: Values) -> Values:
        return [term.value for term in step(Term(b, params[0]), Term(b, params[1]))]

    def remaining_digits() -> Sequence[Term]:
        return [Term(b, value) for value in b.loop([term.value for term in state], go_on, next_digit)]

    state = dividend, divides.select(x_exponent - y_exponent, 0)
    # Common quotients enter no loop: some drivers end a kernel after a fixed number of iterations in all.
    for _ in range(_STEPS_WITHOUT_LOOP):
        state = step(*state)
    (rest,) = (state[1] > 0).branch(remaining_digits, state[:1])
    size = scale((rest < 0).select(rest + divisor, abs(rest)), y_exponent)
    return divides.select(with_sign_of(size, x), valid.select(x, math.nan))
