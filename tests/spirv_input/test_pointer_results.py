"""Instructions that give a result through a pointer or take one from it, and OpenCL's `select`."""

import numpy as np
import pytest

from harness import assert_same, check, check_elementwise
from spirv_input.binaries import glsl, rewritten

TARGETS = ("vulkan", "opencl", "cpu")


@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_modf_and_frexp(type, dtype):
    a = dtype([2.75, -2.75, 0.0, -0.0, 1, -0.3, 1e30, -3e-30, 8])
    body = f"""%whole = spirv.Variable : !spirv.ptr<{type}, Function>
        %r0 = spirv.GL.Modf %a, %whole : {type}, !spirv.ptr<{type}, Function> -> {type}
        %r1 = spirv.Load "Function" %whole : {type}
        %power = spirv.Variable : !spirv.ptr<i32, Function>
        %r2 = spirv.GL.Frexp %a, %power : {type}, !spirv.ptr<i32, Function> -> {type}
        %r3 = spirv.Load "Function" %power : i32"""
    check_elementwise(body, [a], [*np.modf(a), *np.frexp(a)], TARGETS)


def test_select_takes_any_bit_of_a_scalar_and_the_top_bit_of_a_lane():
    a, b, c = np.float32([1, 2, 3, 4]), np.float32([5, 6, 7, 8]), np.int32([0, 1, -1, -(2**31)])
    lanes = "\n".join(
        f"%v{x} = vector.broadcast %{x} : {t} to vector<2x{t}>" for x, t in zip("abc", ["f32", "f32", "i32"])
    )
    body = f"""%r0 = "spirv.CL.select"(%a, %b, %c) : (f32, f32, i32) -> f32
        {lanes}
        %v = "spirv.CL.select"(%va, %vb, %vc) : (vector<2xf32>, vector<2xf32>, vector<2xi32>) -> vector<2xf32>
        %r1 = vector.extract %v[1] : f32 from vector<2xf32>"""
    check_elementwise(body, [a, b, c], [np.where(c != 0, b, a), np.where(c < 0, b, a)], TARGETS)


def test_atomic_loads():
    binary = glsl("""#extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer N { int n[]; };
        layout(binding = 1) buffer F { float f[]; };
        shared int total;
        void main() {
          uint i = gl_LocalInvocationID.x;
          total = 0;
          barrier();
          atomicAdd(total, atomicLoad(n[i], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire));
          barrier();
          n[i] += atomicLoad(total, gl_ScopeWorkgroup, 0, 0);
          f[i + 4] = atomicLoad(f[3 - i], gl_ScopeDevice, 0, 0);
        }""")
    n, f = np.int32([1, -2, 30, 400]), np.float32([0.5, -0.0, np.inf, 3, 0, 0, 0, 0])
    expected = [n + n.sum(dtype=np.int32), np.concatenate([f[:4], f[3::-1]])]
    check(binary, [n, f], expected, 1, ["vulkan", "cpu", "object"])
    for program in (rewritten(binary), rewritten(binary, target="opencl2.0")):
        for output, values in zip(program.run([n, f]), expected):
            assert_same(output, values, program.device)
