"""What the reflection says that a kernel needs of a subgroup."""

import pytest

import spvforge
from harness import kernel
from harness.compiling import disassembly, refusal

REDUCE = "%r = gpu.subgroup_reduce add %x{} : (i32) -> i32"
GUARDED = """
    %size = index.castu %lanes : index to i32
    %wide = arith.cmpi uge, {}, %c32 : i32
    %r = scf.if %wide -> i32 {{
      %sum = gpu.subgroup_reduce add %x cluster(size = 32) : (i32) -> i32
      scf.yield %sum : i32
    }} else {{
      scf.yield %x : i32
    }}"""
STATED = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1], subgroup_size = 16>"
TARGET = "spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader, GroupNonUniformArithmetic], []>, {}>"


def source(body, block=64):
    constants = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (1, 4, 13, 32, -1))
    lines = f"{constants}%lanes = gpu.subgroup_size : index\n{body}\nmemref.store %r, %out[%i] : memref<64xi32>"
    return kernel("%x: i32, %out: memref<64xi32>", lines, block)


def needs(text, **options):
    (described,) = spvforge.compile(text, **options).reflection["kernels"]
    return described["subgroup_size"], described["least_subgroup_size"], described["full_subgroups"]


@pytest.mark.parametrize(
    ("body", "least"),
    [
        (REDUCE.format(""), 1),
        (REDUCE.format(" cluster(size = 16)"), 16),
        (REDUCE.format(" cluster(size = 4, stride = 8)"), 32),
        ("%r, %valid = gpu.shuffle down %x, %c1, %c32 : i32", 32),
        ("%r, %valid = gpu.shuffle idx %x, %c1, %c13 : i32", 16),
        ("%r, %valid = gpu.shuffle xor %x, %c4, %c32 : i32", 8),  # It stays among eight lanes.
        ("%r, %valid = gpu.shuffle xor %x, %c1, %c13 : i32", 16),
        ("%r, %valid = gpu.shuffle xor %x, %x, %c32 : i32", 32),
        ("%r, %valid = gpu.shuffle up %x, %c1, %x : i32", 1),
        ("%r, %valid = gpu.shuffle up %x, %c1, %c-1 : i32", 1),
        ("%r, %valid = gpu.rotate %x, %c1, %c32 : i32", 32),
        ("%r = gpu.subgroup_broadcast %x, specific_lane %c13 : i32", 16),
        ("%lane = gpu.lane_id\n%r = index.castu %lane : index to i32", 1),
        (GUARDED.format("%x"), 32),
        (GUARDED.format("%size"), 1),
    ],
)
def test_the_least_size(body, least):
    assert needs(source(body)) == (None, least, True)


def test_a_shuffle_needs_no_more_lanes_than_the_workgroup_has():
    assert needs(source("%r, %valid = gpu.shuffle down %x, %c1, %c32 : i32", 6)) == (None, 8, True)


def test_a_width_that_a_caller_gives():
    callee = """func.func @down(%x: i32, %width: i32) -> i32 {
      %r, %valid = gpu.shuffle down %x, %x, %width : i32
      return %r : i32
    }
    gpu.func"""
    text = source("%r = func.call @down(%x, %c32) : (i32, i32) -> i32").replace("gpu.func", callee)
    assert needs(text) == (None, 32, True)


def test_the_kernel_comes_before_the_option_and_that_before_the_target():
    plain = source(REDUCE.format(""))
    in_target = f"module attributes {{{TARGET.format('#spirv.resource_limits<subgroup_size = 64>')}}} {{ {plain} }}"
    assert needs(in_target)[0] == 64
    assert needs(in_target, subgroup_size=8)[0] == 8
    assert needs(in_target.replace("attributes {known", f"attributes {{{STATED}, known"), subgroup_size=8)[0] == 16


@pytest.mark.parametrize("body", ["%r = gpu.all_reduce add %x {} : (i32) -> i32", "%r = arith.addi %x, %x : i32"])
def test_a_kernel_without_subgroup_ops_is_unaffected(body):
    target = "vulkan1.1+GroupNonUniformArithmetic"
    assert needs(source(body), subgroup_size=8) == (None, 1, False)
    assert spvforge.compile(source(body), target, subgroup_size=8) == spvforge.compile(source(body), target)


def test_opencl_has_a_mode_for_it():
    target = "opencl2.0+GroupNonUniformArithmetic+SubgroupDispatch"
    assert "SubgroupSize 16" in disassembly(source(REDUCE.format("")), target, subgroup_size=16)


def test_refusals():
    text = refusal(source(REDUCE.format(" cluster(size = 16)")), subgroup_size=8)
    assert "this needs 16 lanes, but the kernel's subgroup size is 8" in text and "cluster(size" in text
    assert "more than 128 lanes" in refusal(source(REDUCE.format(" cluster(size = 32, stride = 8)")))
    with pytest.raises(ValueError, match="subgroup_size: '24' is not one of 1, 2, 4"):
        spvforge.compile("", subgroup_size=24)
