"""Macros that stand in for the built-in functions of OpenCL C to which clang 23 gives another meaning in SPIR-V.

It saturates between two signed or two unsigned integers as if the source had the other sign, and writes `vloada_half3`
as `vload_half3`. Such a binary is valid, so no reader could tell.
"""

from itertools import product

_BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
_LENGTHS = ("", "2", "3", "4", "8", "16")
_ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


def prelude() -> str:
    lines = [_saturating(*each) for each in product(("", "u"), _BITS, _LENGTHS, _ROUNDINGS)]
    return "\n".join([*lines, "#define vloada_half3(i, p) vload_half3(0, (p) + 4 * (size_t)(i))\n"])


def _saturating(sign: str, target: str, length: str, rounding: str) -> str:
    """Clamps a source of the target's own sign, and leaves any other to clang."""
    name, bits = f"convert_{sign}{target}{length}_sat{rounding}", _BITS[target]
    sources = [f"{sign}{source}{length}" for source in _BITS]
    if not sign and not length:
        sources.append("signed char")
    has_own_sign = f"_Generic((x), {', '.join(f'{source}: 1' for source in sources)}, default: 0)"
    most = (1 << bits - 1) - 1
    bounds = f"0UL, {2 * most + 1}UL" if sign else f"-{most}L - 1, {most}L"
    clamped = f"convert_{sign}{target}{length}(clamp(convert_{sign}long{length}(x), {bounds}))"
    return f"#define {name}(x) __builtin_choose_expr({has_own_sign}, {clamped}, {name}(x))"
