"""Spells types and constants in LLVM IR.

With no target named, LLVM aligns `i64` to 4 bytes. So memory is never addressed through these types, only by bytes.
"""

import re
import struct
from functools import lru_cache

from spvforge.interning import RECENT
from spvforge.ir import types
from spvforge.ir.floats import float_value
from spvforge.ir.layout import footprint, has_natural_offsets
from spvforge.ir.nodes import Value, signed
from spvforge.ir.types import BF16, BOOL, F16, F32, F64, Type

_FLOATS = {F16: "half", BF16: "bfloat", F32: "float", F64: "double"}


@lru_cache(RECENT)
def spell(type: Type) -> str:
    if type.kind in ("int", "void"):
        return type.name
    if type.kind == "float":
        return _FLOATS[type]
    if type.kind == "pointer":
        return "ptr"
    if type.kind == "vector":
        return f"<{type.count} x {spell(type.element)}>"
    if type.kind == "array":
        padding = _element_padding(type)
        element = f"<{{ {spell(type.element)}, [{padding} x i8] }}>" if padding else spell(type.element)
        return f"[{type.count} x {element}]"
    members = ", ".join(f"[{part} x i8]" if isinstance(part, int) else spell(part[1]) for part in _fields(type))
    return f"{{ {members} }}" if _is_natural(type) else f"<{{ {members} }}>"


def mangle(type: Type) -> str:
    """A type as the name of an overloaded intrinsic has it."""
    if type.kind == "vector":
        return f"v{type.count}{mangle(type.element)}"
    return "p0" if type.kind == "pointer" else type.name


def _element_padding(array: Type) -> int:
    return max(0, array.stride - footprint(array.element, as_stated=True).size)


def _is_natural(struct: Type) -> bool:
    return has_natural_offsets(struct, as_stated=True)


@lru_cache(RECENT)
def _fields(type: Type) -> list[tuple[int, Type] | int]:
    """A struct's members, each with its index, in the order of their offsets; and the bytes of padding between."""
    if type.offsets is None or _is_natural(type):
        return list(enumerate(type.members))
    fields: list[tuple[int, Type] | int] = []
    end = 0
    for offset, index in sorted((offset, index) for index, offset in enumerate(type.offsets)):
        if offset > end:
            fields.append(offset - end)
        fields.append((index, type.members[index]))
        end = max(offset, end) + footprint(type.members[index], as_stated=True).size
    return fields


def part_path(type: Type, index: int) -> str:
    """The indices of a member or element in `extractvalue` and `insertvalue`."""
    if type.kind == "struct":
        return str(_fields(type).index((index, type.members[index])))
    return f"{index}, 0" if _element_padding(type) else str(index)


def spell_scalar(value: Value) -> str:
    type, bits = value.type, value.literal
    if type is BOOL:
        return "true" if bits else "false"
    if type.kind == "int":
        return str(signed(value))
    if type is F32:  # written as the double of the same value; converting a NaN in Python could change its bits
        if bits & 0x7F800000 != 0x7F800000:
            return "0x" + struct.pack(">d", float_value(bits, F32)).hex().upper()
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    if type.bits == 16:
        return f"0xH{bits:04X}" if type is F16 else f"0xR{bits:04X}"
    return f"0x{bits:016X}"


def spell_constant(value: Value) -> str:
    type = value.type
    if value.op in ("const", "spec"):
        return spell_scalar(value.args[0] if value.args else value)
    if value.op == "undef":
        return "null" if type.kind == "pointer" else "zeroinitializer"
    parts = [f"{spell(part.type)} {spell_constant(part)}" for part in value.args]
    if type.kind == "vector":
        return f"<{', '.join(parts)}>"
    if type.kind == "array":
        if padding := _element_padding(type):
            filler = f"[{padding} x i8]"
            parts = [
                f"<{{ {spell(type.element)}, {filler} }}> <{{ {part}, {filler} zeroinitializer }}>" for part in parts
            ]
        return f"[{', '.join(parts)}]"
    fields = ", ".join(
        f"[{part} x i8] zeroinitializer" if isinstance(part, int) else parts[part[0]] for part in _fields(type)
    )
    return f"{{ {fields} }}" if _is_natural(type) else f"<{{ {fields} }}>"


def image(value: Value) -> bytes:
    """A constant's bytes in memory."""
    data = bytearray(types.size_of(value.type))
    if value.op in ("const", "spec"):
        return (value.args[0] if value.args else value).literal.to_bytes(len(data), "little")
    for i, part in enumerate(value.args):
        start = types.offsets_of(value.type)[i] if value.type.kind == "struct" else i * types.stride_of(value.type)
        data[start : start + types.size_of(part.type)] = image(part)
    return bytes(data)


def quote(text: str | bytes) -> str:
    data = text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%02X" % match[0][0], data).decode() + '"'


def symbol(name: str) -> str:
    return f"@{name}" if re.fullmatch(r"[A-Za-z_.$][\w.$]*", name, re.ASCII) else f"@{quote(name)}"
