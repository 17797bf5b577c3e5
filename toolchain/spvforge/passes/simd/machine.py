"""What the passes need to know of a CPU."""

from typing import NamedTuple

MOST_LANES = 32  # in a gang
# An object has this many unused bytes on either side of each variable and each array of workgroup memory. So a vector
# of which any element lies inside may be loaded whole.
MARGIN = MOST_LANES * 8


class Vectors(NamedTuple):
    """What a CPU's vector instructions can do."""

    lanes: int = 0  # of 32 bits, in a register; 0 where kernels stay scalar
    masked_bits: int = 0  # the narrowest element that has a masked load and store; 0 if none has
    rounding: bool = False
    fma: bool = False
    registers: int = 16
    halves: bool = False  # conversions between f16 and f32
