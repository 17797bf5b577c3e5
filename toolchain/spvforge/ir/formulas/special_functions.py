"""Gamma, zeta, Bessel and inverse error functions, for `f32` and `f64`. DLMF is NIST's library of functions."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from spvforge.ir.formulas.terms import Term
from spvforge.ir.types import F64

# Giles, "Approximating the erfinv function" (2011): single precision, from the constant term up.
_GILES_CENTRE = (
    *(1.50140941, 0.246640727, -0.00417768164, -0.00125372503, 0.00021858087),
    *(-4.39150654e-06, -3.5233877e-06, 3.43273939e-07, 2.81022636e-08),
)
_GILES_TAIL = (
    *(2.83297682, 1.00167406, 0.00943887047, -0.0076224613, 0.00573950773),
    *(-0.00367342844, 0.00134934322, 0.000100950558, -0.000200214257),
)


@cache
def _bernoulli(n: int) -> Fraction:
    if n == 0:
        return Fraction(1)
    return -sum((math.comb(n + 1, k) * _bernoulli(k) for k in range(n)), Fraction(0)) / (n + 1)


def _polynomial(x: Term, coefficients: Sequence[float | Fraction]) -> Term:
    """The polynomial at `x`, by Horner's rule. The coefficients go from the constant term up."""
    total = x.constant(float(coefficients[-1]))
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + float(coefficient)
    return total


def _is_whole(x: Term) -> Term:
    return x.equals(x.op("floor"))


def _asymptotic(x: Term) -> tuple[int, range]:
    """From where on Stirling's series is exact for the type of `x`, and the even indices of its terms."""
    return (8, range(2, 22, 2)) if x.type is F64 else (4, range(2, 12, 2))


def log_gamma(x: Term) -> Term:
    """log |gamma(x)|, by Stirling's series (DLMF 5.11.1), and by reflection (5.5.3) below 0."""
    (start, evens), size = _asymptotic(x), abs(x)
    is_small, rising = size < start, size
    for k in range(1, start):
        rising = rising * (size + k)
    z = is_small.select(size + start, size)
    series = _polynomial(1 / (z * z), [_bernoulli(n) / (n * (n - 1)) for n in evens]) / z
    stirling = (z - 0.5) * (z.op("log") - 1) + (series + (math.log(2 * math.pi) - 1) / 2)
    direct = _near_zeros(size, stirling - is_small.select(rising, 1).op("log"))
    sine = abs((math.pi * (size - size.op("roundeven"))).op("sin"))
    reflected = math.log(math.pi) - sine.op("log") - size.op("log") - direct
    is_pole = (x < 0) & _is_whole(x) | size.equals(math.inf)
    return is_pole.select(math.inf, (x < 0).select(reflected, direct))


@cache
def _zeta_less_one(s: int) -> float:
    """By Euler and Maclaurin's sum, from the 20th term on."""
    tail = sum(
        _bernoulli(n) / math.factorial(n) * math.perm(s + n - 2, n - 1) / 20 ** (s + n - 1) for n in range(2, 16, 2)
    )
    return float(sum(Fraction(1, k**s) for k in range(2, 20)) + Fraction(2 * 20 + s - 1, 2 * (s - 1) * 20**s) + tail)


def _near_zeros(x: Term, elsewhere: Term) -> Term:
    """log gamma(x) below 4.5 by the series around 2 (DLMF 5.7.3), where Stirling's would lose its digits."""
    whole = x.op("roundeven")
    rest = x - whole
    coefficients = [(-1) ** k * _zeta_less_one(k) / k for k in range(2, 28 if x.type is F64 else 13)]
    at_two = rest * _polynomial(rest, [1 - 0.5772156649015329, *coefficients])
    below = (whole < 1).select(x * (1 + x), x)
    above = (whole < 3).select(1, (whole < 4).select(x - 1, (x - 1) * (x - 2)))
    logarithm = (whole < 2).select(below, above).op("log")
    return (x < 4.5).select(at_two + (whole < 2).select(-logarithm, logarithm), elsewhere)


