"""The memory of a shader's types: the members of its blocks, Vulkan's rules for those, and its workgroup memory."""

from typing import Any, NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.words import Instruction, corrupt
from spvforge.ir.layout import round_up
from spvforge.shaders.shader import Constants

_FLOAT_ENCODINGS = {"BFloat16KHR": "bf16", "Float8E4M3EXT": "f8E4M3FN", "Float8E5M2EXT": "f8E5M2"}
_ARRAYS = ("TypeArray", "TypeRuntimeArray")


class Dimension(NamedTuple):
    kind: str  # "array", "matrix" for its columns, or "vector"
    length: int | None  # None for a runtime array, and where the defaults give no length
    stride: int  # in bytes


class Struct(NamedTuple):
    name: str
    members: tuple["Member", ...]
    size: int  # to the end of its last byte, without a runtime array
    member_count: int  # with those of the structs in it
    depth: int


class Member(NamedTuple):
    name: str
    offset: int
    dimensions: tuple[Dimension, ...]  # in the order in which the shader indexes them
    element: str | Struct  # a scalar is named as in MLIR, with its sign
    element_size: int

    @property
    def size(self) -> int:
        if not all(each.length for each in self.dimensions):
            return 0
        return self.element_size + sum(((each.length or 1) - 1) * each.stride for each in self.dimensions)


class Layouts:
    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._known = constants.shader.known
        self._structs: dict[int, Struct] = {}
        self._footprints: dict[int, tuple[int, int] | None] = {}

    def part(self, type: Instruction, position: int = 0) -> Instruction:
        """The type that is an operand of `type`. Only a pointer may be defined after its use."""
        found = self._known.defining(type.values[position])
        if not found.name.startswith("Type") or (found.at >= type.at and found.name != "TypePointer"):
            raise corrupt(f"%{found.id} is not a type that is defined before this one", type.at)
        return found

    def length(self, array: Instruction) -> int | None:
        length = self._constants.integer(array.values[1]) if array.name == "TypeArray" else None
        return length if length and length < 1 << 31 else None

    def struct(self, type: Instruction) -> Struct:
        if type.id not in self._structs:
            members = tuple(self._member(type, i) for i in range(len(type.operands)))
            inner = [member.element for member in members if isinstance(member.element, Struct)]
            self._structs[type.id] = Struct(
                self._known.names.get(type.id, ""),
                members,
                max((member.offset + member.size for member in members), default=0),
                len(members) + sum(each.member_count for each in inner),
                1 + max((each.depth for each in inner), default=0),
            )
        return self._structs[type.id]

    def _member(self, struct: Instruction, position: int) -> Member:
        known = self._known
        stated = known.decorated(struct.id, position)
        type = self.part(struct, position)
        dimensions = []
        while type.name in _ARRAYS:
            dimensions.append(
                Dimension("array", self.length(type), known.decorated(type.id).get("ArrayStride", [0])[0])
            )
            type = self.part(type)
        matrix, type = (type, self.part(type)) if type.name == "TypeMatrix" else (None, type)
        vector, type = (type, self.part(type)) if type.name == "TypeVector" else (None, type)
        element = self.struct(type) if type.name == "TypeStruct" else scalar_name(type)
        size = element.size if isinstance(element, Struct) else _scalar_size(type)
        along_column = size
        if matrix:
            apart = stated.get("MatrixStride", [0])[0]
            along_row, along_column = (size, apart) if "RowMajor" in stated else (apart, size)
            dimensions.append(Dimension("matrix", matrix.values[1], along_row))
        if vector:
            dimensions.append(Dimension("vector", vector.values[1], along_column))
        name = known.member_names.get((struct.id, position), "")
        return Member(name, stated.get("Offset", [0])[0], tuple(dimensions), element, size)

    def workgroup_size_of(self, type: Instruction) -> int | None:
        """Its bytes in workgroup memory, which Vulkan counts as in a storage buffer. None if it has no size."""
        if "Block" in self._known.decorated(type.id) and type.name == "TypeStruct":
            return self.struct(type).size
        footprint = self._footprint(type)
        return footprint[0] if footprint else None

    def _footprint(self, type: Instruction) -> tuple[int, int] | None:
        """Its size and its alignment."""
        if type.id not in self._footprints:
            self._footprints[type.id] = self._new_footprint(type)
        return self._footprints[type.id]

    def _new_footprint(self, type: Instruction) -> tuple[int, int] | None:
        if type.name == "TypeStruct":
            end, widest = 0, 1
            for position in range(len(type.operands)):
                if not (member := self._footprint(self.part(type, position))):
                    return None
                end, widest = round_up(end, member[1]) + member[0], max(widest, member[1])
            return round_up(end, widest), widest
        if type.name not in (*_ARRAYS, "TypeMatrix", "TypeVector"):
            return _scalar_size(type), _scalar_size(type)
        count = self.length(type) if type.name in _ARRAYS else type.values[1]
        if not count or not (part := self._footprint(self.part(type))):
            return None
        if type.name == "TypeVector":
            return count * part[0], round_up(count, 2) * part[0]
        return count * round_up(*part), part[1]


