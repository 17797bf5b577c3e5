"""Sizes and alignments, against C's and LLVM's own."""

import ctypes

import llvmlite.binding as llvm
import pytest

from spvforge.back.llvm.types import spell
from spvforge.ir.layout import footprint, has_natural_offsets, natural_offsets
from spvforge.ir.types import F32, F64, I8, I16, I32, I64, array, struct, vector

INNER = struct((I64, I8), None)
C_SCALARS = {I8: ctypes.c_int8, I16: ctypes.c_int16, I32: ctypes.c_int32, I64: ctypes.c_int64, F64: ctypes.c_double}


def in_c(type):
    if type.kind == "array":
        return in_c(type.element) * type.count
    if type.kind != "struct":
        return C_SCALARS[type]

    class Struct(ctypes.Structure):
        _fields_ = [(f"m{i}", in_c(member)) for i, member in enumerate(type.members)]

    return Struct


@pytest.mark.parametrize(
    "members", [(I8,), (I8, I32), (F64, I8), (I8, INNER, I16), (I16, array(INNER, 3, 0), array(I8, 3, 64))], ids=str
)
def test_a_struct_is_laid_out_as_in_c(members):
    expected = in_c(struct(members, None))
    offsets = tuple(getattr(expected, name).offset for name, _ in expected._fields_)
    assert footprint(struct(members, None)) == (ctypes.sizeof(expected), ctypes.alignment(expected))
    assert natural_offsets([footprint(member) for member in members]) == offsets
    assert has_natural_offsets(struct(members, offsets))
    assert not has_natural_offsets(struct(members, (*offsets[:-1], offsets[-1] + 8)))


@pytest.mark.parametrize(
    "type",
    [
        vector(F32, 3),
        array(vector(F32, 3), 2, 16),
        array(F32, 3, 16),
        INNER,
        struct((I64, I8), (0, 8)),
        struct((I8, I32), (0, 1)),
        struct((I32, I16), (32, 4)),
        struct((vector(F32, 3), F32), (0, 12)),
        struct((I8, array(F32, 2, 16)), (0, 1)),
    ],
    ids=str,
)
def test_a_stated_layout_is_that_of_its_spelling_in_llvm(type):
    module = llvm.parse_assembly(f"@g = external global {spell(type)}")
    spelled = module.get_global_variable("g").global_value_type
    data = llvm.create_target_data("e-i64:64")
    assert footprint(type, as_stated=True) == (data.get_abi_size(spelled), data.get_abi_alignment(spelled))
