"""The scope of a barrier and the memory that it orders, and what each API needs to be told of those."""

import re

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import compiled, disassembly, refusal
from spirv_input.binaries import glsl

SHARED = "memref<16xi32, #gpu.address_space<workgroup>>"
DEVICE, WORKGROUP, SUBGROUP = 1, 2, 3
ACQUIRE_RELEASE, SEQUENTIAL, UNIFORM, LOCAL, GLOBAL = 0x8, 0x10, 0x40, 0x100, 0x200


def constants_of(instruction, source, target=None):
    """For each such instruction, its operands that are constants."""
    lines = re.findall(rf"Op{instruction} .*", disassembly(source, target, emit=["spv"]))
    return [tuple(map(int, re.findall(r"%uint_(\d+)", line))) for line in lines]


@pytest.mark.parametrize(
    ("barrier", "scope", "semantics"),
    [
        ("gpu.barrier", WORKGROUP, ACQUIRE_RELEASE | UNIFORM | LOCAL),
        ("gpu.barrier memfence []", WORKGROUP, 0),
        ("gpu.barrier memfence [#gpu.address_space<workgroup>]", WORKGROUP, ACQUIRE_RELEASE | LOCAL),
        ("gpu.barrier scope <subgroup> memfence [#gpu.address_space<global>]", SUBGROUP, ACQUIRE_RELEASE | UNIFORM),
        ('"gpu.barrier"() <{address_spaces = [], scope = #gpu.barrier_scope<subgroup>}> : () -> ()', SUBGROUP, 0),
    ],
)
def test_a_barrier_has_its_scope_and_memory(barrier, scope, semantics):
    assert constants_of("ControlBarrier", kernel("", barrier, block=16)) == [(scope, scope, semantics)]


def test_barriers_that_no_target_has_are_refused():
    assert "not for a cluster" in refusal(kernel("", "gpu.barrier scope <cluster>"))
    assert "named barrier" in refusal(kernel("%n: i32", "gpu.barrier named(%n : i32)"))
    assert "OpenCL 1.2 has no barrier or fence for a subgroup" in refusal(
        kernel("", "gpu.barrier scope <subgroup>"), "opencl1.2"
    )


def test_a_subgroup_barrier_waits_for_no_other_subgroup():
    body = f"""%one = arith.constant 1 : index
        %group = gpu.subgroup_id : index
        %first = arith.cmpi ult, %group, %one : index
        scf.if %first {{
          %x = memref.load %m[%i] : memref<16xi32>
          memref.store %x, %shared[%i] : {SHARED}
          gpu.barrier memfence [#gpu.address_space<workgroup>] scope <subgroup>
          %other = arith.xori %i, %one : index
          %y = memref.load %shared[%other] : {SHARED}
          memref.store %y, %m[%i] : memref<16xi32>
        }}"""
    source = kernel("%m: memref<16xi32>", body, block=16, attributions=f"workgroup(%shared: {SHARED})")
    x = np.arange(16, dtype=np.int32)
    check(source, [x], np.ma.array(x ^ 1, mask=x >= 4), 1, ["vulkan", "cpu", "object"])


COUNTING = kernel(
    "%total: memref<i32>",
    f"""%zero = arith.constant 0 : index
    %none = arith.constant 0 : i32
    %three = arith.constant 3 : i32
    memref.store %none, %shared[%i] : {SHARED}
    gpu.barrier
    %old = memref.atomic_rmw addi %three, %shared[%zero] : (i32, {SHARED}) -> i32
    gpu.barrier memfence [#gpu.address_space<workgroup>]
    %sum = memref.load %shared[%zero] : {SHARED}
    %before = memref.atomic_rmw addi %sum, %total[] : (i32, memref<i32>) -> i32""",
    block=16,
    attributions=f"workgroup(%shared: {SHARED})",
)


@pytest.mark.parametrize(
    ("target", "local_scope", "order"),
    [
        ("opencl1.2", DEVICE, SEQUENTIAL),
        ("opencl2.0", WORKGROUP, ACQUIRE_RELEASE),
        ("opencl3.0", WORKGROUP, ACQUIRE_RELEASE),
    ],
)
def test_opencl_gets_the_scopes_and_orders_that_its_version_promises(target, local_scope, order):
    assert constants_of("AtomicIAdd", COUNTING, target) == [(local_scope, 0, 3), (DEVICE, 0)]
    barriers = constants_of("ControlBarrier", COUNTING, target)
    assert barriers == [(WORKGROUP, WORKGROUP, order | LOCAL | GLOBAL), (WORKGROUP, WORKGROUP, order | LOCAL)]
    check(COUNTING, [np.array(0, np.int32)], np.array(16 * 48, np.int32), 1, target)


