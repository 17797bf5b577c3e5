"""Pointers that were cast, as LLVM emits them: arithmetic in bytes, and accesses of another width."""

import numpy as np
import pytest

from harness import build
from spirv_input.test_opencl import module, results

TYPES = """%short = OpTypeInt 16 0; %long = OpTypeInt 64 0; %3 = OpConstant %int 3; %4 = OpConstant %int 4;
  %20 = OpConstant %int 20
  %pair = OpTypeArray %int %2; %four = OpTypeVector %int 4; %item = OpTypeStruct %pair %int %four
  %global_char = OpTypePointer CrossWorkgroup %char; %private_char = OpTypePointer Function %char
  %global_short = OpTypePointer CrossWorkgroup %short; %private_short = OpTypePointer Function %short
  %private_long = OpTypePointer Function %long"""
ITEMS = np.random.default_rng(0).integers(0, 256, 96, np.uint8)
COPY = "%variable = OpVariable %private_item Function; OpCopyMemory %variable %items; %far = OpLoad %int %out; "


def word_at(offset, data=ITEMS):
    return int(data[offset : offset + 4].view(np.int32)[0])


def test_a_pointer_to_the_first_member_reaches_the_others():
    body = """%first = OpBitcast %private_int %variable; %place = OpPtrAccessChain %private_int %first %7"""
    assert results(module(TYPES, COPY + body), ITEMS) == {word_at(28)}


def test_bytes_from_an_element_that_is_chosen_at_run_time():
    body = """%far = OpLoad %int %out; %own = OpPtrAccessChain %global_item %items %far
      %bytes = OpBitcast %global_char %own; %back = OpSNegate %int %4
      %moved = OpPtrAccessChain %global_char %bytes %back; %place = OpBitcast %global_int %moved"""
    assert results(module(TYPES, body), ITEMS, 2) == {word_at(60)}


@pytest.mark.parametrize("element", ["OpTypeArray %int %7", "OpTypeArray %char %7", "OpTypeVector %char 4"])
def test_a_word_at_any_byte(element):
    types = f"%item = {element}; %global_char = OpTypePointer CrossWorkgroup %char"
    body = """%far = OpLoad %int %out; %bytes = OpBitcast %global_char %items
      %moved = OpPtrAccessChain %global_char %bytes %far; %place = OpBitcast %global_int %moved"""
    items = ITEMS.view(np.int32) if "%int" in element else ITEMS
    for offset in (8, 27):
        assert results(module(types, body), items, offset) == {word_at(offset)}


def test_narrower_and_wider_stores_to_a_variable():
    body = """%bytes = OpBitcast %private_char %variable; %moved = OpPtrAccessChain %private_char %bytes %20
      %wide = OpBitcast %private_long %variable; %both = OpLoad %long %wide
      %later = OpPtrAccessChain %private_long %wide %2; OpStore %later %both
      %halves = OpBitcast %private_short %moved; %upper = OpPtrAccessChain %private_short %halves %1
      %half = OpUConvert %short %far; OpStore %upper %half; %place = OpBitcast %private_int %moved"""
    expected = np.concatenate([ITEMS[4:6], np.int16([-3]).view(np.uint8)])
    assert results(module(TYPES, COPY + body), ITEMS, -3) == {word_at(0, expected)}


@pytest.mark.parametrize(("size", "copied"), [(20, 4), (18, 2), (7, 0)])
def test_a_copy_of_some_bytes(size, copied):
    """From the second item, over the padding and into the vector of the first."""
    body = """%second = OpPtrAccessChain %global_item %items %1; %bytes = OpBitcast %private_char %variable
      OpCopyMemorySized %bytes %second %size Aligned 16; %place = OpAccessChain %private_int %variable %2 %0"""
    expected = np.concatenate([ITEMS[48 : 48 + copied], ITEMS[16 + copied : 20]])
    assert results(module(f"{TYPES}; %size = OpConstant %int {size}", COPY + body), ITEMS) == {word_at(0, expected)}


def test_a_copy_skips_the_padding_after_an_array():
    types = """%long = OpTypeInt 64 0; %3 = OpConstant %int 3; %24 = OpConstant %int 24; %three = OpTypeArray %int %3
      %part = OpTypeStruct %long %three; %item = OpTypeArray %part %2; %private_long = OpTypePointer Function %long"""
    body = """%second = OpPtrAccessChain %global_item %items %1; OpCopyMemorySized %variable %second %24
      %next = OpAccessChain %private_long %variable %far %0; %place = OpBitcast %private_int %next"""
    assert results(module(types, COPY + body), ITEMS, 1) == {word_at(24)}


def test_a_vector_of_three_is_copied_as_four_for_vulkan():
    types = """%three = OpTypeVector %int 3; %four = OpTypeVector %int 4; %item = OpTypeStruct %three %int
      %private_four = OpTypePointer Function %four"""
    body = """%wide = OpBitcast %private_four %variable; %old = OpLoad %four %wide
      %new = OpVectorShuffle %four %old %old 2 1 0 {}; OpStore %wide %new
      %place = OpAccessChain %private_int %variable {}"""
    for path, offset in (("%0 %0", 8), ("%1", 16)):
        program = build(module(types, COPY + body.format(0xFFFFFFFF, path)), "cpu:vulkan1.1")
        assert program.run([ITEMS, np.int32([0])])[1][0] == word_at(offset)


def test_bytes_of_a_packed_variable():
    types = "%item = OpTypeStruct %char %int; %private_char = OpTypePointer Function %char"
    body = """%variable = OpVariable %private_item Function; %member = OpAccessChain %private_int %variable %1
      OpStore %member %7; %bytes = OpBitcast %private_char %variable; %moved = OpPtrAccessChain %private_char %bytes %1
      %place = OpBitcast %private_int %moved"""
    assert results(module(types, body, "OpDecorate %item CPacked"), ITEMS) == {7}


def test_a_member_that_is_chosen_at_run_time():
    body = "%all = OpBitcast %private_int %variable; %place = OpPtrAccessChain %private_int %all %far"
    assert [results(module(TYPES, COPY + body), ITEMS, i) for i in (1, 2, 5)] == [{word_at(4 * i)} for i in (1, 2, 5)]


def test_a_copy_whose_size_is_known_only_at_run_time():
    body = """%second = OpPtrAccessChain %global_item %items %1; OpCopyMemorySized %variable %second %far Aligned 4
      %place = OpAccessChain %private_int %variable %1"""
    assert results(module(TYPES, COPY + body), ITEMS, 11) == {word_at(0, np.append(ITEMS[40:43], ITEMS[11]))}


def test_a_store_to_a_part_of_a_scalar_in_a_buffer():
    body = """%far = OpLoad %int %out; %half = OpUConvert %short %far; %lower = OpBitcast %global_short %items
      OpStore %lower %half; %place = OpBitcast %global_int %items"""
    assert results(module(TYPES, body), ITEMS, 0x1234) == {word_at(0) & ~0xFFFF | 0x1234}