def digamma(x: Term) -> Term:
    """By its recurrence and asymptotic series (DLMF 5.11.2), and by reflection (5.5.4) below 0. A pole gives NaN."""
    (start, evens), is_negative = _asymptotic(x), x < 0
    z = is_negative.select(1 - x, x)
    is_small, steps = z < start, 1 / (z + (start - 1))
    for k in reversed(range(start - 1)):
        steps = steps + 1 / (z + k)
    z = is_small.select(z + start, z)
    series = _polynomial(1 / (z * z), [0, *(_bernoulli(n) / n for n in evens)])
    direct = z.op("log") - (0.5 / z + series) - is_small.select(steps, 0)
    reflected = direct - math.pi / (math.pi * (x - x.op("roundeven"))).op("tan")
    return (~(x > 0) & _is_whole(x)).select(math.nan, is_negative.select(reflected, direct))


def zeta(s: Term, q: Term) -> Term:
    """Hurwitz's zeta function, by Euler and Maclaurin's sum (DLMF 25.11.43) after the first terms.

    Below 0 it is accurate only for a `q` above about -5.
    """
    count, total = 12, q.op("pow", -s)
    for k in range(1, count):
        total = total + (q + k).op("pow", -s)
    z = q + count
    series = z.constant(0)
    for n in range(24 if s.type is F64 else 12, 0, -2):
        series = series * ((s + (n - 1)) * (s + n) / (z * z)) + float(_bernoulli(n) / math.factorial(n))
    last = z.op("pow", -s)
    total = total + last.equals(0).select(0, last * (z / (s - 1) + 0.5 + s / z * series))
    at_pole = (_is_whole(s * 0.5)).select(math.inf, s.constant(math.nan))
    not_positive = _is_whole(q).select(at_pole, _is_whole(s).select(total, math.nan))
    return s.equals(1).select(math.inf, (s < 1).select(math.nan, (q > 0).select(total, not_positive)))


def polygamma(n: Term, x: Term) -> Term:
    size = log_gamma(n + 1).op("exp").op("roundeven") * zeta(n + 1, x)
    derivative = n.equals(0).select(digamma(x), _is_whole(n * 0.5).select(-size, size))
    return (_is_whole(n) & ~(n < 0)).select(derivative, math.nan)


def bessel_i1e(x: Term) -> Term:
    """exp(-|x|) I1(x), by the power series (DLMF 10.25.2) and, for a large x, the asymptotic one (10.40.1)."""
    (limit, near_terms, far_terms), size = (20, 38, 24) if x.type is F64 else (9, 17, 10), abs(x)
    near, square = size.constant(1), size * size
    for k in range(near_terms, 0, -1):
        near = near * (square * (0.25 / (k * (k + 1)))) + 1
    coefficients = [1.0]
    for k in range(1, far_terms):
        coefficients.append(coefficients[-1] * ((2 * k - 1) ** 2 - 4) / (8 * k))
    far = _polynomial(1 / size, [each / math.sqrt(2 * math.pi) for each in coefficients]) / size.op("sqrt")
    return (size < limit).select(0.5 * size * near * (-size).op("exp"), far).copy_sign(x)


def inverse_erf(x: Term) -> Term:
    """The inverse error function, by Giles's polynomials. In `f64`, Halley's method then refines it."""
    size = abs(x)
    w = -(-x * x).op("log1p") if x.type is not F64 else -((1 - size) * (1 + size)).op("log")
    y = (w < 5).select(_polynomial(w - 2.5, _GILES_CENTRE), _polynomial(w.op("sqrt") - 3, _GILES_TAIL)) * size
    if x.type is F64:
        y = (w < 16).select(y, (w + math.log(2) - 0.5 * (math.pi * (w - 0.5)).op("log")).op("sqrt"))
        for _ in range(3):
            excess = (size < 0.5).select(y.op("erf") - size, (1 - size) - y.op("erfc"))
            step = excess * (y * y).op("exp") * (math.sqrt(math.pi) / 2)
            y = y - step / (1 + y * step)
    return size.equals(1).select(math.inf, y).copy_sign(x)
