"""With -g, disassemblers show the source's lines and names. They read what a debugger would."""

import re
import shutil

import numpy as np
import pytest
from hosts import COMMAND, ROOT, run

from harness import check, kernel
from harness.compiling import compiled
from harness.memory import SMALL_FLOATS

SOURCE = ROOT / "examples/cmake/saxpy.mlir"
LINES = {word: n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) for word in line.split()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debug")
    shutil.copy(SOURCE, folder / "my kernel.mlir")
    run(folder, *COMMAND, "compile", "my kernel.mlir", "-g", "--emit", "spv,ll,o", "--validate", "-o", "k.o")
    return folder


def test_spirv_has_lines_and_names(folder):
    text = run(folder, "spirv-dis", "k.spv")
    assert 'OpString "my kernel.mlir"' in text
    assert re.search(rf"OpLine %\d+ {LINES['arith.mulf']} 18\n +%product = OpFMul %float %\w+ %xi\n", text)


def test_llvm_ir_has_lines_and_names(folder):
    text = (folder / "k.ll").read_text()
    location = re.search(r"%product\.\d+ = fmul float .*, !dbg (!\d+)", text)[1]
    assert f"{location} = !DILocation(line: {LINES['arith.mulf']}, column: 18," in text


def test_the_optimised_object_keeps_lines_and_arguments(folder):
    code = run(folder, "objdump", "--disassemble", "--line-numbers", "k.o")
    assert re.search(rf"my kernel.mlir:{LINES['arith.mulf']}\n( .*\n)*? .*mul[ps]s", code)
    entries = run(folder, "objdump", "--dwarf=info", "k.o")
    assert re.search(r"DW_TAG_subprogram\)\n( {4}.*\n)*? {4}.*DW_AT_name.*: saxpy\n", entries)
    names = re.findall(r"DW_TAG_formal_parameter\)\n(?: {4}.*\n)*? {4}.*DW_AT_name.*: (\w+)", entries)
    assert names == ["x", "y", "a"] * 2, "once for each CPU of the default"


def test_arguments_of_every_narrow_type_are_described():
    names = [*SMALL_FLOATS, "bf16", "i4", "i2", "i1"]
    source = kernel(", ".join(f"%m_{name}: memref<4x{name}>, %s_{name}: {name}" for name in names), "")
    text = compiled(source, debug_path="k.mlir")["ll"].decode()
    for name in SMALL_FLOATS:
        assert f'!DIBasicType(name: "{name}", size: 8, encoding: DW_ATE_unsigned)' in text


def test_an_unused_push_constant_has_no_name():
    source = kernel("%unused: f32, %x: f32, %m: memref<f32>", "memref.store %x, %m[] : memref<f32>")
    arguments = [np.float32(1), np.float32(2), np.array(0, np.float32)]
    check(
        source, arguments, np.array(2, np.float32), 1, ["vulkan", "cpu"], scalars="push-constants", debug_path="k.mlir"
    )
