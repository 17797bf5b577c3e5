"""scf.parallel, scf.forall and affine.parallel."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import compiled, refusal
from harness.program_oracle import check_with_upstream
from harness.programs import DEVICES, ProgramFailed, check_program, kernel_count, run_program
from harness.tools import mlir_opt
from spvforge.compiler import dump_ir
from spvforge.options import Options

CASES = (Path(__file__).parent / "sources/parallel_loops.mlir").read_text().split("// -----")
CASES = {re.search(r"\w.*", case)[0]: case.partition("\n")[2] for case in CASES}


@pytest.mark.parametrize("name", CASES)
def test_against_upstream(name):
    source = CASES[name]
    check_with_upstream(source, sizes=(0, 45))
    assert compiled(mlir_opt(source, "--mlir-print-op-generic"), emit=["spv"]) == compiled(
        mlir_opt(source), emit=["spv"]
    )
    assert kernel_count(source)


MATMUL = """!a = tensor<Mx24xf32>
!b = tensor<24x20xf32>
!c = tensor<Mx20xf32>
func.func @main(%a: !a, %b: !b, %c: !c) -> !c {
  %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %r : !c
}"""
ANY = "!transform.any_op"


def tiled(source, *tilings):
    """Each tiling applies to the tile that the one before it left."""
    lines = [f'%op0 = transform.structured.match ops{{["linalg.matmul"]}} in %root : ({ANY}) -> {ANY}']
    for i, tiling in enumerate(tilings):
        name, sizes = tiling.split(" ", 1)
        lines += [f"%op{i + 1}, %loop{i} = transform.structured.{name} %op{i} {sizes} : ({ANY}) -> ({ANY}, {ANY})"]
    script = f"transform.named_sequence @__transform_main(%root: {ANY}) {{\n{chr(10).join(lines)}\ntransform.yield }}"
    aliases, function = source.split("func.func")
    module = f"{aliases}module attributes {{transform.with_named_sequence}} {{ func.func{function}\n{script} }}"
    text = mlir_opt(module, "--transform-interpreter", "--canonicalize")
    return re.sub(r"(?s)  transform\.named_sequence.*?\n  }\n", "", text)


BLOCKS = "tile_using_forall tile_sizes [8, 10] (mapping = [#gpu.block<y>, #gpu.block<x>])"
THREADS = "tile_using_forall num_threads [3, 2] (mapping = [#gpu.thread<y>, #gpu.thread<x>])"


@pytest.mark.parametrize("rows", ["16", "19", "?"])
@pytest.mark.parametrize(
    "tilings", [[BLOCKS], [THREADS], [BLOCKS, THREADS], [BLOCKS, "tile_using_for tile_sizes [0, 0, 5]"]], ids=len
)
def test_as_upstream_tiles_a_matmul(rows, tilings):
    source = tiled(MATMUL.replace("M", rows), *tilings)
    random, count = np.random.default_rng(0), int(rows.replace("?", "13"))
    a, b, c = (np.float32(random.integers(-9, 9, shape)) for shape in ((count, 24), (24, 20), (count, 20)))
    check_program(source, [a, b, c], c + a @ b)
    if rows == "19":
        check_program(mlir_opt(source, "--one-shot-bufferize=bufferize-function-boundaries"), [a, b, c], c + a @ b)


@pytest.mark.parametrize("rows", ["19", "?"])
def test_tiles_are_not_launched_one_by_one(rows):
    text = dump_ir(tiled(MATMUL.replace("M", rows), BLOCKS, THREADS).encode(), Options(), "distribute")
    assert re.search(r"(?m)^  parallel ", text)
    assert not re.search(r"(?m)^   +(parallel |.* = generate )", text)


def test_a_workgroups_memory_and_barrier():
    shared = "memref<32xi32, #gpu.address_space<workgroup>>"
    source = f"""func.func @main(%x: memref<3x32xi32>) -> memref<3x32xi32> {{
      scf.forall (%b) in (3) {{
        %tile = memref.alloc() : {shared}
        scf.forall (%t) in (32) {{
          %v = memref.load %x[%b, %t] : memref<3x32xi32>
          memref.store %v, %tile[%t] : {shared}
          // INNER
        }} {{mapping = [#gpu.thread<x>]}}
        gpu.barrier
        scf.forall (%t) in (32) {{
          %other = affine.apply affine_map<(t) -> (31 - t)>(%t)
          %v = memref.load %tile[%other] : {shared}
          memref.store %v, %x[%b, %t] : memref<3x32xi32>
        }} {{mapping = [#gpu.thread<x>]}}
      }} {{mapping = [#gpu.block<x>]}}
      return %x : memref<3x32xi32>
    }}"""
    x = np.arange(96, dtype=np.int32).reshape(3, 32)
    check_program(source, [x], x[:, ::-1])
    assert "'gpu.barrier' cannot be in host code" in refusal(source.replace("// INNER", "gpu.barrier"))


@pytest.mark.parametrize("device", DEVICES)
def test_a_body_that_asserts_or_prints(device):
    source = """func.func @main(%x: memref<3xi32>) {
      scf.forall (%i) in (3) {
        %v = memref.load %x[%i] : memref<3xi32>
        %odd = arith.trunci %v : i32 to i1
        cf.assert %odd, "an even number"
        PRINT
      }
      return
    }"""
    quiet, loud = source.replace("PRINT", ""), source.replace("PRINT", "vector.print %v : i32")
    assert run_program(loud, [[1, 3, 5]], device).printed == "1\n3\n5\n"
    assert run_program(quiet, [[1, 3, 5]], device).printed == ""
    with pytest.raises(ProgramFailed, match="an even number"):
        run_program(quiet, [[1, 4, 5]], device)


@pytest.mark.parametrize("steps", [10, 200_000])
def test_long_loops_finish(steps):
    source = """func.func @main(%x: memref<4xi32>, %n: index) -> (memref<4xi32>, index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %three = arith.constant 3 : i32
      scf.forall (%i) in (4) {
        scf.for %k = %c0 to %n step %c1 {
          %v = memref.load %x[%i] : memref<4xi32>
          %more = arith.addi %v, %three : i32
          memref.store %more, %x[%i] : memref<4xi32>
        }
      }
      %count = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addi") -> index { affine.yield %c1 : index }
      return %x, %count : memref<4xi32>, index
    }"""
    check_program(source, [np.arange(4), steps], [np.arange(4, dtype=np.int32) + 3 * steps, np.int64(steps)])


def test_inside_a_kernel_they_are_loops():
    source = kernel(
        "%x: memref<2x6xi32>, %sums: memref<2xi32>",
        """%c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %c6 = arith.constant 6 : index
        scf.forall (%j) in (6) {
          %v = arith.index_cast %j : index to i32
          memref.store %v, %x[%i, %j] : memref<2x6xi32>
        }
        %first = affine.parallel (%j) = (1) to (4) reduce ("muli") -> i32 {
          %v = memref.load %x[%i, %j] : memref<2x6xi32>
          affine.yield %v : i32
        }
        %sum = scf.parallel (%j) = (%i) to (%c6) step (%c2) init (%first) -> i32 {
          %v = memref.load %x[%i, %j] : memref<2x6xi32>
          scf.reduce(%v) : i32 {
          ^bb0(%a: i32, %b: i32):
            %both = arith.addi %a, %b : i32
            scf.reduce.return %both : i32
          }
          scf.yield
        }
        memref.store %sum, %sums[%i] : memref<2xi32>""",
        block=2,
    )
    expected = [np.int32([range(6)] * 2), np.int32([12, 15])]
    check(source, [np.zeros((2, 6), np.int32), np.zeros(2, np.int32)], expected, targets=("vulkan", "cpu"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("scf.forall (%i) = (0) to (4) step (0) {}", "needs steps above 0"),
        ("%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%n) -> index {}", "needs an 'scf.reduce'"),
        ('%r = affine.parallel (%i) = (0) to (4) reduce ("addf") -> index { affine.yield %n : index }', "as its kind"),
        ("tensor.parallel_insert_slice %t into %t[0] [2] [1] : tensor<2xf32> into tensor<2xf32>", "must be in an"),
    ],
)
def test_refusals(body, message):
    assert message in refusal(f"func.func @main(%n: index, %t: tensor<2xf32>) {{\n{body}\nreturn }}")
