"""The features of x86-64 CPUs that our code gains from, by LLVM's names, and where a CPU reports each."""

# The words that tell of them: CPUID's leaf and register, and the state that the system saves, from XGETBV.
WORDS = ("leaf1.ecx", "leaf7.ebx", "leaf7.ecx", "extended.ecx", "xcr0")

_BITS = {
    "leaf1.ecx": {
        **{"sse3": 0, "ssse3": 9, "fma": 12, "sse4.1": 19, "sse4.2": 20, "movbe": 22, "popcnt": 23},
        **{"avx": 28, "f16c": 29},
    },
    "leaf7.ebx": {
        **{"bmi": 3, "avx2": 5, "bmi2": 8},
        **{"avx512f": 16, "avx512dq": 17, "avx512ifma": 21, "avx512cd": 28, "avx512bw": 30, "avx512vl": 31},
    },
    "leaf7.ecx": {
        **{"avx512vbmi": 1, "avx512vbmi2": 6, "gfni": 8},
        **{"avx512vnni": 11, "avx512bitalg": 12, "avx512vpopcntdq": 14},
    },
    "extended.ecx": {"lzcnt": 5},
}
_SAVED_STATE = {"avx": 0b110, "avx512f": 0b11100110}
FEATURES = frozenset(feature for bits in _BITS.values() for feature in bits)

BASELINE = "x86-64"
_V2 = frozenset("sse3 ssse3 sse4.1 sse4.2 popcnt".split())
_V3 = _V2.union("avx avx2 bmi bmi2 f16c fma lzcnt movbe".split())
_V4 = _V3.union("avx512f avx512bw avx512cd avx512dq avx512vl".split())
LEVELS = {BASELINE: frozenset[str](), "x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}  # of the psABI


def masks(features: frozenset[str]) -> dict[str, int]:
    """The bits of each word that must be set."""
    found = {word: sum(1 << bit for name, bit in bits.items() if name in features) for word, bits in _BITS.items()}
    return found | {"xcr0": max((state for name, state in _SAVED_STATE.items() if name in features), default=0)}


def spell(features: frozenset[str]) -> str:
    return ",".join(f"+{name}" for name in sorted(features))
