"""MLIR's types, as the source writes them. They are interned by their spelling: compare them with `is`."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from spvforge.float_formats import FORMATS
from spvforge.interning import InternTable

Size = int | None  # None is a `?`


class Strided(NamedTuple):
    strides: tuple[Size, ...]
    offset: Size

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {spell_size(self.offset)}"
        return f"strided<[{', '.join(map(spell_size, self.strides))}]{offset}>"


class SourceType:
    """`kind` is int, index, float, complex, vector, memref, tensor, function, or other.

    Without a rank, it is unranked_memref or unranked_tensor.

    A dialect's own type has the dialect's name as its kind, and what the dialect needs in `payload`.
    """

    element: "SourceType"

    def __init__(self, kind: str, name: str) -> None:
        self.kind = kind
        self.name = name
        self.scalar = self  # the element type of a vector; otherwise the type itself
        self.bits = 0
        self.shape: tuple[Size, ...] = ()
        self.layout: Any = None  # Strided, an AffineMap, or None for row-major
        self.space: Any = None
        self.inputs: tuple[SourceType, ...] = ()
        self.outputs: tuple[SourceType, ...] = ()
        self.payload: Any = None

    def __repr__(self) -> str:
        return self.name

    @property
    def dimensions(self) -> tuple[int, ...]:
        """The shape of a type that has no `?`, such as a vector."""
        return tuple(size or 0 for size in self.shape)

    @property
    def element_count(self) -> int:
        return math.prod(self.dimensions)


_INTERNED: InternTable[SourceType] = InternTable()


def intern(kind: str, name: str, **fields: Any) -> SourceType:
    """The one type of that name. If it is new, it gets `fields`."""
    if known := _INTERNED.get(name):
        return known
    type = SourceType(kind, name)
    vars(type).update(fields)
    return _INTERNED.add(name, type)


def spell_size(size: Size) -> str:
    return "?" if size is None else str(size)


def _spell_shape(shape: Iterable[Size]) -> str:
    return "".join(f"{spell_size(size)}x" for size in shape)


def integer_type(bits: int, sign: str = "") -> SourceType:
    return intern("int", f"{sign}i{bits}", bits=bits)


def vector_type(shape: Iterable[Size], element: SourceType) -> SourceType:
    shape = tuple(shape)
    return intern("vector", f"vector<{_spell_shape(shape)}{element}>", shape=shape, element=element, scalar=element)


def memref_type(shape: Iterable[Size], element: SourceType, layout: Any = None, space: Any = None) -> SourceType:
    shape = tuple(shape)
    spelled_space = f'"{space}"' if isinstance(space, str) else space
    extras = "".join(f", {extra}" for extra in (layout, spelled_space) if extra is not None)
    name = f"memref<{_spell_shape(shape)}{element}{extras}>"
    return intern("memref", name, shape=shape, element=element, layout=layout, space=space)


def tensor_type(shape: Iterable[Size], element: SourceType) -> SourceType:
    shape = tuple(shape)
    return intern("tensor", f"tensor<{_spell_shape(shape)}{element}>", shape=shape, element=element)


def unranked_tensor_type(element: SourceType) -> SourceType:
    return intern("unranked_tensor", f"tensor<*x{element}>", element=element)


def unranked_memref_type(element: SourceType, space: Any = None) -> SourceType:
    name = memref_type((), element, None, space).name.replace("<", "<*x", 1)
    return intern("unranked_memref", name, element=element, space=space)


def complex_type(element: SourceType) -> SourceType:
    return intern("complex", f"complex<{element}>", element=element)


def function_type(inputs: Iterable[SourceType], outputs: Iterable[SourceType]) -> SourceType:
    inputs = tuple(inputs)
    outputs = tuple(outputs)
    return intern("function", f"{spell_types(inputs)} -> {spell_types(outputs)}", inputs=inputs, outputs=outputs)


def spell_types(types: Iterable[SourceType]) -> str:
    return f"({', '.join(type.name for type in types)})"


def with_scalar(type: SourceType, scalar: SourceType) -> SourceType:
    """`scalar`, in the shape of `type` if that is a vector or a tensor."""
    if type.kind == "tensor":
        return tensor_type(type.shape, with_scalar(type.element, scalar))
    return vector_type(type.shape, scalar) if type.kind == "vector" else scalar


INDEX = intern("index", "index")
I1 = integer_type(1)
I8 = integer_type(8)
I16 = integer_type(16)
I32 = integer_type(32)
I64 = integer_type(64)
F16 = intern("float", "f16", bits=16)
BF16 = intern("float", "bf16", bits=16)
F32 = intern("float", "f32", bits=32)
F64 = intern("float", "f64", bits=64)
COMMON = {type.name: type for type in (INDEX, I1, I8, I16, I32, I64, F16, BF16, F32, F64)}
SMALL_FLOATS = {name: intern("float", name, bits=format.bits) for name, format in FORMATS.items()}
