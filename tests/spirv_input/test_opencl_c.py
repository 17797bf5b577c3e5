"""Kernels in OpenCL C, as clang compiles them: their parameters, pointers, conversions and library functions."""

import ctypes
import json

import numpy as np
import pytest

from harness import assert_same, build, check_elementwise
from harness.compiling import compiled, refusal
from harness.devices.cpu import load_text
from spirv_input.binaries import opencl_c, rewritten

VULKAN = "vulkan1.2+Int64+Float64+GroupNonUniformArithmetic"
WORDS = np.random.default_rng(0).integers(0, 1 << 32, 32, np.uint32)


def outputs(source, arguments, block=1, level=2, devices=("cpu", "vulkan")):
    """The last argument after a run, on each device."""
    binary = opencl_c(f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}", level)
    for device in devices:
        on_gpu = {"vulkan": {"target": VULKAN}, "opencl": {}}
        program = rewritten(binary, **on_gpu[device]) if device in on_gpu else build(binary, device)
        yield device, program.run(arguments, block=block)[-1]


def expect(source, arguments, expected, **options):
    for device, found in outputs(source, arguments, **options):
        assert_same(found, np.asarray(expected, found.dtype), device)


@pytest.mark.parametrize(("level", "devices"), [(0, ["cpu"]), (2, ["object", "opencl", "vulkan"])])
def test_local_parameters_and_structs_by_value(level, devices):
    source = """typedef struct { char first; short steps[3]; } Settings;
      kernel void k(local int *wide, Settings s, local char *unused, local uchar *narrow, int3 v, global int *out) {
        int i = get_local_id(0);
        wide[i] = 1000 * i; narrow[i] = s.steps[i % 3];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = wide[4 - i] + narrow[(i + 1) % 5] + s.first * v.z;
      }"""
    settings, i = np.int16([2, 10, 20, 30]).view(np.uint8), np.arange(5)
    expected = 1000 * (4 - i) + 10 * ((i + 1) % 5 % 3 + 1) + 2 * 7
    arguments = [20, settings, 1, 5, np.int32([1, 1, 7, 1]), np.zeros(5, np.int32)]
    expect(source, arguments, expected, block=5, level=level, devices=devices)


def test_neighbours_store_bytes_into_words_that_are_also_read_whole():
    source = """kernel void k(global uint *words) {
      int i = get_local_id(0);
      ((global uchar *)words)[i] = words[8 + i] >> 8;
    }"""
    expected = np.concatenate([(WORDS[8:24] >> 8).astype(np.uint8).view(np.uint32), WORDS[4:]])
    expect(source, [WORDS], expected, block=16)


def test_pointers_to_one_buffer_are_equal_where_that_can_be_known():
    source = "kernel void k(global int *a, global int *b, global int *out) { *out = a + 2 == b ? 1 : 2; }"
    data, out = np.zeros(8, np.int32), np.int32([0])
    expect(source, [data, data[2:], out], [1], devices=("cpu", "opencl"))
    expect(source, [data, data[3:], out], [2], devices=["cpu"])
    assert "Vulkan cannot tell whether those overlap" in refusal(opencl_c(source), VULKAN)


def test_a_distance_in_one_buffer_bounds_a_walk_in_another():
    source = """kernel void k(global const int *text, global int *out) {
      global const int *end = text;
      while (*end) end++;
      for (global int *p = out, *last = out + (end - text); p != last; p++) *p = 7;
    }"""
    expect(source, [np.int32([3, 1, 0]), np.zeros(3, np.int32)], [7, 7, 0], level=0, devices=["vulkan"])


def test_a_pointer_that_walks_over_a_local_array():
    source = """kernel void k(int n, global int *x) {
      local int tile[8];
      tile[get_local_id(0)] = x[get_local_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (local int *p = tile; p != tile + n; p++) x[get_local_id(0)] += *p;
    }"""
    expect(source, [3, WORDS[:8]], WORDS[:8] + WORDS[:3].sum(dtype=np.uint32), block=8)


@pytest.mark.parametrize("level", [0, 2])
def test_a_library_takes_and_gives_any_pointer(level):
    source = """typedef struct { char tag; int keys[3]; } Node;
      int key(private Node *own, local int *shared, int i) { return own[1].keys[i] + shared[i]; }
      global int *later(global int *p, global int *q, int i) { return i ? p + i : q; }"""
    library = load_text(compiled(opencl_c(source, level))["ll"])
    library.later.restype = ctypes.c_void_p
    start, other = (ctypes.c_void_p(WORDS[i:].ctypes.data) for i in (0, 16))
    assert library.key(start, other, 2) % 2**32 == (int(WORDS[7]) + int(WORDS[18])) % 2**32
    assert [library.later(start, other, i) for i in (0, -3)] == [other.value, start.value - 12]


def test_the_reflection_follows_a_pointer_through_memory():
    source = """kernel void k(global int *a, global int *b, global const int *c, global int *d, int n) {
      global int *both[2] = {a, b};
      *both[n] = *c;
    }"""
    (kernel,) = json.loads(compiled(opencl_c(source, 0))["json"])["kernels"]
    assert [each["access"] for each in kernel["arguments"][:4]] == ["write", "write", "read", "none"]


