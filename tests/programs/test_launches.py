"""gpu.launch, gpu.launch_func and the gpu dialect's other ops for hosts."""

import json
import re

import numpy as np
import pytest

from harness.compiling import attempt, compiled, refusal, rendered
from harness.programs import DEVICES, ProgramFailed, check_program, run_program
from harness.tools import disassembled, mlir_opt

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 8))
SHARED = "#gpu.address_space<workgroup>"


def main(parameters, body, results=""):
    return f"func.func @main({parameters}) {results and '-> ' + results} {{\n{CONSTANTS}\n{body}\n}}"


def launch(grid, block, body, extra="", before=""):
    (gx, gy, gz), (bx, by, bz) = ((*sizes.split(), "%c1", "%c1")[:3] for sizes in (grid, block))
    return f"""gpu.launch {before} blocks(%bx, %by, %bz) in (%gx = {gx}, %gy = {gy}, %gz = {gz})
      threads(%tx, %ty, %tz) in (%sx = {bx}, %sy = {by}, %sz = {bz}) {extra} {{
      {body}
      gpu.terminator
    }}"""


def with_kernels(kernels, host):
    return f"module attributes {{gpu.container_module}} {{\ngpu.module @k {{\n{kernels}\n}}\n{host}\n}}"


def spellings(source):
    """As written, in generic form, and outlined."""
    return [source, mlir_opt(source, "--mlir-print-op-generic"), mlir_opt(source, "--gpu-kernel-outlining")]


@pytest.mark.parametrize("block", ["%c4 %c2 %c3", "%n %c2 %c3"])
def test_every_id_and_size(block):
    names = "bx by bz tx ty tz gx gy gz sx sy sz global".split()
    type = "memref<2x1x3x3x2x4x13xindex>"
    stores = [
        f"%k{k} = arith.constant {k} : index\nmemref.store %{name}, %out[%bz, %by, %bx, %tz, %ty, %tx, %k{k}] : {type}"
        for k, name in enumerate(names)
    ]
    body = launch("%c3 %c1 %c2", block, "\n".join(["%global = gpu.global_id x", *stores]))
    source = main("%n: index", f"%out = memref.alloc() : {type}\n{body}\nreturn %out : {type}", type)
    bz, by, bx, tz, ty, tx = np.indices((2, 1, 3, 3, 2, 4), np.int32)
    columns = np.broadcast_arrays(bx, by, bz, tx, ty, tz, 3, 1, 2, 4, 2, 3, bx * 4 + tx)
    for spelling in spellings(source):
        check_program(spelling, [4], np.stack(columns, -1).astype(np.int32), programs=("main",))


REVERSE = f"""%x = memref.load %m[%bx, %tx] : memref<?x?xi32>
  memref.store %x, %own[%c0] : memref<1xi32, 5>
  %kept = memref.load %own[%c0] : memref<1xi32, 5>
  memref.store %kept, %tile[%tx] : memref<TILExi32, {SHARED}>
  gpu.barrier
  %other = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%tx, %sx)
  %y = memref.load %tile[%other] : memref<TILExi32, {SHARED}>
  %sum = gpu.all_reduce add %y {{}} : (i32) -> i32
  %z = arith.addi %y, %sum : i32
  memref.store %z, %m[%bx, %tx] : memref<?x?xi32>"""
FROM_BYTES = f"""%bytes = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>
  %tile = memref.view %bytes[%c0][%sx] : memref<?xi8, {SHARED}> to memref<?xi32, {SHARED}>
"""


@pytest.mark.parametrize(
    ("extra", "body"),
    [
        (f"workgroup(%tile: memref<8xi32, {SHARED}>)", REVERSE.replace("TILE", "8")),
        ("dynamic_shared_memory_size %fixed", FROM_BYTES + REVERSE.replace("TILE", "?")),
        ("dynamic_shared_memory_size %chosen", FROM_BYTES + REVERSE.replace("TILE", "?")),
    ],
    ids=["attribution", "constant bytes", "chosen bytes"],
)
def test_shared_memory_in_blocks_whose_size_the_run_chooses(extra, body):
    source = main(
        "%m: memref<?x?xi32>, %chosen: i32",
        f"""%rows = memref.dim %m, %c0 : memref<?x?xi32>
        %length = memref.dim %m, %c1 : memref<?x?xi32>
        %fixed = arith.constant 32 : i32
        {launch("%rows", "%length", body, extra + " private(%own: memref<1xi32, 5>)")}
        return %m : memref<?x?xi32>""",
        "memref<?x?xi32>",
    )
    for spelling, shape in zip(spellings(source), [(3, 5), (2, 8), (4, 7)]):
        m = np.arange(np.prod(shape), dtype=np.int32).reshape(shape) ** 2
        expected = m[:, ::-1] + m.sum(1, np.int32, keepdims=True)
        check_program(spelling, [m, 4 * shape[1]], expected, programs=("main",))


