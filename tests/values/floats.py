"""The float types, their special values, and exact rounding to them."""

import math
from fractions import Fraction

import numpy as np
from ml_dtypes import finfo

from harness import DTYPES

TYPES = ["f16", "bf16", "f32", "f64"]
SPECIAL = [np.nan, -np.inf, -2.5, -0.0, 0.0, 1.0, 2.5, np.inf]


def rounded(exact, type):
    """Exact numbers rounded once, to nearest and ties to even. NumPy would go through a wider float."""
    limits = finfo(DTYPES[type])

    def nearest(value):
        exponent = max(int(np.frexp(float(value))[1]) - 1, limits.minexp)
        unit = Fraction(2) ** (exponent - limits.nmant)
        return float(round(Fraction(value) / unit) * unit)

    return np.array([nearest(value) for value in exact]).astype(DTYPES[type])


MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def rounded_in_mode(exact, type, mode):
    """A Fraction that is not zero, as IEEE 754 rounds it. The result is a Python float."""
    limits, size = finfo(DTYPES[type]), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent - (size < Fraction(2) ** exponent), limits.minexp) - limits.nmant)
    is_nearest, outwards = "nearest" in mode, mode == ("upward" if exact > 0 else "downward")
    if is_nearest:
        units = round(size / unit) if mode == "to_nearest_even" else math.floor(size / unit + Fraction(1, 2))
    else:
        units = math.ceil(size / unit) if outwards else math.floor(size / unit)
    if units * unit > float(limits.max):
        result = math.inf if is_nearest or outwards else float(limits.max)
    else:
        result = float(units * unit)
    return result if exact > 0 else -result


def normal_only(expected):
    """Vulkan may flush results that are subnormal in the type that it computes in."""
    return np.ma.array(expected, mask=(expected != 0) & (abs(expected) < finfo(expected.dtype).smallest_normal))