def test_a_fence_for_the_device_keeps_its_order_or_is_refused():
    source = kernel("", "spirv.MemoryBarrier <Device>, <SequentiallyConsistent|CrossWorkgroupMemory>")
    assert constants_of("MemoryBarrier", source, "opencl3.0") == [(DEVICE, SEQUENTIAL | GLOBAL)]
    assert "k.mlir:6:1: error: OpenCL 1.2 has no barrier or fence for a device" in refusal(source, "opencl1.2")


def coherent_bindings(source, **options):
    text = disassembly(source, emit=["spv"], **options)
    bindings = dict(re.findall(r"OpDecorate (%\w+) Binding (\d+)", text))
    return sorted(int(bindings[id]) for id in re.findall(r"OpDecorate (%\w+) Coherent", text))


STEPS = {
    "read": "%xN = memref.load %BUFFER[%i] : memref<?xi32>\nmemref.store %xN, %shared[%i] : " + SHARED,
    "write": "memref.store %n, %BUFFER[%i] : memref<?xi32>",
    "add": "%xN = memref.atomic_rmw addi %n, %BUFFER[%i] : (i32, memref<?xi32>) -> i32",
    "barrier": "gpu.barrier",
    "local": "gpu.barrier memfence [#gpu.address_space<workgroup>]",
    "fence": "spirv.MemoryBarrier <Device>, <AcquireRelease|UniformMemory>",
    "loop": "scf.for %k = %n to %m step %m : i32 {",
    "end": "}",
}


@pytest.mark.parametrize(
    ("steps", "may_overlap", "restricted"),
    [
        ("loop read:a barrier barrier end read:b write:b", [], []),  # as in a tiled product
        ("write:b barrier read:b", [1], [1]),
        ("write:b local read:b", [], []),
        ("write:b barrier read:a", [0, 1], []),
        ("read:b barrier write:b", [1], [1]),
        ("loop read:a barrier write:b end", [0, 1], [1]),
        ("add:b barrier add:b", [], []),
        ("add:b barrier read:a", [0], []),
        ("barrier read:b write:b barrier", [], []),
        ("fence read:b write:b fence", [1], [1]),
    ],
)
def test_only_buffers_that_a_barrier_orders_are_coherent(steps, may_overlap, restricted):
    pairs = [step.partition(":")[::2] for step in steps.split()]
    body = "\n".join(STEPS[name].replace("BUFFER", on).replace("xN", f"x{k}") for k, (name, on) in enumerate(pairs))
    parameters = "%a: memref<?xi32>, %b: memref<?xi32>, %n: i32, %m: i32"
    source = kernel(parameters, body, block=16, attributions=f"workgroup(%shared: {SHARED})")
    assert coherent_bindings(source) == may_overlap
    assert coherent_bindings(source, restrict=True) == restricted


def test_a_shader_keeps_what_it_declares_coherent():
    binary = glsl("""layout(binding = 0) buffer A { int a[]; };
        layout(binding = 1) coherent buffer B { int b[]; };
        layout(binding = 2) buffer C { int first; coherent int c[]; };
        void main() { b[0] = a[0]; barrier(); c[0] = a[1]; }""")
    assert coherent_bindings(binary) == [1, 2]
    assert constants_of("ControlBarrier", binary) == [(WORKGROUP, WORKGROUP, ACQUIRE_RELEASE | LOCAL)]


@pytest.mark.parametrize("is_kernel", [True, False])
def test_text_and_libraries_keep_what_they_declare_coherent(is_kernel):
    declared = [("0", ""), ("0", "{coherent}"), ("0, Coherent", "")]
    lines, body = [], ["%zero = spirv.Constant 0 : i32"]
    for n, (notes, attributes) in enumerate(declared):
        type = f"!spirv.ptr<!spirv.struct<(i32 [{notes}])>, StorageBuffer>"
        lines.append(f"spirv.GlobalVariable @b{n} bind(0, {n}) {attributes} : {type}")
        body.append(f"""%b{n} = spirv.mlir.addressof @b{n} : {type}
            %p{n} = spirv.AccessChain %b{n}[%zero] : {type}, i32 -> !spirv.ptr<i32, StorageBuffer>
            spirv.Store "StorageBuffer" %p{n}, %zero : i32""")
    lines += ['spirv.func @main() "None" {', *body, "spirv.Return }", 'spirv.EntryPoint "GLCompute" @main' * is_kernel]
    assert coherent_bindings("\n".join(["spirv.module Logical GLSL450 {", *lines, "}"])) == [1, 2]


def test_volatile_accesses_of_any_width_are_kept_apart():
    binary = glsl("""layout(binding = 0) volatile buffer A { double a[]; };
        void main() { a[1] = a[0] + a[0]; }""")
    assert len(constants_of("MemoryBarrier", binary)) == compiled(binary)["ll"].count(b"fence syncscope") == 3
    check(binary, [np.float64([2, 0])], np.float64([2, 4]), 1, ["cpu", "object"])
