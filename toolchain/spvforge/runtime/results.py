"""The arrays that a program's results become."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from spvforge.back.c.kernel_table import Reflected, is_index
from spvforge.back.c.program_table import count_sizes
from spvforge.float_formats import FORMATS
from spvforge.runtime.arrays import dtype_names, inner_shape, small_scalar

Shape = tuple[int, ...]


class Results:
    def __init__(self, program: Reflected) -> None:
        described = program["results"]
        self.dtypes = [_dtype(each) for each in described]
        self.are_scalars = [each["kind"] == "scalar" for each in described]
        self.size_count = count_sizes(program)
        self._shapes = [(*each["shape"], *inner_shape(each, dtype)) for each, dtype in zip(described, self.dtypes)]

    def shapes(self, sizes: Iterable[int]) -> list[Shape]:
        """`sizes` has a number for each `?`."""
        if not self.size_count:
            return self._shapes
        remaining = iter(sizes)
        return [tuple([next(remaining) if size is None else size for size in shape]) for shape in self._shapes]

    def scalar_places(self) -> list[Any]:
        """An array for each result that is no tensor, and None for the others."""
        each = zip(self._shapes, self.dtypes, self.are_scalars)
        return [np.empty(shape, dtype) if is_scalar else None for shape, dtype, is_scalar in each]

    def returned(self, arrays: list[Any]) -> Any:
        """What the call gives."""
        values = [array[()] if is_scalar else array for array, is_scalar in zip(arrays, self.are_scalars)]
        return values[0] if len(values) == 1 else tuple(values) or None


def size_in_bytes(shape: Shape, dtype: np.dtype[Any]) -> int:
    return math.prod(shape) * dtype.itemsize


def _dtype(result: Reflected) -> Any:
    if is_index(result):
        return np.dtype(np.int64)
    if result["element"] == "bf16" or small_scalar(result) in FORMATS:
        name, bits = dtype_names(result)
        with suppress(ImportError, AttributeError):
            import ml_dtypes  # It is optional.

            return np.dtype(getattr(ml_dtypes, name))
        return np.dtype(bits)
    is_unsigned = re.search(r"(?:^|[x<])ui\d", result["type"])
    return np.dtype(dtype_names(result)[-1 if is_unsigned else 0])
