"""Finds where the results of two devices differ."""

import numpy as np

from spvforge.runtime.arrays import Array

_SHOWN = 5


def differences(name: str, element: str | None, cpu: Array, vulkan: Array, rtol: float, atol: float) -> list[str]:
    """Lines for people to read; none if the arrays agree. Any NaN matches any NaN."""
    if element == "bf16":
        cpu, vulkan = ((each.view(np.uint16).astype(np.uint32) << 16).view(np.float32) for each in (cpu, vulkan))
    cpu, vulkan = np.atleast_1d(cpu, vulkan)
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
