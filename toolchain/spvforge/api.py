"""`spvforge.compile`, `load` and `to_device`: one source, in the calling process."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

from spvforge.build.in_memory import compile_text
from spvforge.config.recipe import make_recipe, read_choice
from spvforge.diagnostics import Diagnostic
from spvforge.runtime.devices import require_host_extra

if TYPE_CHECKING:
    from spvforge.runtime.loading import Module
    from spvforge.runtime.vulkan_device import DeviceArray

_KINDS = ("spv", "ll", "json", "weights")


@dataclass(frozen=True, kw_only=True)
class Artifacts:
    """What `compile` made. A field that `emit` left out is empty."""

    spv: bytes
    ll: str
    reflection: dict[str, Any]
    warnings: tuple[Diagnostic, ...]
    weights: bytes = field(default=b"", repr=False)  # whatever `emit` lists; empty if there are none


def compile(
    text: str | bytes,
    target: str | None = None,
    *,
    emit: Sequence[str] = ("spv", "ll", "json"),
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[str | PathLike[str]] = (),
    index_bits: int | None = None,
    workgroup_size: Sequence[int] | None = None,
    subgroup_size: int | None = None,
    restrict: bool = False,
    demote_f64: bool = False,
    fast_math: bool = False,
    scalars: str = "buffers",
    spec: Mapping[int, object] | Mapping[str, object] | Mapping[int | str, object] | None = None,
    programs: Sequence[str] | None = None,
    symbol_prefix: str = "",
    debug: bool = False,
    werror: bool = False,
    path: str = "<source>",
) -> Artifacts:
    """Compiles MLIR text or a SPIR-V binary. `path` names it in messages and debug information.

    With a `path` that ends in .comp or .cl, the text is GLSL or OpenCL C, and its includes are sought from there.

    Raises CompileError for a wrong source, and ValueError for a wrong option.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected the source's content as str or bytes, not {type(text).__name__}")
    recipe = make_recipe(
        {
            "target": target,
            "emit": emit,
            "defines": defines,
            "include_dirs": include_dirs,
            "werror": werror,
            "index_bits": index_bits,
            "workgroup_size": workgroup_size,
            "subgroup_size": subgroup_size,
            "restrict": restrict,
            "demote_f64": demote_f64,
            "fast_math": fast_math,
            "scalars": scalars,
            "spec": spec,
            "programs": programs,
            "symbol_prefix": symbol_prefix,
        },
        "python",
    )
    for kind in recipe.emit:
        read_choice(kind, _KINDS)
    artifacts, warnings = compile_text(text, recipe._replace(debug=debug), path)
    spv, ll, reflection, weights = (artifacts.get(kind, b"") for kind in _KINDS)
    return Artifacts(
        spv=spv, ll=ll.decode(), reflection=json.loads(reflection or b"{}"), warnings=warnings, weights=weights
    )


def load(path: str | PathLike[str], device: str = "cpu", **options: Any) -> "Module":
    """Builds a file through the caches, and gives its kernels and programs as functions of arrays.

    They run on "cpu" or "vulkan". `options` are `target` and the others of `compile` that change the code, and the
    number of the CPU's `threads`.
    """
    require_host_extra()
    from spvforge.runtime.loading import load_file  # NumPy is optional.

    return load_file(path, device, options)


def to_device(array: Any) -> "DeviceArray":
    """Copies an array to the Vulkan device. A program that is given one leaves its results there too."""
    require_host_extra()
    from spvforge.runtime.vulkan_device import upload  # NumPy is optional.

    return upload(array)
