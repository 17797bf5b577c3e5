"""Derives the polynomials and constants of the math expansions.

Usage: python scripts/fit_coefficients.py [OUTPUT]

Each polynomial interpolates its function at Chebyshev nodes, with the fewest terms that keep the relative error of the
whole op below a fraction of an ULP. The functions are summed from their power series in decimal arithmetic.
"""

import decimal
import itertools
import math
import struct
import sys
import textwrap
from decimal import Decimal
from pathlib import Path

OUTPUT = Path(__file__).parent.parent / "toolchain" / "spvforge" / "passes" / "math" / "coefficients.py"
PRECISIONS = {32: 24, 64: 53}
TWO_OVER_PI_WORDS = 37
ERFC_LIMITS = {32: 10.5, 64: 27.5}  # erfc is 0 from here on
ERF_LIMIT = 4  # erf is 1 in f32 from here on

decimal.getcontext().prec = 420  # 1 - erf(27.5) cancels 330 digits
ONE = Decimal(1)


def series(first, ratio, factor=lambda n: 1):
    """Sums `factor(n) * term(n)`, where `term(n + 1)` is `term(n) * ratio(n)`."""
    total, term = Decimal(0), Decimal(first)
    for n in itertools.count():
        following = total + term * factor(n)
        if following == total:
            return total
        total, term = following, term * ratio(n)


def atan(x):
    """Euler's series, which converges quickly up to 1."""
    return series(x / (1 + x * x), lambda n: x * x / (1 + x * x) * (2 * n + 2) / (2 * n + 3))


PI = 4 * atan(ONE)
ROOT_PI = PI.sqrt()


def sin_tail(z):
    return series(-ONE / 6, lambda n: -z / ((2 * n + 4) * (2 * n + 5)))


def cos_tail(z):
    return series(ONE / 24, lambda n: -z / ((2 * n + 5) * (2 * n + 6)))


def asin_tail(z):
    return series(ONE / 2, lambda n: z * (2 * n + 3) / (2 * n + 4), lambda n: ONE / (2 * n + 3))


def atanh_tail(z, first):
    return series(2, lambda n: z, lambda n: ONE / (2 * n + first))


def erf_tail(z):
    return series(2 / ROOT_PI, lambda n: -z / (n + 1), lambda n: ONE / (2 * n + 1)) - 1


def scaled_erfc(t):
    x = 2 * (1 + t) / (1 - t)
    return ((x * x).exp() - series(2 * x / ROOT_PI, lambda n: 2 * x * x / (2 * n + 3))) * (x + 2)


def exp2_tail(r):
    ln2 = Decimal(2).ln()
    return series(ln2, lambda n: r * ln2 / (n + 2))


def log_erfc(t):
    return (1 - (1 + t) * (1 + erf_tail((1 + t) ** 2))).ln() / Decimal(2).ln()


def for_short_formulas():
    """Like `polynomials`. Only f32 has these."""
    return [
        ("EXP2", "exp2(r) = 1 + r P(r)", exp2_tail, (-0.5, 0.5), abs, 25),
        ("LOG_ERFC", "log2(erfc(1 + t)) = P(t)", log_erfc, (0, ERF_LIMIT - 1), lambda t: Decimal(math.erfc(1 + t)), 26),
    ]


def polynomials(bits):
    """Name, meaning, function, interval, how much an error at a point weighs in the result, and the bits it needs."""
    p, top = PRECISIONS[bits], (ERFC_LIMITS[bits] - 2) / (ERFC_LIMITS[bits] + 2)
    quarter_turn = (0, 0.787**2)
    return [
        ("EXP", "expm1(r) = r + r^2 P(r)", lambda r: series(ONE / 2, lambda n: r / (n + 3)), (-0.35, 0.35), abs, p + 2),
        ("LOG", "2 atanh(s) = 2s + s^3 P(s^2)", lambda z: atanh_tail(z, 3), (0, 0.0295), lambda z: z / 2, p + 2),
        (
            "LONG_LOG",
            "2 atanh(s) = 2s + 2/3 s^3 + s^5 P(s^2), to more bits than the type has",
            lambda z: atanh_tail(z, 5),
            (0, 0.0295),
            lambda z: z * z / 2,
            p + 11,
        ),
        ("SIN", "sin(r) = r + r^3 P(r^2)", sin_tail, quarter_turn, abs, p + 2),
        ("COS", "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)", cos_tail, quarter_turn, lambda z: z * z, p + 2),
        ("ASIN", "asin(s) = s + s^3 P(s^2)", asin_tail, (0, 0.25), abs, p + 2),
        ("ATAN", "atan(t) = t + t^3 P(t^2)", lambda z: (atan(z.sqrt()) / z.sqrt() - 1) / z, (0, 1), abs, p + 2),
        ("ERF", "erf(x) = x + x P(x^2)", erf_tail, (0, 1), lambda z: 1, p + 2),
        ("ERFC", "erfc(x) = exp(-x^2) P((x - 2) / (x + 2)) / (x + 2)", scaled_erfc, (-0.6, top), lambda t: 2, p + 1),
        ("CBRT", "cbrt(m) is about P(m)", lambda m: (m.ln() / 3).exp(), (1, 2), lambda m: 1, 15),
    ]


