"""SPIR-V's arrays, matrices, structs and pointers, as source types of the kind "spirv".

A value of a composite type is lowered to the list of all its scalars; those of a matrix come column by column.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.syntax.types import SourceType, intern
from spvforge.interning import RECENT

_LONGEST_NAME = 1 << 16
_MOST_ELEMENTS = 1 << 32


class Member(NamedTuple):
    type: SourceType
    offset: int | None = None
    row_major: bool = False
    matrix_stride: int = 0
    volatile: bool = False
    coherent: bool = False  # or volatile

    def __str__(self) -> str:
        notes = []
        if self.offset is not None:
            notes.append(str(self.offset))
        if self.row_major:
            notes.append("RowMajor")
        if self.matrix_stride:
            notes.append(f"MatrixStride={self.matrix_stride}")
        if self.volatile:
            notes.append("Volatile")
        elif self.coherent:
            notes.append("Coherent")
        return f"{self.type} [{', '.join(notes)}]" if notes else self.type.name


class Details(NamedTuple):
    """What a type is to SPIR-V. One of the kind "spirv" has this as its payload."""

    form: str  # "array", "matrix", "cooperative", "struct", "pointer" or "refused"; or "scalar" or "vector"
    members: tuple[Member, ...] = ()  # of a struct; otherwise just the element, column or pointee
    length: int = 0  # how many parts; 0 for a runtime array
    scalars: int = 1  # how many a value has
    stride: int = 0
    storage: str = ""  # a pointer's storage class
    decorations: tuple[str, ...] = ()  # of a struct: BufferBlock and CPacked
    refusal: str = ""  # why there can be no value of this type
    depth: int = 0  # how deeply it nests other types
    layout: tuple[int, int, str] = (0, 0, "")  # of a cooperative matrix: its rows, columns and use

    @property
    def element(self) -> SourceType:
        return self.members[0].type

    def part(self, index: int) -> SourceType:
        return self.members[index if self.form == "struct" else 0].type


@lru_cache(RECENT)
def details(type: SourceType) -> Details:
    if isinstance(type.payload, Details):
        return type.payload
    if type.kind == "vector" and len(type.shape) == 1:
        count = type.element_count
        refusal = details(type.element).refusal
        return Details("vector", (Member(type.element),), length=count, scalars=count, refusal=refusal)
    if type.kind == "float" or (type.kind == "int" and type.bits in (1, 8, 16, 32, 64)):
        return Details("scalar")
    return Details("refused", refusal=f"{type} is not a type of SPIR-V")


def is_pointer(type: SourceType) -> bool:
    return details(type).form == "pointer"


@lru_cache(RECENT)
def holds_pointer(type: SourceType) -> bool:
    """Whether it is a pointer, or has one as a part."""
    return is_pointer(type) or any(holds_pointer(member.type) for member in details(type).members)


def is_cooperative(type: SourceType) -> bool:
    return type.kind == "spirv" and details(type).form == "cooperative"


def _make(name: str, made: Details) -> SourceType:
    """Interns a type. It is refused if any of its parts is."""
    inner = [details(member.type) for member in made.members]
    depth = 1 + max((part.depth for part in inner), default=0)
    if len(name) > _LONGEST_NAME or depth > limits.NESTING:
        raise SourceError(f"this type is past the limit of {_LONGEST_NAME:,} characters or {limits.NESTING:,} levels")
    refusal = made.refusal or next((part.refusal for part in inner if part.refusal), "")
    return intern("spirv", name, payload=made._replace(refusal=refusal, depth=depth))


def array_type(element: SourceType, length: int | None, stride: int) -> SourceType:
    """Without a length, a runtime array."""
    has_valid_length = length is None or 0 < length < _MOST_ELEMENTS
    if not has_valid_length or not 0 <= stride < _MOST_ELEMENTS:
        raise SourceError("an array needs a length above zero, and a length and a stride that fit in 32 bits")
    rest = f"{element}, stride={stride}>" if stride else f"{element}>"
    name = f"!spirv.array<{length} x {rest}" if length else f"!spirv.rtarray<{rest}"
    count = length or 0
    return _make(name, Details("array", (Member(element),), count, count * details(element).scalars, stride))


def matrix_type(column: SourceType, columns: int) -> SourceType:
    rows = details(column).length
    if column.kind != "vector" or column.element.kind != "float" or not (2 <= rows <= 4 and 2 <= columns <= 4):
        raise SourceError("a matrix needs 2 to 4 columns, each a vector of 2 to 4 floats")
    return _make(f"!spirv.matrix<{columns} x {column}>", Details("matrix", (Member(column),), columns, columns * rows))


def cooperative_type(element: SourceType, scope: str, rows: int, columns: int, use: str) -> SourceType:
    """`use` is "A", "B" or "Accumulator"."""
    name = f"!spirv.coopmatrix<{rows}x{columns}x{element}, {scope}, Matrix{use[:3]}>"
    if scope != "Subgroup":
        return refused_type(name, f"a cooperative matrix must have the scope Subgroup, not {scope}")
    if details(element).form != "scalar":
        raise SourceError(f"a cooperative matrix cannot have elements of {element}")
    return _make(name, Details("cooperative", (Member(element),), rows * columns, layout=(rows, columns, use)))


def struct_type(members: Sequence[Member], decorations: Sequence[str] = ()) -> SourceType:
    if len({member.offset is None for member in members}) > 1:
        raise SourceError("either all members of a struct have an offset, or none has")
    if not all(0 <= n < _MOST_ELEMENTS for member in members for n in (member.offset or 0, member.matrix_stride)):
        raise SourceError("the offsets and strides of a struct must fit in 32 bits, without a sign")
    kept = tuple(name for name in ("BufferBlock", "CPacked") if name in decorations)
    name = ", ".join([f"({', '.join(map(str, members))})", *kept])
    scalars = sum(details(member.type).scalars for member in members)
    return _make(f"!spirv.struct<{name}>", Details("struct", tuple(members), len(members), scalars, decorations=kept))


def pointer_type(pointee: SourceType, storage: str) -> SourceType:
    return _make(f"!spirv.ptr<{pointee}, {storage}>", Details("pointer", (Member(pointee),), storage=storage))


def refused_type(name: str, refusal: str) -> SourceType:
    """A type that a source may name, but not use."""
    return _make(name, Details("refused", refusal=refusal))


def scalar_types(type: SourceType) -> list[SourceType]:
    """The type of each scalar in a value. A pointer inside an array or struct counts as one."""
    found = details(type)
    if found.refusal or found.form == "pointer":
        raise SourceError(found.refusal or f"{type} is a pointer, where a number or a composite is needed")
    if found.scalars > limits.CONSTANT_ELEMENTS:
        raise SourceError(f"a value of {type} is above the limit of {limits.CONSTANT_ELEMENTS:,} scalars")
    if found.form in ("scalar", "cooperative"):
        return [type]
    if found.form == "struct":
        return [scalar for member in found.members for scalar in _scalars_of_part(member.type)]
    return _scalars_of_part(found.element) * found.length if found.scalars else []


def _scalars_of_part(type: SourceType) -> list[SourceType]:
    return [type] if is_pointer(type) else scalar_types(type)


def part_at(type: SourceType, indices: Sequence[int]) -> tuple[SourceType, int]:
    """The type of a nested part, and the position of its first scalar."""
    start = 0
    for index in indices:
        found = details(type)
        if not 0 <= index < found.length:
            raise SourceError(f"{type} has no part {index}")
        type = found.part(index)
        if found.form == "struct":
            start += sum(details(member.type).scalars for member in found.members[:index])
        else:
            start += index * details(type).scalars
    return type, start