def scalar_name(type: Instruction) -> str:
    """A pointer is the address of a buffer, and a boolean takes a word."""
    if type.name == "TypeInt":
        return f"{'s' if type.values[1] else 'u'}i{type.values[0]}"
    if type.name == "TypeFloat":
        return _FLOAT_ENCODINGS.get(type.values[-1], f"f{type.values[0]}")
    return f"ui{8 * _scalar_size(type)}"


def _scalar_size(type: Instruction) -> int:
    if type.name in ("TypeInt", "TypeFloat"):
        return max(1, int(type.values[0]) // 8)
    return 8 if "Pointer" in type.name else 4


def follows_standard_rules(block: Struct, is_uniform: bool, is_relaxed: bool) -> bool:
    """Whether every device takes this layout ("Offset and Stride Assignment" in Vulkan's specification)."""
    alignments: dict[int, int | None] = {}  # by the identity of a struct, which may occur very often

    def of_struct(struct: Struct) -> int | None:
        """Its alignment, or None if it breaks a rule."""
        if id(struct) not in alignments:
            alignments[id(struct)] = of_members(struct)
        return alignments[id(struct)]

    def of_members(struct: Struct) -> int | None:
        end, widest = 0, 16 if is_uniform else 1
        for member in sorted(struct.members, key=lambda each: each.offset):
            alignment = of_struct(member.element) if isinstance(member.element, Struct) else member.element_size
            if alignment is None:
                return None
            outer = list(member.dimensions)
            if lines := [each for each in outer if each.kind != "array"]:
                outer.remove(line := min(lines, key=lambda each: each.stride))
                alignment *= round_up(line.length or 1, 2)
            is_aggregate = bool(outer) or isinstance(member.element, Struct)
            alignment = needed = max(alignment, 16 if is_uniform and is_aggregate else 1)
            if is_relaxed and not is_aggregate and member.offset % 16 + member.size <= 16:
                needed = member.element_size
            elif is_relaxed and not is_aggregate:
                needed = 16
            if member.offset % needed or member.offset < end or any(each.stride % alignment for each in outer):
                return None
            end = round_up(member.offset + member.size, alignment if is_aggregate else 1)
            widest = max(widest, alignment)
        return widest

    return of_struct(block) is not None


def describe_block(block: Struct, at: int) -> dict[str, Any]:
    """As the reflection has it. docs/abi.md gives the keys."""
    if block.member_count > limits.BLOCK_MEMBERS or block.depth > limits.BLOCK_NESTING:
        most = f"{limits.BLOCK_MEMBERS:,} members in {limits.BLOCK_NESTING} levels"
        raise SourceError(f"this block is past the limit of {most}", at)
    return {"name": block.name, "size": block.size, "members": [_described(each, at) for each in block.members]}


def _described(member: Member, at: int) -> dict[str, Any]:
    element = member.element
    type = (element.name or "struct") if isinstance(element, Struct) else element
    for each in reversed(member.dimensions):
        type = f"{each.kind}<{each.length or '?'} x {type}>"
    return {
        "name": member.name,
        "type": type,
        "byte_offset": member.offset,
        "size": member.size,
        "element": None if isinstance(element, Struct) else element,
        "shape": [each.length for each in member.dimensions],
        "byte_strides": [each.stride for each in member.dimensions],
        **({"struct": describe_block(element, at)} if isinstance(element, Struct) else {}),
    }