def nodes(interval, count):
    low, high = interval
    return [Decimal((low + high + (high - low) * math.cos(math.pi * (i + 0.5) / count)) / 2) for i in range(count)]


def interpolate(function, points):
    """Coefficients from the constant term up, by Newton's divided differences."""
    differences = [function(point) for point in points]
    for order in range(1, len(points)):
        for i in reversed(range(order, len(points))):
            differences[i] = (differences[i] - differences[i - 1]) / (points[i] - points[i - order])
    coefficients = []
    for point, difference in zip(reversed(points), reversed(differences)):
        coefficients = [lower - point * same for lower, same in zip([difference, *coefficients], [*coefficients, 0])]
    return coefficients


def fit(function, interval, weight, bits):
    exact = {point: function(point) for point in nodes(interval, 100)}
    for count in itertools.count(2):
        coefficients = interpolate(function, nodes(interval, count))
        errors = (
            abs(sum(c * x**i for i, c in enumerate(coefficients)) - value) * weight(x) for x, value in exact.items()
        )
        if max(errors) < 2.0**-bits:
            return coefficients


def pieces(value, widths):
    """Floats that add up to `value`, each with so few bits that its product with a small integer is exact."""
    for width in widths:
        unit = Decimal(2) ** (math.frexp(value)[1] - width)
        piece = round(value / unit) * unit
        value -= piece
        yield piece


def constants(bits):
    p = PRECISIONS[bits]
    short = p - (11 if bits == 32 else 20)
    return [
        ("LN2", "log(2), in pieces", pieces(Decimal(2).ln(), [p - 12, p])),
        ("LOG10_2", "log10(2), in pieces", pieces(Decimal(2).log10(), [p - 12, p])),
        ("TWO_THIRDS", "2 / 3, in pieces", pieces(2 * ONE / 3, [p, p])),
        ("HALF_PI", "pi / 2, in pieces that may be multiplied by 11 or 20 bits", pieces(PI / 2, [short] * 3 + [p])),
    ]


def spell(value, bits):
    return repr(float(value)) if bits == 64 else f"{struct.unpack('f', struct.pack('f', float(value)))[0]:.9g}"


def wrapped(words, indent):
    return textwrap.fill(", ".join(words) + ",", 120, initial_indent=indent, subsequent_indent=indent)


def main():
    tables = {}
    for bits in PRECISIONS:
        problems = polynomials(bits) + (for_short_formulas() if bits == 32 else [])
        fitted = [(name, meaning, fit(*problem)) for name, meaning, *problem in problems]
        for name, meaning, values in fitted + constants(bits):
            row = wrapped([spell(value, bits) for value in values], " " * 8)
            tables.setdefault((name, meaning), []).append(f"    {bits}: (\n{row}\n    ),\n")
    fraction = int(2 / PI * 2 ** (32 * TWO_OVER_PI_WORDS))
    words = [f"0x{fraction >> 32 * i & 0xFFFFFFFF:08X}" for i in reversed(range(TWO_OVER_PI_WORDS))]
    text = '"""Constants by float width, and polynomials from the constant term up. Generated by '
    text += 'scripts/fit_coefficients.py."""\n\n# fmt: off\n\n'
    text += "Table = dict[int, tuple[float, ...]]\n"
    for (name, meaning), rows in tables.items():
        text += f"\n# {meaning}\n{name}: Table = {{\n{''.join(rows)}}}\n"
    text += f"\n# Where the interval of ERFC ends\nERFC_LIMIT = {ERFC_LIMITS}\n"
    text += f"\n# Where that of LOG_ERFC ends\nERF_LIMIT = {ERF_LIMIT}\n"
    text += f"\n# The fraction of 2 / pi\nTWO_OVER_PI = (\n{wrapped(words, ' ' * 4)}\n)\n"
    Path(sys.argv[1] if sys.argv[1:] else OUTPUT).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
