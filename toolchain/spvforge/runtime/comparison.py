"""Finds where the results of two devices differ."""

import re

import numpy as np

from spvforge.float_formats import FORMATS
from spvforge.runtime.arrays import PACKED_BITS, Array, decoded

_SHOWN = 5
_NUMBER = re.compile(rb"-?(?:[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?|\binf\b|\bnan\b)")


def differences(name: str, element: str | None, cpu: Array, vulkan: Array, rtol: float, atol: float) -> list[str]:
    """Lines for people to read; none if the arrays agree. Any NaN matches any NaN."""
    is_encoded = cpu.dtype.kind == "V" if element in PACKED_BITS else element == "bf16" or element in FORMATS
    if element and is_encoded:
        cpu, vulkan = decoded(cpu, element), decoded(vulkan, element)
    cpu, vulkan = np.atleast_1d(cpu, vulkan)
    if cpu.shape != vulkan.shape:
        return [f"{name}: the shape is {cpu.shape} on the cpu, and {vulkan.shape} on vulkan"]
    summary = ""
    if cpu.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            wide = [each.astype(np.result_type(each, np.float64)) for each in (vulkan, cpu)]
            differ = ~np.isclose(wide[0], wide[1], rtol, atol, equal_nan=True)
            summary = f", by at most {np.abs(wide[0] - wide[1])[differ].max(initial=0):.3g}"
    else:
        differ = cpu != vulkan
    if not (count := np.count_nonzero(differ)):
        return []
    lines = [f"{name}: {count} of {cpu.size} elements differ{summary}"]
    for flat in np.flatnonzero(differ)[:_SHOWN]:
        at = np.unravel_index(flat, cpu.shape)
        lines.append(f"  {name}[{', '.join(map(str, at))}]: cpu {cpu[at]!s}, vulkan {vulkan[at]!s}")
    return lines


def printed_differences(cpu: bytes, vulkan: bytes, rtol: float, atol: float) -> list[str]:
    """Likewise for what a program printed, as a row of numbers."""
    if _NUMBER.sub(b"0", cpu).split() != _NUMBER.sub(b"0", vulkan).split():
        return ["printed: the texts differ in more than their numbers"]
    numbers = [_NUMBER.findall(text) for text in (cpu, vulkan)]
    is_integral = all(number.lstrip(b"-").isdigit() for each in numbers for number in each) and not (rtol or atol)
    first, second = (
        np.array([*map(int, each)], object) if is_integral else np.array([*map(float, each)]) for each in numbers
    )
    return differences("printed", None, first, second, rtol, atol)
