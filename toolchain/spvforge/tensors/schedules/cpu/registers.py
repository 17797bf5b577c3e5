"""What the schedules know of a CPU."""

from typing import NamedTuple


class Registers(NamedTuple):
    """The vector registers. The default is for LLVM IR that names no target."""

    lanes: int = 8  # of 32 bits
    total: int = 16