COUNT = main(
    "%grid: index, %block: index",
    f"""%n = memref.alloc() : memref<i32>
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    memref.store %zero, %n[] : memref<i32>
    {launch("%grid", "%block", "memref.atomic_rmw addi %one, %n[] : (i32, memref<i32>) -> i32")}
    %count = memref.load %n[] : memref<i32>
    return %count : i32""",
    "i32",
)


@pytest.mark.parametrize(("grid", "block"), [(0, 4), (4, 0), (3, 5000), (70_000, 2)])
def test_any_size_runs(grid, block):
    check_program(COUNT, [grid, block], np.int32(grid * block))


def test_a_grid_past_the_devices_keeps_its_ids():
    body = "%id = arith.addi %bx, %gx : index\nmemref.store %id, %out[%bx] : memref<?xindex>"
    host = f"%out = memref.alloc(%n) : memref<?xindex>\n{launch('%n', '%c1', body)}\nreturn %out : memref<?xindex>"
    check_program(main("%n: index", host, "memref<?xindex>"), [70_000], np.arange(70_000, 140_000, dtype=np.int32))


@pytest.mark.parametrize("device", DEVICES)
def test_a_negative_size_ends_the_run(device):
    with pytest.raises(ProgramFailed, match="has a size that is negative"):
        run_program(COUNT, [1, -1], device)


def test_clusters_only_group_blocks():
    clusters = "clusters(%cx, %cy, %cz) in (%wx = %c2, %wy = %c1, %wz = %c1)"
    body = launch("%c4", "%c1", "memref.store %cx, %out[%bx] : memref<4xindex>", before=clusters)
    source = main(
        "", f"%out = memref.alloc() : memref<4xindex>\n{body}\nreturn %out : memref<4xindex>", "memref<4xindex>"
    )
    for spelling in spellings(source)[:2]:
        check_program(spelling, [], np.int32([0, 0, 1, 1]))


DOUBLE = """func.func @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
gpu.func @double(%m: memref<4xf32>) kernel ATTRIBUTES {
  %i = gpu.global_id x
  %x = memref.load %m[%i] : memref<4xf32>
  %y = func.call @twice(%x) : (f32) -> f32
  memref.store %y, %m[%i] : memref<4xf32>
  gpu.return
}"""


def test_tokens_pass_through_a_loop_that_the_host_ends():
    host = main(
        "%x: memref<4xf32>, %limit: f32",
        """%t0 = gpu.wait async
        %m, %t1 = gpu.alloc async [%t0] () : memref<4xf32>
        %t2 = gpu.memset async [%t1] %m, %limit : memref<4xf32>, f32
        %t3 = gpu.memcpy async [%t1, %t2] %m, %x : memref<4xf32>, memref<4xf32>
        %any = memref.cast %x : memref<4xf32> to memref<*xf32>
        gpu.host_register %any : memref<*xf32>
        %t4 = scf.while (%t = %t3) : (!gpu.async.token) -> !gpu.async.token {
          %first = memref.load %m[%c0] : memref<4xf32>
          %more = arith.cmpf olt, %first, %limit : f32
          scf.condition(%more) %t : !gpu.async.token
        } do {
        ^bb0(%t: !gpu.async.token):
          %last = memref.load %m[%c3] : memref<4xf32>
          memref.store %last, %m[%c2] : memref<4xf32>
          %one = arith.constant 1 : i32
          %four = arith.constant 4 : i32
          %next = gpu.launch_func async [%t] @k::@double blocks in (%one, %one, %one)
            threads in (%four, %one, %one) : i32 args(%m : memref<4xf32>)
          scf.yield %next : !gpu.async.token
        }
        gpu.wait [%t4]
        gpu.memcpy %x, %m : memref<4xf32>, memref<4xf32>
        gpu.dealloc %m : memref<4xf32>
        gpu.host_unregister %any : memref<*xf32>
        return %x : memref<4xf32>""",
        "memref<4xf32>",
    )
    source = with_kernels(DOUBLE.replace("ATTRIBUTES", ""), host)
    for spelling in spellings(source)[:2]:
        check_program(spelling, [np.float32([1, 2, 3, 4]), 20], np.float32([32, 64, 128, 128]), programs=("main",))


def doubling(attributes, threads, others=""):
    host = main(
        "%m: memref<4xf32>, %n: index",
        f"""gpu.launch_func @k::@double blocks in (%c1, %c1, %c1) threads in ({threads}, %c1, %c1)
          args(%m : memref<4xf32>)
        return %m : memref<4xf32>""",
        "memref<4xf32>",
    )
    return with_kernels(DOUBLE.replace("ATTRIBUTES", attributes and f"attributes {{{attributes}}}"), host + others)


def test_a_stated_size_wins_over_the_launch():
    source = doubling("spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [3, 1, 1]>", "%c1")
    check_program(source, [np.ones(4), 0], np.float32([2, 2, 2, 1]), programs=("main",))


