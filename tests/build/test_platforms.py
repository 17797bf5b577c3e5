"""Objects are for the C compiler's platform. `./dev cross` links and runs them."""

import os
import re

import pytest
from workspace import ROOT, counts, kernel

from spvforge.build.c_compiler import follow_compiler
from spvforge.config.recipe import Recipe

COFF_X86_64 = b"\x64\x86"
ELF_AARCH64 = b"\xb7\x00"  # at 18


@pytest.mark.parametrize(
    ("compiler", "flags", "triple"),
    [
        ("cc", "-O2 -m32 -m64", None),
        ("cc", "-m32", "i686-"),
        ("env clang", "-Wall -target aarch64-linux-android24", "aarch64-unknown-linux-android24"),
        ("clang", "--target=x86_64-linux-android", "x86_64-unknown-linux-android"),
        ("clang", "--target=x86_64-linux-musl", None),
        ("no-such-compiler", "", None),
        ("echo Usage: cl", "", None),
    ],
)
def test_the_triple_of_a_compiler(compiler, flags, triple):
    found = follow_compiler(Recipe(emit=("o",)), compiler.split(), flags.split(), os.environ["PATH"]).options.triple
    assert found.startswith(triple) if triple else found is None


def test_scons_follows_cc_unless_a_triple_is_given(work):
    work.write("a.mlir", kernel())
    work.script("my tools/mingw", "echo x86_64-w64-mingw32")
    work.spvforge("compile", "a.mlir", "--emit", "o", "-o", "out")
    work.sconstruct(
        'env["SPVFORGE_EMIT"] = ["o"]\n'
        'env.Kernels("here.o", "a.mlir")\n'
        "cross = env.Clone(CC='\"./my tools/mingw\"')\n"
        'cross.Kernels("windows.o", "a.mlir")\n'
        'cross.Kernels("arm.o", "a.mlir", SPVFORGE_TRIPLE="aarch64-linux-gnu")'
    )
    assert counts(work.scons()) == (2, 1, 0)
    assert (work / "windows.o").read_bytes().startswith(COFF_X86_64)
    assert (work / "arm.o").read_bytes()[18:20] == ELF_AARCH64
    work.script("my tools/mingw", "echo aarch64-linux-gnu")
    assert counts(work.scons()) == (0, 1, 0)
    assert (work / "windows.o").read_bytes()[18:20] == ELF_AARCH64


def test_a_dll_is_told_of_each_inner_function_of_the_runtime():
    headers = {path.name: path.read_text() for path in (ROOT / "toolchain/spvforge/runtime").glob("*.h")}
    inner = re.findall(r"^INTERNAL [^(]*\bspvforge_(\w+)\(", "".join(headers.values()), re.MULTILINE)
    assert sorted(re.findall(r"(?<!define )HIDE\((\w+)\)", headers["unexported.h"])) == sorted(inner)
