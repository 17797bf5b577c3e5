"""Declares a kernel's blocks of push constants and uniforms as C structs, with checks of their offsets."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from spvforge.back.c.kernel_table import Reflected
from spvforge.back.c.launch_function import SCALAR_TYPES
from spvforge.back.c.text import comment, local_name
from spvforge.options import c_identifier

_SCALARS = SCALAR_TYPES | {
    f"{sign}i{bits}": f"{'u' * (sign == 'u')}int{bits}_t" for sign in "su" for bits in (8, 16, 32, 64)
}


class _Type(NamedTuple):
    """As in a declaration, which has the name between `base` and `lengths`."""

    base: str
    lengths: str
    size: int
    alignment: int


def declare_blocks(kernel: Reflected, taken: set[str]) -> list[str]:
    """`taken` has the names of the header's other structs, and gets these."""
    blocks = [("push_constants", kernel.get("push_constants"), kernel["push_constants_size"])]
    for argument in kernel["arguments"]:
        if block := argument.get("block"):
            name = block["name"] or f"binding{argument['binding']}"
            blocks.append((f"{name}_block", block, argument["fixed_size"]))
    strides = {name: stride for _, block, _ in blocks if block for name, stride in _strides_of_structs(block)}
    structs = _Structs(kernel["symbol"], taken, strides)
    for name, block, size in blocks:
        if block:
            structs.declare(name, block, size)
    return structs.lines


def _strides_of_structs(block: Reflected) -> Iterator[tuple[str, int]]:
    """Of those in arrays, each after its description."""
    for member in block["members"]:
        if struct := member.get("struct"):
            yield from _strides_of_structs(struct)
            yield from ((str(struct), stride) for stride in member["byte_strides"][-1:])


class _Structs:
    """All padding is spelled out, so that the layout does not depend on how a platform aligns 64 bits."""

    def __init__(self, symbol: str, taken: set[str], strides: dict[str, int]) -> None:
        self._strides = strides
        self._symbol = symbol
        self._taken = taken
        self._declared: dict[tuple[str, ...], str] = {}  # by the wanted name and the members
        self.lines: list[str] = []

    def declare(self, wanted: str, block: Reflected, least_size: int) -> _Type:
        members = sorted((each for each in block["members"] if each["size"]), key=lambda each: each["byte_offset"])
        names: set[str] = set()
        named = [local_name(each["name"] or f"member{block['members'].index(each)}", names) for each in members]
        limits = [*(each["byte_offset"] for each in members[1:]), math.inf]
        fields: list[str] = []
        offsets: dict[str, int] = {}
        end, alignment = 0, 1

        def pad_to(offset: int) -> None:
            if offset > end:
                fields.append(f"uint8_t {local_name(f'padding{end}', names)}[{offset - end}];")

        for name, member, limit in zip(named, members, limits):
            offset = member["byte_offset"]
            if limit == offset:  # Only a damaged binary has two there.
                continue
            type = self._type_of(member, limit - offset)
            pad_to(offset)
            is_plain = len(member["shape"]) < 2 and type.size == member["size"] and type.base != "uint8_t"
            fields.append(f"{type.base} {name}{type.lengths};{'' if is_plain else _remark(member)}")
            offsets[name], end, alignment = offset, offset + type.size, max(alignment, type.alignment)
        size = max(end, least_size, 1)
        size += -size % alignment
        pad_to(size)
        return _Type(self._named(wanted, fields, offsets, size), "", size, alignment)

    def _named(self, wanted: str, fields: list[str], offsets: dict[str, int], size: int) -> str:
        if (key := (wanted, *fields)) not in self._declared:
            name = c_identifier(f"{self._symbol}_{wanted}")
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            self._declared[key] = name
            checks = [f"offsetof({name}, {member}) == {offset} &&" for member, offset in offsets.items()]
            self.lines += [f"typedef struct {name} {{", *(f"    {field}" for field in fields), f"}} {name};"]
            self.lines += [f"typedef char {name}_is_checked[", *(f"    {check}" for check in checks)]
            self.lines.append(f"    sizeof({name}) == {size} ? 1 : -1];")
        return self._declared[key]

    def _type_of(self, member: Reflected, room: float) -> _Type:
        """The dimensions are in the order of memory. A member that C cannot put at its place is bytes."""
        dimensions = sorted(zip(member["byte_strides"], reversed(range(len(member["shape"])))))
        lengths = [member["shape"][-1 - position] for _, position in dimensions]
        strides = [stride for stride, _ in dimensions]
        if struct := member.get("struct"):
            size = strides[0] if strides else self._strides.get(str(struct), 0)  # so that one C type serves both uses
            type = self.declare(f"{struct['name'] or 'unnamed'}_struct", struct, size if size <= room else 0)
        elif scalar := _SCALARS.get(member["element"]):
            size = member["size"] - sum((length - 1) * stride for length, stride in zip(lengths, strides))
            type = _Type(scalar, "", size, size)
        else:
            return _bytes(member, room)
        for i, (length, stride) in enumerate(zip(lengths, strides)):
            if stride < type.size or stride % type.alignment:
                return _bytes(member, room)
            if stride > type.size:
                padded = f"struct {{ {type.base} value{type.lengths}; uint8_t padding[{stride - type.size}]; }}"
                type = _Type(padded, "", stride, type.alignment)
            is_line = not i and stride == type.alignment and length <= 4 and len(strides) > 1
            if is_line and strides[1] % stride == 0 and length * stride <= strides[1] <= 4 * max(stride, 4):
                length = strides[1] // stride  # A column of three has a fourth lane.
            type = type._replace(lengths=f"[{length}]{type.lengths}", size=length * stride)
        return type if type.size <= room and member["byte_offset"] % type.alignment == 0 else _bytes(member, room)


def _bytes(member: Reflected, room: float) -> _Type:
    size = int(min(member["size"], room))
    return _Type("uint8_t", f"[{size}]", size, 1)


def _remark(member: Reflected) -> str:
    strides = member["byte_strides"]
    is_transposed = len(strides) > 1 and strides[-2] < strides[-1]
    return f" /* {comment(member['type'])}{', by rows' if is_transposed else ''} */"