@pytest.mark.parametrize("device", DEVICES)
def test_a_known_size_is_checked(device):
    source = doubling("known_block_size = array<i32: 2, 1, 1>", "%n")
    assert list(run_program(source, [np.ones(4), 2], device, programs=("main",)).results[0]) == [2, 2, 1, 1]
    with pytest.raises(ProgramFailed, match="known_block_size"):
        run_program(source, [np.ones(4), 3], device, programs=("main",))


def test_a_stated_subgroup_size():
    kernel = """gpu.func @sums(%m: memref<16xi32>) kernel attributes {
      spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 1, 1], subgroup_size = 8>} {
      %i = gpu.thread_id x
      %x = memref.load %m[%i] : memref<16xi32>
      %sum = gpu.subgroup_reduce add %x : (i32) -> i32
      memref.store %sum, %m[%i] : memref<16xi32>
      gpu.return
    }"""
    host = """gpu.launch_func @k::@sums blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%m : memref<16xi32>)
      return %m : memref<16xi32>"""
    source = with_kernels(kernel, main("%m: memref<16xi32>", host, "memref<16xi32>"))
    check_program(source, [np.arange(16)], np.int32([28] * 8 + [92] * 8), programs=("main",))


UNREACHED = """
llvm.mlir.global internal constant @text("hi")
func.func @double() { %x = "other.op"() : () -> !other.type<3> return }
"func.func"() <{function_type = () -> (), sym_name = "generic"}> ({ "other.end"() : () -> () }) : () -> ()
memref.global @table : memref<4xf80> = other<1>
"""


def test_host_code_that_no_program_reaches_is_not_read():
    source = doubling("", "%c4", UNREACHED)
    reflection = json.loads(compiled(source, programs=("main",))["json"])
    assert reflection["kernels"][0]["name"] == "double"
    assert "the op 'other.end' is not supported" in refusal(source, programs=("generic",))
    assert "did you mean 'generic'" in refusal(source, programs=("generik",))


def test_an_error_in_a_callee_is_reported_once():
    source = with_kernels("", "func.func @main() { call @f() : () -> () return }\nfunc.func @f() { other.op }")
    assert rendered(attempt(source, programs=("main",))).count("error:") == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%i = gpu.thread_id x", "'gpu.thread_id' cannot be in host code"),
        ("gpu.barrier", "'gpu.barrier' cannot be in host code"),
        (launch("%c1", "%c1", "%m = gpu.alloc () : memref<4xf32>"), "'gpu.alloc' cannot be inside a kernel"),
        (launch("%c1", "%c1", "%m = memref.alloc(%n) : memref<?xf32>"), "a kernel cannot allocate memref<?xf32>"),
        (launch("%c1", "%c1", "gpu.wait"), "'gpu.wait' cannot be inside a kernel"),
        ("%big = arith.constant 70000 : index\n" + launch("%c1", "%big", ""), "needs a block of 0 to 65,536"),
        ("gpu.launch_func @k::@twice blocks in (%n, %n, %n) threads in (%n, %n, %n)", "which is not a kernel"),
        ("gpu.launch_func @k::@double blocks in (%n, %n, %n) threads in (%n, %n, %n)", "its kernel's arguments"),
        ("gpu.launch_func @main::@f blocks in (%n, %n, %n) threads in (%n, %n, %n)", "needs a gpu.module"),
    ],
)
def test_refusals(body, message):
    source = with_kernels(DOUBLE.replace("ATTRIBUTES", ""), main("%n: index", body + "\nreturn"))
    text = refusal(source, programs=("main",))
    assert message in text
    assert text.startswith("k.mlir:")


def test_launches_share_their_workgroup_variables():
    tile = f"memref<4xi32, {SHARED}>"
    steps = [
        launch(
            "%c1",
            "%c4",
            f"""%v = memref.load %x[%tx] : memref<4xi32>
            %w = arith.{op} %v, %v : i32
            memref.store %v, %a[%tx] : {tile}
            memref.store %w, %b[%tx] : {tile}
            gpu.barrier
            %other = arith.subi %c3, %tx : index
            %p = memref.load %a[%other] : {tile}
            %q = memref.load %b[%other] : {tile}
            %sum = arith.addi %p, %q : i32
            memref.store %sum, %x[%tx] : memref<4xi32>""",
            f"workgroup(%a : {tile}, %b : {tile})",
        )
        for op in ("addi", "muli")
    ]
    source = main("%x: memref<4xi32>", "\n".join([*steps, "return %x : memref<4xi32>"]), "memref<4xi32>")
    x = np.int32([1, 2, 3, 4])
    check_program(source, [x], 3 * x + 9 * x * x)
    text = disassembled(compiled(source)["spv"])
    assert text.count("OpEntryPoint") >= 2 and len(re.findall(r"OpVariable \S+ Workgroup", text)) == 2
