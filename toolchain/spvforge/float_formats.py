"""The float formats of 8, 6 and 4 bits, and conversions between their bits and Python's floats."""

import math
from bisect import bisect_left
from enum import Enum
from functools import cache
from typing import NamedTuple


class Specials(Enum):
    """Which bits are no finite number. A *size* is the bits without the sign."""

    IEEE = "the highest exponent has infinity and NaNs"
    LAST_IS_NAN = "the highest size is NaN"
    SIGN_IS_NAN = "the bits of -0 are NaN"
    NONE = "all are numbers"


class Format(NamedTuple):
    bits: int
    fraction_bits: int
    bias: int
    specials: Specials

    @property
    def is_scale(self) -> bool:
        """Whether it holds only powers of two. Then it has no sign, no zero and no subnormals."""
        return not self.fraction_bits

    @property
    def sign(self) -> int:
        return 0 if self.is_scale else 1 << self.bits - 1

    @property
    def largest(self) -> int:
        """The highest finite size."""
        not_finite = {Specials.IEEE: 1 << self.fraction_bits, Specials.LAST_IS_NAN: 1}.get(self.specials, 0)
        return (self.sign or 1 << self.bits) - 1 - not_finite

    @property
    def overflow(self) -> int:
        """What a number that is too large becomes: infinity, else NaN, else the largest."""
        return self.largest + (self.specials is not Specials.NONE)

    @property
    def nan(self) -> int:
        """What a NaN becomes, but for its sign. Where there is none, that is -0, as in ml_dtypes."""
        if self.specials is Specials.IEEE:
            return self.overflow | 1 << self.fraction_bits - 1
        return self.sign if self.specials is Specials.NONE else self.overflow

    @property
    def least_normal(self) -> int:
        return 0 if self.is_scale else 1 << self.fraction_bits

    def has(self, special: float) -> bool:
        """Whether it can hold an infinity, or a NaN."""
        return self.specials is Specials.IEEE if math.isinf(special) else self.specials is not Specials.NONE

    def value(self, bits: int) -> float:
        size = bits & ~self.sign
        if self.specials is Specials.SIGN_IS_NAN and bits == self.sign:
            return math.nan
        if size <= self.largest:
            number = _sizes(self)[size]
        else:
            number = math.inf if self.specials is Specials.IEEE and size == self.overflow else math.nan
        return -number if bits & self.sign else number

    def nearest(self, number: float) -> int:
        """The bits of `number`, rounded once, ties to even. A scale rounds ties up, and makes NaN of a negative."""
        if math.isnan(number) or (self.is_scale and number < 0):
            return self.nan
        sizes, wanted = _sizes(self), abs(number)
        size = min(bisect_left(sizes, wanted), len(sizes) - 1)
        middle = (sizes[size - 1] + sizes[size]) / 2
        if size and (wanted < middle or (wanted == middle and size % 2 and not self.is_scale)):
            size -= 1
        is_negative = math.copysign(1, number) < 0 and (size or self.specials is not Specials.SIGN_IS_NAN)
        return min(size, self.overflow) | (self.sign if is_negative else 0)


@cache
def _sizes(format: Format) -> list[float]:
    """The number of each finite size, and the one that would come next."""
    sizes, fraction = range(format.largest + 2), format.fraction_bits
    if format.is_scale:
        return [2.0 ** (size - format.bias) for size in sizes]
    fields = [max(size >> fraction, 1) for size in sizes]
    return [
        math.ldexp(size - (field - 1 << fraction), field - format.bias - fraction) for size, field in enumerate(fields)
    ]


FORMATS = {
    "f8E5M2": Format(8, 2, 15, Specials.IEEE),
    "f8E4M3": Format(8, 3, 7, Specials.IEEE),
    "f8E3M4": Format(8, 4, 3, Specials.IEEE),
    "f8E4M3FN": Format(8, 3, 7, Specials.LAST_IS_NAN),
    "f8E5M2FNUZ": Format(8, 2, 16, Specials.SIGN_IS_NAN),
    "f8E4M3FNUZ": Format(8, 3, 8, Specials.SIGN_IS_NAN),
    "f8E4M3B11FNUZ": Format(8, 3, 11, Specials.SIGN_IS_NAN),
    "f8E8M0FNU": Format(8, 0, 127, Specials.LAST_IS_NAN),
    "f6E2M3FN": Format(6, 3, 1, Specials.NONE),
    "f6E3M2FN": Format(6, 2, 3, Specials.NONE),
    "f4E2M1FN": Format(4, 1, 1, Specials.NONE),
}
