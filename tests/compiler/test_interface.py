"""Targets, names, workgroup sizes and libraries: what a module declares to its host."""

import json
import re

import pytest

from harness import kernel
from harness.compiling import attempt, compiled, disassembly, refusal

COPY = "%v = memref.load %a[%i] : memref<4x{0}>\n%w = arith.addi %v, %v : {0}\nmemref.store %w, %a[%i] : memref<4x{0}>"


def doubling(type):
    return kernel(f"%a: memref<4x{type}>", COPY.format(type))


def reflection(source, target=None, **options):
    return json.loads(compiled(source, target, **options)["json"])


def environment(capabilities, version="1.3", limits=""):
    vce = f"#spirv.vce<v{version}, [{capabilities}], []>"
    return f"attributes {{spirv.target_env = #spirv.target_env<{vce}, #spirv.resource_limits<{limits}>>}}"


def module(name, attributes="", function="k", size="attributes {known_block_size = array<i32: 8, 4, 1>}"):
    body = f"%i = gpu.global_id x\n{COPY.format('i64')}\ngpu.return"
    definition = f"gpu.func @{function}(%a: memref<4xi64>) kernel {size} {{\n{body}\n}}"
    return f"gpu.module @{name} {attributes} {{\n{definition}\n}}\n"


@pytest.mark.parametrize(
    ("type", "target", "capabilities", "extensions"),
    [
        ("i32", None, "Shader", ""),
        ("i8", None, "Int8 Shader StorageBuffer8BitAccess", "SPV_KHR_8bit_storage"),
        ("i8", "vulkan1.2+StorageBuffer8BitAccess+Int64", "Shader StorageBuffer8BitAccess", ""),
        ("i8", "vulkan1.2+Int8", "Int8 Shader", ""),
        ("i16", "vulkan1.0+StorageBuffer16BitAccess", "Shader StorageBuffer16BitAccess", "SPV_KHR_16bit_storage"),
        ("i64", "vulkan1.3", "Shader", ""),
        ("i16", "opencl2.0", "Addresses Int16 Int64 Kernel", ""),
    ],
)
def test_a_module_declares_only_what_it_uses_and_may_use(type, target, capabilities, extensions):
    found = reflection(doubling(type), target)
    assert (found["capabilities"], found["extensions"]) == (capabilities.split(), extensions.split())


@pytest.mark.parametrize(
    ("target", "expected"),
    [(None, "vulkan1.1"), ("vulkan1.3", "vulkan1.3"), ("opencl1.2", "opencl1.2"), ("opencl3.0", "spv1.0")],
)
def test_validator_environment(target, expected):
    assert attempt(doubling("i32"), target).validator_environment == expected


def test_the_option_wins_and_then_the_innermost_environment():
    source = f"module {environment('Shader')} {{ {module('m', environment('Kernel, Int64', '1.0'))} }}"
    assert [reflection(source, target)["api"] for target in (None, "vulkan1.1")] == ["opencl", "vulkan"]
    assert [reflection(source, index_bits=bits)["index_bits"] for bits in (None, 32)] == [64, 32]


def test_kernels_get_what_their_targets_have_in_common():
    found = reflection(module("a", environment("Shader, Int64", "1.5")) + module("b", environment("Shader")))
    assert (found["spirv_version"], found["capabilities"]) == ("1.3", ["Shader"])
    assert [entry["name"] for entry in found["kernels"]] == ["a_k", "b_k"]
    assert "also has code for vulkan" in refusal(
        module("a", environment("Shader")) + module("b", environment("Kernel"))
    )


def test_a_limit_is_checked_only_where_it_is_stated():
    assert compiled(module("m", environment("Shader"), size="attributes {known_block_size = array<i32: 4096, 1, 1>}"))
    text = refusal(module("m", environment("Shader", limits="max_compute_workgroup_invocations = 16")))
    assert "has 32 invocations in a workgroup; the target's max_compute_workgroup_invocations is 16" in text


