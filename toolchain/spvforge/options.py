"""What the compiler takes and gives. The build layer uses these without importing the compiler."""

import math
import re
from typing import NamedTuple

from spvforge.diagnostics import Diagnostic
from spvforge.target import Target


class Weight(NamedTuple):
    """A constant in the file of weights."""

    blob: int  # the number in the marker that stands for its data
    scalar: str  # as the source spells it
    bits: int  # of each scalar in the source
    width: int  # bytes of each in the file
    parts: int  # scalars in an element: two if it is complex
    offset: int
    shape: tuple[int, ...]

    @property
    def scalars(self) -> int:
        return math.prod(self.shape) * self.parts

    @property
    def size(self) -> int:
        return self.scalars * self.width


class Options(NamedTuple):
    """All that changes the bytes of an artifact, besides the source and the compiler's own code."""

    target: Target | None = None  # None: the source's own, else the default
    index_bits: int | None = None  # 32 or 64; None: the target's
    workgroup_size: tuple[int, int, int] | None = None  # for kernels that state none
    subgroup_size: int | None = None  # likewise; None: the target's, if it states one
    restrict: bool = False  # buffer arguments never overlap
    demote_f64: bool = False  # f64 is computed in f32
    fast_math: bool = False  # floats may be fused, reordered and approximated
    scalars: str = "buffers"  # or "push-constants"
    spec: tuple[
        tuple[int | str, str], ...
    ] = ()  # specialisation constants: (id or name, value as typed); the last wins
    debug_path: str | None = None  # the path that debug information names; None without -g
    symbol_prefix: str = ""
    symbol_stem: str = ""  # the source's stem, in a library
    cpu: str | None = None  # objects only: names with commas between; never "native", which is resolved first
    cpu_features: str = ""  # objects only: all that the first CPU has, if it was "native"
    triple: str | None = None  # objects only; None: this machine's
    programs: tuple[str, ...] = ()  # the functions that are programs; if empty, they are found
    devices: tuple[str, ...] = ("cpu", "gpu")  # that programs are compiled for; without "cpu", no kernel has CPU code
    omits_cpu_code: bool = False  # a shader that only a GPU can run gives an empty "ll" or "o", and no error
    target_number: int = 0  # in a library of several targets, each has its own host functions
    weights: tuple[Weight, ...] = ()  # what `weights.blobs` cut out of the source, in the order of the file


class Compilation(NamedTuple):
    """The result of one source. It failed, and has no artifacts, if any diagnostic is an error."""

    artifacts: dict[str, bytes]  # by kind: "spv", "ll", "json", "o"
    diagnostics: tuple[Diagnostic, ...]
    validator_environment: str = ""  # spirv-val's --target-env for the "spv" artifact, and any other flags


def c_identifier(text: str) -> str:
    """`text` with `_` for each character that C does not allow in a name."""
    return re.sub(r"[^A-Za-z0-9_]|^(?=[0-9])", "_", text)


def kernel_symbol(options: Options, entry: str) -> str:
    """What a kernel's C names start with. The stem is left out where it equals the entry."""
    stem = f"{options.symbol_stem}_" if options.symbol_stem not in ("", entry) else ""
    return c_identifier(options.symbol_prefix + stem + entry)


def host_symbol(program: str, device: str, target_number: int = 0) -> str:
    """The C name of the host function that runs a program on "cpu" or "gpu". `program` is its kernel_symbol."""
    return f"{program}_on_{device}{target_number or ''}"
