"""Sums of products of bytes use a target's instruction, whether they were written with it or not."""

import re

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import disassembly

WORDS = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 16), np.int32)
WORDS[:, 0], WORDS[:, 1] = -1, np.int32(-0x7F7F7F80)
PACKED, WITH_BYTES = "vulkan1.3", "vulkan1.3+Int8+StorageBuffer8BitAccess"


def instructions(source, target):
    return re.findall(r"Op(\w*Dot|IMul|ShiftLeftLogical)\b", disassembly(source, target))


@pytest.mark.parametrize(("name", "left", "right"), [("SDot", "i1", "i1"), ("UDot", "u1", "u1"), ("SUDot", "i1", "u1")])
def test_the_instructions_of_spirv(name, left, right):
    body = f"""%x = memref.load %a[%i] : memref<16xi32>
        %y = memref.load %b[%i] : memref<16xi32>
        %r = spirv.{name} %x, %y, <PackedVectorFormat4x8Bit> : i32 -> i32
        memref.store %r, %b[%i] : memref<16xi32>"""
    source = kernel("%a: memref<16xi32>, %b: memref<16xi32>", body, 16)
    expected = (np.int32(WORDS[0].view(left)) * WORDS[1].view(right)).reshape(16, 4).sum(1, np.int32)
    check(source, [WORDS[0], WORDS[1].copy()], expected, targets=[PACKED, "vulkan1.1"])
    assert instructions(source, PACKED) == [name]
    assert name not in instructions(source, None)


@pytest.mark.parametrize("target", [PACKED, WITH_BYTES, "vulkan1.2+DotProduct+DotProductInput4x8Bit"])
@pytest.mark.parametrize("total", ["i32", "i16"])
def test_extend_multiply_and_reduce(total, target):
    bytes, wide = "vector<8xi8>", f"vector<8x{total}>"
    body = f"""%x = memref.load %a[%i] : memref<8x{bytes}>
        %y = memref.load %b[%i] : memref<8x{bytes}>
        %start = memref.load %c[%i] : memref<8x{total}>
        %u = arith.extui %x : {bytes} to {wide}
        %s = arith.extsi %y : {bytes} to {wide}
        %products = arith.muli %u, %s : {wide}
        %r = vector.reduction <add>, %products, %start : {wide} into {total}
        memref.store %r, %c[%i] : memref<8x{total}>"""
    source = kernel(f"%a: memref<8x{bytes}>, %b: memref<8x{bytes}>, %c: memref<8x{total}>", body, 8)
    a, b = WORDS.view(np.int8).reshape(2, 8, 8)
    start = np.arange(8, dtype=f"int{total[1:]}")
    check(source, [a, b, start], (start + (np.int32(a.view(np.uint8)) * b).sum(1)).astype(start.dtype), targets=target)
    found = instructions(source, target)
    assert found.count("SUDot") == 2
    assert total == "i16" or "ShiftLeftLogical" not in found


def test_a_contraction_of_16_bits():
    type, maps = "vector<4xi16>", "affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>"
    body = f"""%x = memref.load %a[%i] : memref<8x{type}>
        %y = memref.load %b[%i] : memref<8x{type}>
        %start = memref.load %c[%i] : memref<8xi32>
        %r = vector.contract {{indexing_maps = [{maps}], iterator_types = ["reduction"]}} %x, %y, %start
          : {type}, {type} into i32
        memref.store %r, %c[%i] : memref<8xi32>"""
    source = kernel(f"%a: memref<8x{type}>, %b: memref<8x{type}>, %c: memref<8xi32>", body, 8)
    (a, b), start = WORDS.view(np.int16).reshape(2, 8, 4), np.arange(8, dtype=np.int32)
    check(source, [a, b, start], start + (np.int32(a) * b).sum(1, np.int32), targets=[PACKED, "vulkan1.3+Int16"])
    assert instructions(source, "vulkan1.3+Int16").count("SDot") == 2