def test_the_memory_of_a_reduction_counts_against_the_limit():
    body = "%r = gpu.all_reduce add %x {} : (i32) -> i32\nmemref.store %r, %m[] : memref<i32>"
    small = environment("Shader", limits="max_compute_shared_memory_size = 16")
    source = f"module {small} {{ {kernel('%x: i32, %m: memref<i32>', body, 8)} }}"
    assert "has 32 bytes of workgroup memory" in refusal(source)


def test_the_option_sizes_only_the_kernels_that_state_no_size():
    source = module("a") + module("b", function="other", size="")
    for options, size in (({"workgroup_size": (2, 1, 1)}, [2, 1, 1]), ({"target": "opencl1.2"}, None), ({}, None)):
        assert [entry["workgroup_size"] for entry in reflection(source, **options)["kernels"]] == [[8, 4, 1], size]


def test_bindings_and_aliasing():
    abi = "{spirv.interface_var_abi = #spirv.interface_var_abi<(2, 5)>, llvm.noalias}"
    text = disassembly(kernel(f"%a: memref<4xi32> {abi}, %b: memref<i32>", COPY.format("i32")))
    found = re.findall(r"OpDecorate \S+ (DescriptorSet \d|Binding \d|Aliased|Restrict)", text)
    assert found == ["DescriptorSet 2", "Binding 5", "Restrict", "DescriptorSet 0", "Binding 1", "Aliased"]


def test_floats_are_contracted_only_where_their_flags_allow():
    body = "%p = arith.mulf %x, %x {0} : f32\n%q = arith.addf %p, %x {0} : f32\nmemref.store %q, %m[] : memref<f32>"
    exact, fast = (kernel("%m: memref<f32>, %x: f32", body.format(flags)) for flags in ("", "fastmath<fast>"))
    assert [disassembly(source).count("NoContraction") for source in (exact, fast)] == [2, 0]
    assert [b"contract" in compiled(source)["ll"] for source in (exact, fast)] == [False, True]
    assert "ContractionOff" in disassembly(exact, "opencl1.2")


def test_a_kernels_name_stays_text():
    source = module("m", function='"é \\"x\\"; ret"')
    assert 'OpEntryPoint GLCompute %1 "é \\"x\\"; ret"' in re.sub(
        r"GLCompute %\w+", "GLCompute %1", disassembly(source)
    )
    assert b"define void @___x___ret_dispatch(" in compiled(source)["ll"]
    assert "two functions would have the symbol 'a_b_range'" in refusal(
        module("m", function="a.b") + module("n", function="a_b")
    )


@pytest.mark.parametrize("target", [None, "vulkan1.0", "opencl1.2"])
def test_a_file_without_kernels_is_a_library(target):
    source = """
    func.func private @outside(f32) -> f32
    func.func @first(%m: memref<?xf32>) -> (f32, index) {
      %c0 = arith.constant 0 : index
      %size = memref.dim %m, %c0 : memref<?xf32>
      %x = memref.load %m[%c0] : memref<?xf32>
      %y = call @outside(%x) : (f32) -> f32
      return %y, %size : f32, index
    }"""
    linked = re.findall(r'LinkageAttributes "(\w+)" (\w+)', disassembly(source, target))
    assert linked == [("outside", "Import"), ("first", "Export")]
    text = compiled(source, target, index_bits=32)["ll"].decode()
    assert "define { float, i32 } @first(ptr %arg0, i32 %arg1)" in text
    assert "declare float @outside(float)" in text


def test_a_declared_function_gets_a_corner_only_with_its_strides():
    whole, strided = "memref<?x?xi32>", "memref<?x?xi32, strided<[?, 1]>>"

    def library(type, passed):
        return f"""func.func private @use({type})
          func.func @f(%whole: {whole}, %n: index) {{
            %corner = memref.subview %whole[0, 0] [%n, %n] [1, 1] : {whole} to {type}
            func.call @use({passed}) : ({type}) -> ()
            return
          }}"""

    assert "which is only declared" in refusal(library(whole, "%corner"))
    assert b"@use(ptr %arg0, i32 %arg1, i32 %arg2)" in compiled(library(whole, "%whole"))["ll"]
    assert b"@use(ptr %arg0, i32 %arg3, i32 %arg3, i32 %arg2)" in compiled(library(strided, "%corner"))["ll"]
