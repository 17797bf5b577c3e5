"""Compares a kernel's output with what was expected."""

import numpy as np


def _ordinal(array):
    """Floats as integers that count representable values from zero, in a type that cannot overflow."""
    bits = array.view(f"i{array.itemsize}").astype(object)
    return np.where(bits < 0, -(1 << 8 * array.itemsize - 1) - bits, bits)


def _matches(actual, expected, ulps, rtol, atol):
    unsigned = f"u{actual.itemsize}"
    same = actual.view(unsigned) == expected.view(unsigned)
    if actual.dtype.kind in "biu":
        return same
    got, wanted = actual.astype(np.float64), expected.astype(np.float64)
    same |= np.isnan(got) & np.isnan(wanted)
    finite = np.isfinite(got) & np.isfinite(wanted)
    if ulps:
        same |= finite & (abs(_ordinal(actual) - _ordinal(expected)) <= ulps)
    if rtol or atol:
        same |= finite & (abs(got - wanted) <= atol + rtol * abs(wanted))
    return same


def assert_same(actual, expected, what="output", *, ulps=0, rtol=0, atol=0, inputs=()):
    """Bit for bit, except that any NaN matches any NaN. `expected` may be masked where any value will do.

    The message shows those of `inputs` that have the output's shape.
    """
    shape = actual.shape
    with np.errstate(all="ignore"):
        ignored = np.broadcast_to(np.ma.getmaskarray(expected), shape).ravel()
        wanted = np.broadcast_to(np.ma.getdata(expected), shape).astype(actual.dtype).ravel()
        got = actual.ravel()
        if got.dtype.kind == "c":
            same = _matches(got.real, wanted.real, ulps, rtol, atol) & _matches(got.imag, wanted.imag, ulps, rtol, atol)
        else:
            same = _matches(got, wanted, ulps, rtol, atol)
    wrong = np.flatnonzero(~(same | ignored))
    if wrong.size:
        lines = [f"{what}: {wrong.size} of {got.size} values are wrong"]
        shown = got.view(np.uint8) if got.dtype.kind == "b" else got
        for i in wrong[:8]:
            place = [int(k) for k in np.unravel_index(i, shape)]
            given = ", ".join(str(np.ravel(array)[i]) for array in inputs if np.shape(array) == shape)
            lines.append(f"  {place}: {shown[i]!s}, expected {wanted[i]!s}" + (f" from {given}" if given else ""))
        raise AssertionError("\n".join(lines))
