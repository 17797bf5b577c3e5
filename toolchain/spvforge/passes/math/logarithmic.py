"""Logarithms and the inverse hyperbolic functions. Near 1, Vulkan's Log may have no correct bit."""

import math

from spvforge.ir.formulas.terms import Term
from spvforge.passes.math.coefficients import LN2, LOG, LOG10_2
from spvforge.passes.math.representation import LARGE_DIVISOR, at_most, decompose, polynomial, precision, with_sign_of


def around_one(x: Term) -> tuple[Term, Term]:
    """`x` as m * 2^e, with m as near to 1 as can be, and e a float."""
    m, e = decompose(x, math.sqrt(0.5))
    return m, e.convert("sitofp", x.type)


def _parts(x: Term) -> tuple[Term, Term, Term]:
    """log(x) as e * log(2) + f - small, with `f` exact. log(m) is 2 atanh(s), and 2s is f - s f."""
    m, e = around_one(x)
    f = m - 1
    s = f / (m + 1)
    z = s * s
    return e, f, s * (f - z * polynomial(LOG, z))


def _with_edges(x: Term, result: Term) -> Term:
    return (x > 0).select((x < math.inf).select(result, x), x.equals(0).select(-math.inf, x.constant(math.nan)))


def log(x: Term) -> Term:
    e, f, small = _parts(x)
    high, low = LN2[x.type.bits]
    return _with_edges(x, e.times_plus(high, f - e.times_plus(-low, small)))


def log2(x: Term) -> Term:
    e, f, small = _parts(x)
    return _with_edges(x, e + (f - small) * math.log2(math.e))


def log10(x: Term) -> Term:
    e, f, small = _parts(x)
    high, low = LOG10_2[x.type.bits]
    return _with_edges(x, e * high + (e * low + (f - small) * math.log10(math.e)))


def approximate_log10(x: Term) -> Term:
    return x.op("log2") * math.log10(2)


def log1p(x: Term) -> Term:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / at_most(rounded, LARGE_DIVISOR)
    e, f, small = _parts(rounded)
    high, low = LN2[x.type.bits]
    result = _with_edges(rounded, e * high + (f - (small - (lost + e * low))))
    return (abs(x) < 2.0 ** -precision(x.type)).select(x, result)


def _log1p_or_twice(x: Term, moderate: Term) -> Term:
    """log1p(moderate), or log(2x) where that is the same and `moderate` may have overflowed."""
    huge = x > 2.0 ** precision(x.type)
    result = log1p(huge.select(x, moderate))
    return huge.select(result + math.log(2), result)


def asinh(x: Term) -> Term:
    size, square = abs(x), x * x
    return with_sign_of(_log1p_or_twice(size, size + square / (1 + (1 + square).op("sqrt"))), x)


def acosh(x: Term) -> Term:
    excess = x - 1
    return (x < 1).select(math.nan, _log1p_or_twice(x, excess + (excess * excess + 2 * excess).op("sqrt")))


def atanh(x: Term) -> Term:
    size = abs(x)
    edge = size.equals(1).select(math.inf, x.constant(math.nan))
    return with_sign_of((size < 1).select(0.5 * log1p(2 * size / (1 - size)), edge), x)