@pytest.mark.parametrize("type", ["uchar", "int", "ulong"])
def test_floats_saturate(type):
    dtype = np.dtype({"uchar": "u1", "int": "i4", "ulong": "u8"}[type])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = np.float32([low, high, 0.5, -0.5, 2.5, -1.5, 1e30, -1e30])
    x = np.float32([*edges, *np.nextafter(edges, 0), np.inf, -np.inf, np.nan])
    source = f"""kernel void k(global const float *x, global {type} *out) {{
      int i = get_local_id(0);
      out[2 * i] = convert_{type}_sat(x[i]); out[2 * i + 1] = convert_{type}_sat_rtp(x[i]);
    }}"""
    whole = np.nan_to_num(np.column_stack([np.trunc(x), np.ceil(x)])).ravel()
    expected = np.array([min(max(int(each), low), high) for each in whole], dtype)
    expect(source, [x, np.zeros_like(expected)], expected, block=len(x))


def test_integers_saturate():
    """In the dialect, because clang takes the operand's sign to be the opposite of the result's."""
    body = """%r0 = spirv.SConvert %a {saturated_conversion} : i32 to i8
      %r1 = spirv.UConvert %a {saturated_conversion} : i32 to i16
      %r2 = spirv.SatConvertSToU %a : i32 to i8
      %r3 = spirv.SatConvertSToU %a : i32 to i64
      %r4 = spirv.SatConvertUToS %a : i32 to i32
      %r5 = spirv.SatConvertUToS %a : i32 to i64"""
    x = np.int32([0, 127, 128, 255, 256, -1, -128, -129, 65536, 2**31 - 1, -(2**31)])
    u = x.view(np.uint32)
    narrower = [np.int8(x.clip(-128, 127)), np.uint16(u.clip(0, 65535)), np.uint8(x.clip(0, 255))]
    others = [np.int64(x.clip(0)), np.int32(u.clip(0, 2**31 - 1)), np.int64(u)]
    check_elementwise(body, [x], narrower + others, ("vulkan", "cpu"))


def test_halves_in_memory():
    source = """kernel void k(global const half *h, global const float *x, global half *out) {
      vstorea_half3(vload_half3(1, h) + vload_half(4, h), 0, out);
      vstore_half_rtz(x[0], 3, out); vstore_half2_rtp(vload2(0, x), 2, out);
      out[6] = convert_half(x[0]); out[7] = convert_half_rtn(x[1]); out[8] = convert_half(as_uint(x[1]) >> 16);
    }"""
    h, x = np.arange(8, dtype=np.float16), np.float32([2051.5, -2049])
    expected = [7, 8, 9, 2050, 2052, -2048, 2052, -2050, np.float16(x[1].view(np.uint32) >> 16)]
    expect(source, [h, x, np.zeros(9, np.float16)], expected)


def test_the_atomics_that_clang_leaves_as_calls():
    source = """kernel void k(global int *out) {
      int i = get_local_id(0) - 3;
      atomic_inc(out); atomic_dec(out + 1); atomic_min(out + 2, i); atomic_max((global uint *)out + 3, i);
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atomic_add(out + 4, atomic_xchg(out + 5, 10));
    }"""
    expect(source, [np.zeros(6, np.int32)], [8, -8, -3, -1, 70, 10], block=8)


def test_shuffles_and_other_functions():
    source = """kernel void k(int4 a, int4 b, uint2 mask, float2 x, global int *out) {
      prefetch(out, 4);
      vstore2(shuffle(a, mask), 0, out); vstore2(shuffle2(a, b, mask), 1, out);
      out[4] = upsample((short)-a.x, (ushort)b.x); out[5] = hypot(x.x, x.y) * 0x1p-100f;
    }"""
    arguments = [np.int32([1, 2, 3, 4]), np.int32([5, 6, 7, 8]), np.uint32([6, 9]), np.float32([3, 4]) * 2.0**100]
    expect(source, [*arguments, np.zeros(6, np.int32)], [3, 2, 7, 2, -65536 + 5, 5])


def test_demoted_doubles_keep_their_bytes():
    source = """typedef struct { char tag; double x; } Item;
      kernel void k(Item item, global double *out) { Item two[2] = {item, item}; out[1] = two[item.tag].x * out[0]; }"""
    item = np.array([(1, 1.5)], np.dtype("i1, f8", align=True)).view(np.uint8)
    program = rewritten(opencl_c(source), target="vulkan1.1", demote_f64=True)
    assert list(program.run([item, np.float64([3, 0])])[1]) == [3, 4.5]


def test_a_sum_over_a_subgroup():
    source = "kernel void k(global int *x) { x[get_local_id(0)] = sub_group_reduce_add(x[get_local_id(0)]); }"
    expect(source, [np.int32([1, 20, 300, 4000])], [4321] * 4, block=4)


def test_addresses_of_32_bits():
    source = "kernel void k(global int *x, int n) { global int *p = x; while (n--) p += *p; *p = 9; }"
    for level in (0, 2):
        program = build(opencl_c(source, level, "spirv32"), "cpu")
        assert list(program.run([np.int32([2, 0, 1, 0]), 2])[0]) == [2, 0, 1, 9]


@pytest.mark.parametrize(
    ("message", "source"),
    [
        ("a buffer cannot hold a pointer", "kernel void k(global int *global *p) { **p = 1; }"),
        ("a number from outside the kernel", "kernel void k(ulong n) { *(global int *)n = 1; }"),
        ("a number from outside", "kernel void k(global int *p, ulong n) { *(n ? (global int *)n : p) = 1; }"),
        ("can only be read", "global int count = 1; kernel void k(global int *p) { *p = count++; }"),
    ],
)
def test_refusals(message, source):
    found = refusal(opencl_c(source))
    assert message in found
    assert " at word " in found
