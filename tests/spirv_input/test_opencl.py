"""What a compiler of OpenCL C emits: copied parameters, packed structs, cast pointers and its own functions."""

import numpy as np
import pytest

from harness import build, check, check_elementwise, kernel
from spirv_input.binaries import assembled, rewritten

_MODULE = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int8
OpCapability Int64
%cl = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %kernel "k"
OpExecutionMode %kernel LocalSize 1 1 1
{decorations}
%void = OpTypeVoid
%char = OpTypeInt 8 0
%int = OpTypeInt 32 0
%0 = OpConstant %int 0
%1 = OpConstant %int 1
%2 = OpConstant %int 2
%7 = OpConstant %int 7
%global_int = OpTypePointer CrossWorkgroup %int
%private_int = OpTypePointer Function %int
{types}
%global_item = OpTypePointer CrossWorkgroup %item
%private_item = OpTypePointer Function %item
%signature = OpTypeFunction %void %global_item %global_int
{more}
%kernel = OpFunction %void None %signature
%items = OpFunctionParameter %global_item
%out = OpFunctionParameter %global_int
%entry = OpLabel
{body}
%result = OpLoad %int %place Aligned 1
OpStore %out %result
OpReturn
OpFunctionEnd
"""


def module(types, body, decorations="", more=""):
    """A kernel that takes a pointer to `%item`, and gives the integer at `%place`."""
    text = _MODULE.format(types=types, body=body, decorations=decorations, more=more)
    return assembled(text.replace("; ", "\n"), "spv1.0")


def results(binary, items, start=0):
    programs = (build(binary, "cpu"), build(binary, "object"), rewritten(binary))
    return {int(program.run([items, np.int32([start])])[1][0]) for program in programs}


@pytest.mark.parametrize(("attributes", "expected"), [("ByVal", 1), ("ByVal NoCapture", 1), ("NoCapture", 7)])
def test_a_parameter_that_is_passed_by_value_is_a_copy(attributes, expected):
    callee = """%takes_item = OpTypeFunction %void %private_item
      %times_seven = OpFunction %void None %takes_item; %own = OpFunctionParameter %private_item; %start = OpLabel
      %member = OpAccessChain %private_int %own %0; %old = OpLoad %int %member; %new = OpIMul %int %old %7
      OpStore %member %new; OpReturn; OpFunctionEnd"""
    body = """%variable = OpVariable %private_item Function; %place = OpAccessChain %private_int %variable %0
      OpStore %place %1; %nothing = OpFunctionCall %void %times_seven %variable"""
    decorations = "; ".join(f"OpDecorate %own FuncParamAttr {name}" for name in attributes.split())
    binary = module("%item = OpTypeStruct %int", body, decorations, callee)
    assert results(binary, np.zeros(4, np.uint8)) == {expected}


@pytest.mark.parametrize("row", ["OpTypeVector %int 4", "OpTypeVector %int 3", "OpTypeArray %int %7"])
def test_a_pointer_to_scalars_walks_over_the_rows_of_an_array(row):
    types = f"%row = {row}; %item = OpTypeArray %row %2"
    body = """%variable = OpVariable %private_item Function; OpCopyMemory %variable %items; %far = OpLoad %int %out
      %first = OpBitcast %private_int %variable; %beyond = OpPtrAccessChain %private_int %first %far
      %back = OpSNegate %int %2; %place = OpPtrAccessChain %private_int %beyond %back"""
    items = np.arange(100, 114, dtype=np.int32)
    for position in (2, 6) if "Vector" in row else (6, 12):
        assert results(module(types, body), items.view(np.uint8), position + 2) == {items[position]}


def test_a_vector_of_three_is_stored_as_four():
    types = """%three = OpTypeVector %int 3; %four = OpTypeVector %int 4; %item = OpTypeStruct %three %int
      %private_four = OpTypePointer Function %four; %ones = OpConstantComposite %four %1 %1 %1 %1"""
    body = """%variable = OpVariable %private_item Function; %place = OpAccessChain %private_int %variable %1
      OpStore %place %7; %wide = OpBitcast %private_four %variable; OpStore %wide %ones"""
    assert results(module(types, body), np.zeros(32, np.uint8)) == {7}


def record(*members, packed=False):
    return np.dtype([(f"m{i}", member) for i, member in enumerate(members)], align=not packed)


@pytest.mark.parametrize(
    ("types", "packed", "layout", "path"),
    [
        ("%item = OpTypeStruct %int %char", "%item", record("i4", "i1", packed=True), [0]),
        (
            "%pair = OpTypeStruct %int %int; %item = OpTypeStruct %char %pair",
            "%pair",
            record("i1", record("i4", "i4", packed=True)),
            [1, 1],
        ),
        (
            "%pair = OpTypeStruct %int %char; %item = OpTypeStruct %pair %int",
            "%item",
            record(record("i4", "i1"), "i4", packed=True),
            [1],
        ),
    ],
)
def test_a_packed_struct_has_the_size_and_alignment_that_it_has_in_c(types, packed, layout, path):
    body = "%place = OpPtrAccessChain %global_int %items %2 " + " ".join(f"%{i}" for i in path)
    data = np.arange(3 * layout.itemsize, dtype=np.uint8)
    expected = data.view(layout)[2]
    for i in path:
        expected = expected[i]
    assert results(module(types, body, f"OpDecorate {packed} CPacked"), data) == {expected}


@pytest.mark.parametrize(("dtype", "name"), [(np.float16, "f16"), (np.float32, "f32"), (np.float64, "f64")])
def test_lengths_and_directions_over_the_whole_range(dtype, name):
    limits, vector = np.finfo(dtype), f"vector<2x{name}>"
    scales = 2.0 ** np.linspace(limits.minexp, limits.maxexp - 3, 40).round()
    x, y = dtype([*(3 * scales), 0, np.inf, -np.inf]), dtype([*(-4 * scales), 0, 5, np.inf])
    length = np.hypot(x, y)
    body = f"""%v = spirv.CompositeConstruct %a, %b : ({name}, {name}) -> {vector}
      %zero = spirv.Constant dense<0.0> : {vector}
      %r0 = spirv.CL.length %v : {vector} -> {name}
      %r1 = spirv.CL.distance %zero, %v : {vector}, {vector} -> {name}
      %unit = spirv.CL.normalize %v : {vector}
      %r2 = spirv.CompositeExtract %unit[0 : i32] : {vector}"""
    expected = [length, length, dtype([*[0.6] * len(scales), 0, 1, -(0.5**0.5)])]
    check_elementwise(body, [x, y], expected, ("opencl", "cpu", "object"), ulps=2)


def test_powr_is_nan_where_its_formula_is():
    edges = np.float32([0, -0.0, 1, -2, 2, 3, -3, np.inf, -np.inf, np.nan])
    x, y = (grid.ravel() for grid in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        expected = np.float32(np.exp(y * np.log(np.float64(x))))
    check_elementwise("%r = spirv.CL.powr %a, %b : f32", [x, y], expected, ("opencl", "cpu"), ulps=2)


def test_a_subgroup_need_not_have_a_power_of_two_as_its_size():
    """On PoCL a row of the workgroup is a subgroup."""
    body = """%own = memref.load %x[%i] : memref<6xi32>
      %lane = arith.constant 3 : i32
      %found = spirv.GroupBroadcast <Subgroup> %own, %lane : i32, i32
      memref.store %found, %x[%i] : memref<6xi32>"""
    source, x = kernel("%x: memref<6xi32>", body, block=6), np.arange(10, 16, dtype=np.int32)
    check(source, [x], np.full(6, x[3]), targets=["opencl3.0+GroupNonUniformShuffle"])


@pytest.mark.parametrize(("builtin", "on_cpu"), [("SubgroupSize", 6), ("SubgroupMaxSize", 32)])
def test_the_size_of_a_subgroup_that_is_not_full(builtin, on_cpu):
    """A subgroup has 32 lanes on the CPU. On PoCL it is a row of the workgroup."""
    text = _MODULE.replace("LocalSize 1", "LocalSize 6").format(
        decorations=f"OpDecorate %place BuiltIn {builtin}",
        types="%item = OpTypeStruct %int\n%input = OpTypePointer Input %int\n%place = OpVariable %input Input",
        more="",
        body="",
    )
    binary = assembled(text.replace('"k"', '"k" %place'), "spv1.0")
    for program, expected in (
        (build(binary, "cpu"), on_cpu),
        (build(binary, "object"), on_cpu),
        (rewritten(binary), 6),
    ):
        assert program.run([np.zeros(4, np.uint8), np.int32([0])])[1][0] == expected


@pytest.mark.parametrize("held", ["%private_int", "%private_item"])
def test_a_pointer_parameter_that_is_kept_in_a_variable(held):
    """As clang does at -O0. Its own back end gives the variable another type."""
    callee = f"""%cell = OpTypePointer Function %private_int; %declared = OpTypePointer Function {held}
      %takes_int = OpTypeFunction %void %private_int
      %set = OpFunction %void None %takes_int; %given = OpFunctionParameter %private_int; %start = OpLabel
      %own = OpVariable %declared Function; %kept = OpBitcast %cell %own; OpStore %kept %given; OpBranch %rest
      %rest = OpLabel; %target = OpLoad %private_int %kept; OpStore %target %7; OpReturn; OpFunctionEnd"""
    body = """%variable = OpVariable %private_item Function; %place = OpAccessChain %private_int %variable %1
      %nothing = OpFunctionCall %void %set %place"""
    assert results(module("%item = OpTypeStruct %int %int", body, more=callee), np.zeros(8, np.uint8)) == {7}


def test_vectors_of_three_from_packed_scalars():
    types = """%item = OpTypeArray %int %7; %three = OpTypeVector %int 3
      %long = OpTypeInt 64 0; %one = OpConstant %long 1"""
    body = """%variable = OpVariable %private_item Function; %given = OpAccessChain %global_int %items %1
      %read = OpExtInst %three %cl vloadn %one %given 3; %start = OpAccessChain %private_int %variable %0
      %nothing = OpExtInst %void %cl vstoren %read %one %start
      %far = OpLoad %int %out; %place = OpAccessChain %private_int %variable %far"""
    items = np.arange(10, 17, dtype=np.int32)
    assert [results(module(types, body), items, i) for i in (3, 5)] == [{items[4]}, {items[6]}]
