"""Builds a library for AArch64 Linux and for Windows, runs it under qemu and wine, and checks its values.

SCons builds it static, given only the C compiler. CMake builds it shared, and it must export just what its header
declares. A warning of the C compiler is a failure.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cross.cases import EXPORTS, cases
from harness.headers import declared_names

FLAGS = "-O2 -std=c99 -Wall -Wextra -Wshadow -pedantic -Werror"
USUAL_EXPORTS = ["gru", "dynamic_convolutions", "jax_random_generators"]


class Platform(NamedTuple):
    tools: str  # what the names of its compiler and binutils start with
    system: str
    emulator: str
    program: str
    library: str
    list_exports: tuple[str, ...]
    export: str  # matches a name in that list


PLATFORMS = {
    "aarch64": Platform(
        "aarch64-conda-linux-gnu-",
        "Linux",
        "qemu-execve-aarch64",
        "driver",
        "libcases.so",
        ("nm", "-D", "--defined-only"),
        r"^\w+ \w (?!_init$|_fini$)(\S+)$",  # Older C libraries add those two.
    ),
    "windows": Platform(
        "x86_64-w64-mingw32-",
        "Windows",
        "wine",
        "driver.exe",
        "libcases.dll",
        ("objdump", "-p"),
        r"^\t\[ *\d+\] (?:\+base\[ *\d+\] +[0-9a-f]+ )?(\S+)$",
    ),
}


def run(folder, *words):
    """Gives standard output. With pipes, it would wait for wine's server to end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        status = subprocess.call(list(map(str, words)), cwd=folder, stdout=output, stderr=errors, timeout=900)
        output.seek(0)
        errors.seek(0)
        assert not status, f"{words[0]} ended with {status}:\n{output.read()[-3000:]}{errors.read()[-3000:]}"
        return output.read()


def build_static(platform, folder):
    run(folder, "scons", "-Q", f"-j{os.cpu_count()}", f"tools={platform.tools}", f"flags={FLAGS}")
    return folder


def build_shared(platform, folder):
    variables = {
        "spvforge_DIR": run(folder, "spvforge", "cmake").strip(),
        "CMAKE_SYSTEM_NAME": platform.system,
        "CMAKE_C_COMPILER": f"{platform.tools}gcc",
        "CMAKE_C_FLAGS": FLAGS,
    }
    run(folder, "cmake", "-G", "Ninja", "-B", "shared", *(f"-D{name}={value}" for name, value in variables.items()))
    run(folder, "cmake", "--build", "shared")
    check_exports(platform, folder / "shared")
    return folder / "shared"


def check_exports(platform, folder):
    tool, *flags = platform.list_exports
    exported = set(re.findall(platform.export, run(folder, platform.tools + tool, *flags, platform.library), re.M))
    declared = declared_names((folder / "cases.h").read_text())
    assert exported == declared, f"only one of the library and its header has {sorted(exported ^ declared)}"


def run_case(platform, case, folder, reflection):
    entries = reflection.get("programs") or reflection["kernels"]
    (entry,) = (each for each in entries if each["name"] in ("main", case.name))
    for number, array in enumerate(case.arrays):
        array.tofile(folder / f"{number}.bin")
    constants = [case.arrays[each["argument"]].shape[each["dimension"]] for each in entry["constants"]]
    sizes = run(folder, platform.emulator, folder / platform.program, entry["symbol"], *case.grid, *constants)
    after = [np.fromfile(folder / f"{n}.bin", each.dtype).reshape(each.shape) for n, each in enumerate(case.arrays)]
    case.check(after, [int(size) for size in sizes.split()])


def check_platform(name, folder, chosen):
    """Gives the number of failures."""
    platform, failures = PLATFORMS[name], 0
    shutil.copytree(Path(__file__).parent, folder, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    for case in chosen:
        (folder / f"{case.name}.mlir").write_text(case.source, encoding="utf-8")
    for words in ([f"{platform.tools}gcc", "--version"], [platform.emulator, "--version"]):
        print(run(folder, *words).splitlines()[0], flush=True)
    for kind, build in (("static", build_static), ("shared", build_shared)):
        built = build(platform, folder)
        for case in chosen:
            reflection = json.loads((built / f"cases.spvforge/{case.name}.json").read_bytes())
            verdict = "right"
            try:
                run_case(platform, case, built, reflection)
            except AssertionError as error:
                verdict, failures = f"WRONG: {error}", failures + 1
            print(f"{name:8} {kind:7} {case.name:24} {verdict}", flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(prog="./dev cross", description=__doc__)
    parser.add_argument("platforms", nargs="*", metavar="PLATFORM", help="aarch64 or windows; by default both")
    parser.add_argument("--all-exports", action="store_true", help="run each of tests/frameworks/exports")
    arguments = parser.parse_args()
    names = arguments.platforms or [*PLATFORMS]
    if not set(names) <= set(PLATFORMS):
        parser.error(f"the platforms are {' and '.join(PLATFORMS)}")
    chosen = cases(sorted(path.stem for path in EXPORTS.glob("*.mlir")) if arguments.all_exports else USUAL_EXPORTS)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            failures = sum(check_platform(name, Path(scratch, f"for {name}"), chosen) for name in names)
        except AssertionError as error:
            sys.exit(f"dev: {error}")
    total = 2 * len(names) * len(chosen)
    print(f"{total - failures} of {total} runs are right")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
