"""Memrefs in host code."""

import ctypes
import json
import re
from pathlib import Path

import numpy as np
import pytest

from harness.compiling import compiled, refusal
from harness.devices.cpu import load_text
from harness.program_oracle import check_with_upstream
from harness.programs import DEVICES, ProgramFailed, check_program, run_program
from harness.tools import mlir_opt

MAIN = {"programs": ("main",)}
CASES = (Path(__file__).parent / "sources/host_memory.mlir").read_text().split("// -----")
CASES = {re.search(r"\w.*", case)[0]: case.partition("\n")[2] for case in CASES}


@pytest.mark.parametrize("name", CASES)
def test_against_upstream(name):
    check_with_upstream(CASES[name], sizes=(1, 6), **MAIN)


GLOBALS = """!m = memref<2x2xi16>
memref.global "private" constant @table : !m = dense<[[1, 2], [3, 4]]>
memref.global "private" constant @threes : !m = dense<3>
memref.global "private" @changing : !m = dense<[[5, 6], [7, 8]]>
memref.global "private" @scratch : !m = uninitialized
func.func private @step() {
  %table = memref.get_global @table : !m
  %changing = memref.get_global @changing : !m
  linalg.add ins(%table, %changing : !m, !m) outs(%changing : !m)
  return
}
func.func @main(%n: index) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @step() : () -> ()
  }
  %threes = memref.get_global @threes : !m
  %changing = memref.get_global @changing : !m
  %scratch = memref.get_global @scratch : !m
  linalg.mul ins(%threes, %changing : !m, !m) outs(%scratch : !m)
  return %scratch : !m
}"""


def test_globals():
    table, changing = np.int16([[1, 2], [3, 4]]), np.int16([[5, 6], [7, 8]])
    check_program(GLOBALS, [4], 3 * (changing + 4 * table), **MAIN)


def test_a_global_lasts_from_call_to_call_of_the_ll():
    call = load_text(compiled(GLOBALS, **MAIN)["ll"]).main_call
    steps, result = np.int64([2]), np.zeros(4, np.int16)
    arguments, results = ((ctypes.c_void_p * 1)(each.ctypes.data) for each in (steps, result))
    for total in (2, 4, 6):
        assert call(arguments, None, results, None, None) == 0
        assert list(result) == [3 * (first + total * step) for first, step in zip((5, 6, 7, 8), (1, 2, 3, 4))]


def test_after_upstreams_deallocation():
    source = CASES["memrefs that a loop swaps and allocates"]
    freeing = mlir_opt(source, "--buffer-deallocation-pipeline")
    assert "extract_aligned_pointer_as_index" in freeing
    check_with_upstream(source, ours=freeing, **MAIN)


@pytest.mark.parametrize(
    ("layout", "symbols"),
    [
        ("strided<[1, 40], offset: 3>", ""),
        ("strided<[?, 2], offset: ?>", "[%n, %wide]"),
        ("affine_map<(i, j) -> (i floordiv 2, j floordiv 4, i mod 2, j mod 4)>", ""),
    ],
)
def test_a_layout_gets_room_for_its_dynamic_sizes(layout, symbols):
    type = f"memref<?x6xi32, {layout}>"
    source = f"""func.func @main(%x: memref<?x6xi32>, %n: index) -> {type} {{
      %wide = arith.constant 20 : index
      %a = memref.alloc(%n){symbols} : {type}
      %b = memref.alloc(%n){symbols} : {type}
      memref.copy %x, %a : memref<?x6xi32> to {type}
      memref.copy %a, %b : {type} to {type}
      return %b : {type}
    }}"""
    for rows in (0, 5, 33):
        x = np.arange(rows * 6, dtype=np.int32).reshape(rows, 6)
        check_program(source, [x, rows], x, **MAIN)


CHOSEN = """
func.func @main(%row: memref<6xi32>, %table: memref<2x3xi32>, %first: i1) -> (index, index, memref<2x3xi32>) {
  %c0 = arith.constant 0 : index
  %a = memref.cast %row : memref<6xi32> to memref<*xi32>
  %b = memref.cast %table : memref<2x3xi32> to memref<*xi32>
  %any = scf.if %first -> memref<*xi32> { scf.yield %a : memref<*xi32> } else { scf.yield %b : memref<*xi32> }
  %rank = memref.rank %any : memref<*xi32>
  %size = memref.dim %any, %c0 : memref<*xi32>
  %back = CAST : memref<*xi32> to memref<2x3xi32>
  return %rank, %size, %back : index, index, memref<2x3xi32>
}"""


@pytest.mark.parametrize("device", DEVICES)
def test_a_rank_that_the_run_chooses(device):
    row, table = np.arange(6, dtype=np.int32), -np.arange(6, dtype=np.int32).reshape(2, 3)
    source = CHOSEN.replace("CAST", "memref.reinterpret_cast %any to offset: [0], sizes: [2, 3], strides: [3, 1]")
    check_program(source, [row, table, True], [np.int64(1), np.int64(6), row.reshape(2, 3)], [device], **MAIN)
    source = CHOSEN.replace("CAST", "memref.cast %any")
    check_program(source, [row, table, False], [np.int64(2), np.int64(2), table], [device], **MAIN)
    with pytest.raises(ProgramFailed, match="needs a source of rank 2"):
        run_program(source, [row, table, True], device, **MAIN)


@pytest.mark.parametrize("device", DEVICES)
def test_sizes_are_checked(device):
    source = """func.func @main(%x: memref<?xi8>, %n: index) {
      %a = memref.alloc(%n) : memref<?xi8>
      memref.copy %a, %x : memref<?xi8> to memref<?xi8>
      return
    }"""
    for size, message in ((-1, "a memref has a negative size"), (3, "needs memrefs of one shape")):
        with pytest.raises(ProgramFailed, match=message):
            run_program(source, [np.zeros(4), size], device, **MAIN)


def test_a_write_through_a_view_is_reflected():
    (program,) = json.loads(compiled(CASES["views of one pool, which a loop swaps"], **MAIN)["json"])["programs"]
    assert program["arguments"][1]["access"] == "read_write"


def setting(name, target="@g"):
    return f"""func.func @{name}(%x: i32) {{
      %g = memref.get_global {target} : memref<i32>
      memref.store %x, %g[] : memref<i32>
      return
    }}"""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("memref.global constant @g : memref<i32> = dense<1>\n" + setting("main"), "this writes to a constant"),
        ("memref.global @g : memref<i32>\n" + setting("main"), "is only declared"),
        ("memref.global @g : memref<i32> = dense<1>\n" + setting("main") + setting("other"), "cannot share '@g'"),
        ("func.func @main(%m: memref<*xf32>) { return }", "give it a rank"),
    ],
)
def test_refusals(source, message):
    assert message in refusal(source, programs=("main", "other") if "@other" in source else ("main",))
