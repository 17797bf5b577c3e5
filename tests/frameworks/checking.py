"""Runs an export as a user would, and compares with the results that its framework gave.

Integers and booleans must be equal. A float may be off by a tolerance, times the largest magnitude in its result.
"""

from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-4


class Arrays(NamedTuple):
    inputs: list
    results: list
    tolerance: float

    def compare(self, results, what):
        """Raises AssertionError, or gives the largest error as a share of its result's largest magnitude."""
        results = list(map(np.asarray, results if isinstance(results, tuple | list) else [results]))
        got, wanted = ([(each.shape, each.itemsize) for each in group] for group in (results, self.results))
        assert got == wanted, f"{what}: the shapes and sizes of elements are {got}, not {wanted}"
        errors = [_error(*pair) for pair in zip(results, self.results)]
        wrong = {number: error for number, error in enumerate(errors) if not error <= self.tolerance}
        assert not wrong, f"{what}: " + ", ".join(f"result {n} is off by {error:.2g}" for n, error in wrong.items())
        return max(errors, default=0.0)


def _error(result, expected):
    if expected.dtype.kind in "biu":
        return 0.0 if np.array_equal(result.view(expected.dtype), expected) else np.inf
    wide = np.result_type(expected.dtype, np.float32)
    result, expected, finite = result.astype(wide), expected.astype(wide), np.isfinite(expected)
    if not np.array_equal(result[~finite], expected[~finite], equal_nan=True):
        return np.inf
    scale = abs(expected[finite]).max(initial=np.finfo(np.float32).tiny)
    return float(abs(result[finite] - expected[finite]).max(initial=0) / scale)


def read_arrays(source):
    """From the `.npz` beside it."""
    with np.load(Path(source).with_suffix(".npz")) as file:

        def numbered(prefix):
            return [file[name] for name in takewhile(file.__contains__, (f"{prefix}{i}" for i in count()))]

        return Arrays(numbered("in"), numbered("out"), float(file.get("tolerance", TOLERANCE)))
