"""SPIR-V's pointers. A logical one is a root and a path, which become an `access` only where memory is touched.

So it can stand for what the IR has no pointer to, such as a column of a row-major matrix or a builtin. Memory is read
and written scalar by scalar, which never touches padding. OpenCL's pointers are numbers: see `addresses`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.lower.types import details, scalar_types
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Scope, Update
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, part_at, undefined

ZERO = constant(ir.I32, 0)
_READ_ONLY = (ir.UNIFORM, ir.PUSH_CONSTANT, ir.CONSTANT, "Input")


class Pointer(NamedTuple):
    root: Value
    path: tuple[Value, ...] = ()
    row_major: bool = False  # it leads to matrices that are stored row by row
    column: Value | None = None  # it leads to this column of such a matrix
    volatile: bool = False

    def step(self, type: SourceType, index: Value) -> "Pointer":
        """The pointer to a part of the `type` that this points to. The index into a struct is an i32 constant."""
        found = details(type)
        path = (*self.path, index)
        row_major = self.row_major
        column = None
        volatile = self.volatile
        if found.form == "struct":
            member = found.members[index.literal]
            row_major = member.row_major
            volatile = volatile or member.volatile
            if self._is_unwrapped_buffer():
                path = ()
        elif found.form == "matrix" and row_major:  # memory has the row first, so the column waits for it
            path = self.path
            row_major = False
            column = index
        elif self.column:
            path = (*path, self.column)
        return Pointer(self.root, path, row_major, column, volatile)

    def _is_unwrapped_buffer(self) -> bool:
        """Whether memory lacks the struct that this points to. `layouts.in_memory` drops one around a lone array."""
        return not self.path and self.root.type.kind == "pointer" and self.root.type.element.kind == "array"

    @property
    def is_transposed(self) -> bool:
        """Whether it leads to row-major matrices, or to a column of one."""
        return self.row_major or self.column is not None

    @property
    def parent(self) -> "Pointer":
        """Without the last index of the path."""
        return self._replace(path=self.path[:-1])

    def scalars(self, type: SourceType) -> Iterator["Pointer"]:
        """A pointer to each scalar of the `type` that this points to."""
        found = details(type)
        if found.form in ("scalar", "cooperative"):
            yield self
        elif found.scalars:
            for i in range(found.length):
                yield from self.step(type, constant(ir.I32, i)).scalars(found.part(i))

    def held(self) -> ir.Type:
        """The type in memory at the end of the path."""
        type = self.root.type.element
        for index in self.path:
            type = part_at(type, index)
        return type

    def address(self, b: Builder) -> Value:
        return b.access(self.root, *self.path)


class BuiltinPointer(NamedTuple):
    """A pointer to a builtin, which can only be read and needs no memory."""

    values: list[Value]


class PointerVariable(NamedTuple):
    """A pointer to a variable that holds a pointer, in its flat form."""

    variables: list[Value]


class Address(NamedTuple):
    """The sum of two i64. They stay apart because `base` is mostly the start of some memory, and then drops out."""

    base: Value
    offset: Value
    space: str  # as its type states it
    volatile: bool = False
    grain: int = 0  # divides each step that is known to have led here


class Unusable(NamedTuple):
    """A pointer that is an error only if something goes through it."""

    reason: str


AnyPointer = Pointer | BuiltinPointer | PointerVariable | Address | Unusable


def into_memory(pointer: AnyPointer, writes: bool = False) -> Pointer:
    """`pointer`, which is refused unless it is a plain one."""
    if isinstance(pointer, Unusable):
        raise SourceError(pointer.reason)
    if isinstance(pointer, Address):
        raise SourceError("this needs a logical pointer that was not cast")
    if isinstance(pointer, BuiltinPointer):
        raise SourceError("this pointer leads to a builtin, which can only be loaded; that is not supported here")
    if isinstance(pointer, PointerVariable):
        raise SourceError("this pointer leads to a variable that holds a pointer; that is not supported here")
    if writes:
        require_writable(pointer.root.type.space)
    return pointer


def require_writable(space: str) -> None:
    if space in _READ_ONLY:
        raise SourceError(f"this writes to {space} memory, which can only be read")


def as_index(b: Builder, value: Value) -> Value:
    return value if value.type.bits >= 32 else b.resize(value, ir.I32, signed=True)


def pick(b: Builder, values: Sequence[Value], index: Value) -> Value:
    """`values[index]`, by selects. It is the last if `index` is out of range."""
    chosen = values[-1]
    for i, value in enumerate(values[:-1]):
        chosen = b.select(b("eq", index, i), value, chosen)
    return chosen


def advance(b: Builder, pointer: Pointer, elements: Value) -> Pointer:
    """The pointer to a neighbouring element."""
    if elements.is_literal(0):
        return pointer
    outer = pointer.parent
    if not pointer.path or pointer.column or outer.held().kind == "struct":
        raise SourceError("pointer arithmetic is supported only on a pointer that is known to lead into an array")
    wider = max(pointer.path[-1].type, elements.type, key=lambda type: type.bits)
    index = b("add", b.resize(pointer.path[-1], wider, signed=True), b.resize(elements, wider, signed=True))
    return outer._replace(path=(*outer.path, index))


def _is_shared(address: Value) -> bool:
    """Whether others may change the memory, so that no volatile access to it may be merged with another."""
    return address.type.space in (ir.BUFFER, ir.WORKGROUP, ir.GENERIC)


def _watched_access(b: Builder, address: Value, stored: Value | None = None) -> Value:
    """Atomic at the width that all targets have atomics for. At another, a fence keeps it apart from the next."""
    held = address.type.element
    if held.bits == 32:
        if stored is None:
            return b.effect("atomic_load", held, (address,))
        return b.effect("atomic", held, (address, stored), Update("exchange"))
    access = b.load(address) if stored is None else b.effect("store", ir.VOID, (address, stored))
    space = address.type.space
    scope = Scope("Invocation", workgroup_memory=space != ir.BUFFER, buffers=space != ir.WORKGROUP)
    b.effect("fence", ir.VOID, attr=scope)
    return access


def load_scalar(b: Builder, address: Value, volatile: bool) -> Value:
    return _watched_access(b, address) if volatile and _is_shared(address) else b.load(address)


def from_memory(b: Builder, value: Value, scalar: ir.Type) -> Value:
    as_byte = scalar is ir.BOOL and value.type is not ir.BOOL
    return b("ne", value, 0) if as_byte else b.convert("bitcast", value, scalar)


def store_scalar(b: Builder, address: Value, value: Value, volatile: bool) -> None:
    held = address.type.element
    value = b.resize(value, held) if value.type is ir.BOOL else b.convert("bitcast", value, held)
    if volatile and _is_shared(address):
        _watched_access(b, address, value)
    else:
        b.store(address, value)


def load(b: Builder, pointer: AnyPointer, type: SourceType, wanted: Sequence[ir.Type]) -> list[Value]:
    """Loads the scalars of the `type` that `pointer` leads to. `wanted` has their types."""
    if isinstance(pointer, BuiltinPointer):
        return pointer.values
    b.count(len(wanted))
    values = []
    for part, scalar in zip(into_memory(pointer).scalars(type), wanted):
        value = undefined(scalar) if part.root.op == "undef" else load_scalar(b, part.address(b), part.volatile)
        values.append(from_memory(b, value, scalar))
    return values


def store(b: Builder, pointer: AnyPointer, type: SourceType, values: Sequence[Value]) -> None:
    b.count(len(scalar_types(type)))
    for part, value in zip(into_memory(pointer, writes=True).scalars(type), values):
        if part.root.op != "undef":
            store_scalar(b, part.address(b), value, part.volatile)
