"""Runs a front compiler."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from spvforge.build.shaders.clang_prelude import prelude
from spvforge.build.shaders.includes import find_includes
from spvforge.build.shaders.languages import FrontCompiler
from spvforge.build.shaders.messages import read_messages
from spvforge.build.text import SPIRV_MAGICS
from spvforge.build.variants import without_comments
from spvforge.children import run_child
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import CompileError, Diagnostic, printable
from spvforge.options import Options
from spvforge.target import default_target

# By these, clang would read what no key holds.
_UNSET = ("CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
_CLANG = "--target=spirv64 -x cl -O2 -nostdlibinc -fno-caret-diagnostics -fno-color-diagnostics -fno-crash-diagnostics"
_OPENCL_C_FOR_TARGET = {"opencl1.2": "CL1.2", "opencl3.0": "CL3.0"}
_VULKAN_FOR_SPIRV = ("vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.2", "vulkan1.3")
_PRELUDE = "spvforge-prelude.h"
_MOST_LEVELS_UP = 64
_INCLUDE_EXTENSION = "GL_GOOGLE_include_directive"

Defines = Iterable[tuple[str, str]]


def translate(
    compiler: FrontCompiler, copies: Mapping[str, bytes], defines: Defines, options: Options, with_lines: bool
) -> tuple[bytes, list[Diagnostic]]:
    """The SPIR-V of the first of a snapshot's copies, and the warnings. Raises CompileError."""
    if compiler.family == "clang":
        flags = [*_clang_flags(options), "-c", "-I.", "-include", _PRELUDE]
    else:
        flags = _glsl_flags(compiler.family, options, copies)
    flags += [*_define_flags(defines), *(["-g"] if with_lines else []), "-o", "spir-v", next(iter(copies))]
    try:
        with tempfile.TemporaryDirectory(prefix="spvforge-") as top:
            folder = os.path.join(top, *["sub-folder"] * _levels_up(copies))
            os.makedirs(folder, exist_ok=True)
            for name, text in copies.items():
                Path(folder, name).write_bytes(text)
            if compiler.family == "clang":
                Path(folder, _PRELUDE).write_text(prelude(), encoding="ascii")
            done = _run(compiler, flags, folder)
            output = Path(folder, "spir-v")  # No copy's name has a hyphen.
            binary = output.read_bytes() if output.exists() else b""
    except OSError as error:
        raise CompileError([Diagnostic("error", f"cannot run {compiler.program}: {error}")]) from None
    printed = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode or not binary.startswith(SPIRV_MAGICS):
        source = without_comments([next(iter(copies.values()))])
        if compiler.family != "clang" and done.returncode > 0 and not re.search(rb"#\s*version\b", source):
            raise CompileError([Diagnostic("error", "it has no #version; start it with a line such as #version 450")])
        raise CompileError(_failure(compiler, done.returncode, printed))
    own = [] if compiler.family == "clang" else list(_true_in_conditions(copies, defines))
    return binary, own + read_messages(printed)


def inline_includes(path: str, text: bytes, compiler: FrontCompiler, recipe: Recipe) -> bytes:
    """OpenCL C with each include in place of its directive. Paths in it start at the source's folder.

    Raises CompileError, whose paths do too. The source is `<stdin>` in both.
    """
    folder = os.path.dirname(path)
    flags = [*_clang_flags(recipe.options), *_define_flags(recipe.defines), "-E", "-frewrite-includes"]
    flags += [f"-I{each}" for each in (*map(os.path.abspath, recipe.include_dirs), ".")]
    try:
        done = _run(compiler, [*flags, "-"], folder or ".", text)
    except OSError as error:
        raise CompileError([Diagnostic("error", f"cannot run {compiler.program}: {error}")]) from None
    if done.returncode:
        raise CompileError(_failure(compiler, done.returncode, done.stderr.decode(errors="replace")))
    return done.stdout


def _levels_up(copies: Mapping[str, bytes]) -> int:
    """How far an include that was not found climbs. It must not meet a stranger's file above the temporary folder."""
    levels = [each.name.count("..") for text in copies.values() for each in find_includes(text)]
    return min(max(levels, default=0), _MOST_LEVELS_UP)


def _clang_flags(options: Options) -> list[str]:
    """Parameters keep their names, and floats are not fused unless the user allows it."""
    standard = _OPENCL_C_FOR_TARGET.get(options.target.name if options.target else "", "CL2.0")
    fusing = [] if options.fast_math else ["-ffp-contract=off"]
    return [*_CLANG.split(), f"-cl-std={standard}", "-fno-discard-value-names", *fusing]


def _glsl_flags(family: str, options: Options, copies: Mapping[str, bytes]) -> list[str]:
    minor = (options.target if options.target and options.target.api == "vulkan" else default_target()).spirv_minor
    if family == "glslc":
        return ["-fshader-stage=compute", f"--target-env={_VULKAN_FOR_SPIRV[minor]}", f"--target-spv=spv1.{minor}"]
    flags = ["-V", "--quiet", "-S", "comp", "--target-env", _VULKAN_FOR_SPIRV[minor], "--target-env", f"spirv1.{minor}"]
    source = next(iter(copies.values()))
    if b"include" in source and not re.search(rf"(?m)^\s*#\s*extension\s+{_INCLUDE_EXTENSION}".encode(), source):
        flags.append(f"-P#extension {_INCLUDE_EXTENSION} : enable")  # as glslc does unasked
    return flags


def _define_flags(defines: Defines) -> list[str]:
    return [f"-D{name}={value}" for name, value in defines]


def _run(
    compiler: FrontCompiler, flags: list[str], folder: str, given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET}
    return run_child([compiler.program, *flags], given, folder, environment)


def _failure(compiler: FrontCompiler, status: int, printed: str) -> list[Diagnostic]:
    messages = read_messages(printed)
    if status > 0 and any(each.severity == "error" for each in messages):
        name = os.path.basename(compiler.program)
        return [each if each.line else each._replace(message=f"{name}: {each.message}") for each in messages]
    how = f"was killed by signal {-status}" if status < 0 else "failed" if status else "wrote no SPIR-V"
    return [Diagnostic("error", printable(f"{compiler.program} {how}\n{printed.strip()}".rstrip()))]


def _true_in_conditions(copies: Mapping[str, bytes], defines: Defines) -> Iterator[Diagnostic]:
    """GLSL's preprocessor silently takes `true` for 0, as it does any unknown name."""
    for macro in (name for name, value in defines if value == "true"):
        for name, text in copies.items():
            for number, line in enumerate(text.decode(errors="replace").split("\n"), 1):
                if re.match(rf"\s*#\s*(el)?if\b[^/]*\b{macro}\b", re.sub(r"defined[\s(]+\w+", "", line)):
                    yield Diagnostic("warning", f"{macro} is 'true', which #if takes for 0; use 1", number, file=name)
