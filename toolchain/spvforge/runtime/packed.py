"""Arrays for memrefs of `i4`, `i2` and `f4E2M1FN`, whose elements share bytes.

A caller passes either those bytes, or an array of ml_dtypes. That has a byte for each element, so it is copied.
"""

import math
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


def shape_of_elements(wanted: list[int | None], shape: tuple[int, ...], in_byte: int) -> tuple[int, ...]:
    """What bytes of `shape` hold. They are its rows, unless those are no whole bytes: then they are all in one row."""
    if wanted and (wanted[-1] or 0) % in_byte == 0:
        return (*shape[:-1], shape[-1] * in_byte) if shape else ()
    if None in wanted:
        raise ValueError("its rows are no whole bytes, so pass an array of ml_dtypes")
    sizes = tuple(size or 0 for size in wanted)
    if shape != (flat := (-(-math.prod(sizes) // in_byte),)):
        raise ValueError(f"expected packed bytes in the shape {flat}, not {shape}")
    return sizes


class PackedCopy:
    """The buffer for an array that starts `offset` scalars into it, and ends before the scalar `end`."""

    def __init__(self, array: Array, offset: int, end: int, bits: int) -> None:
        self.original = array
        self._shifts = np.arange(0, 8, bits, dtype=np.uint8)
        self._mask = (1 << bits) - 1
        self._spread = np.zeros((-(-end * bits // 8), len(self._shifts)), np.uint8)
        self._elements = np.ndarray(array.shape, np.uint8, self._spread, offset, array.strides if array.size else None)
        self._elements[...] = array.view(np.uint8) & self._mask
        self.bytes: Array = np.bitwise_or.reduce(self._spread << self._shifts, axis=1)

    def write_back(self) -> None:
        self._spread[...] = self.bytes[:, None] >> self._shifts & self._mask
        self.original.view(np.uint8)[...] = self._elements
