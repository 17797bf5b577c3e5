"""Types of the kernel IR, and their layout in memory. Types are interned: compare them with `is`."""

from functools import lru_cache

from spvforge.float_formats import FORMATS
from spvforge.interning import RECENT, interned

# Address spaces. Buffer is StorageBuffer on Vulkan and CrossWorkgroup on OpenCL. A Generic pointer is one of
# several, chosen at run time; `passes.memory.generic_pointers` removes those before SPIR-V is written.
BUFFER = "Buffer"
UNIFORM = "Uniform"
PUSH_CONSTANT = "PushConstant"
WORKGROUP = "Workgroup"
FUNCTION = "Function"
PRIVATE = "Private"
CONSTANT = "Constant"
GENERIC = "Generic"
HOST = "Host"  # a program's own memory, which no kernel sees
HOST_VISIBLE = (BUFFER, UNIFORM, PUSH_CONSTANT)


class Type:
    """A void, int, float, vector, long, matrix, array, struct, pointer or tensor. Integers have no sign."""

    __slots__ = (
        "__weakref__",
        "bits",
        "count",
        "element",
        "kind",
        "members",
        "name",
        "offsets",
        "shape",
        "space",
        "stride",
        "use",
    )

    element: "Type"  # of a vector or array; what a pointer points to
    shape: tuple[int, int]  # of a matrix
    use: str  # of a matrix, in a product: "A", "B" or "Accumulator"

    def __init__(self, kind: str, name: str, bits: int = 0) -> None:
        self.kind = kind
        self.name = name
        self.bits = bits  # 0 unless a scalar
        self.count = 0  # 0 for an array whose length is not known
        self.stride = 0  # in bytes; 0 for an array without an explicit layout
        self.members: tuple[Type, ...] = ()
        self.offsets: tuple[int, ...] | None = None  # None for a struct without an explicit layout, which is packed
        self.space = ""

    def __repr__(self) -> str:
        return self.name

    def part(self, index: int) -> "Type":
        """The type of a member or element."""
        return self.members[index] if self.kind == "struct" else self.element


@interned
def integer(bits: int, /) -> Type:
    return Type("int", f"i{bits}", bits)


VOID = Type("void", "void")
BOOL, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16 = Type("float", "f16", 16)
BF16 = Type("float", "bf16", 16)
F32 = Type("float", "f32", 32)
F64 = Type("float", "f64", 64)
FLOATS = {type.name: type for type in (F16, BF16, F32, F64)}
FLOATS |= {name: Type("float", name, format.bits) for name, format in FORMATS.items()}
SMALL_FLOATS = frozenset(FLOATS[name] for name in FORMATS)  # `passes.numbers.small_floats` removes these
# Several of these share a byte of an array. Until `passes.memory.packed_bits` has run, sizes count a byte for each.
PACKED = frozenset({integer(2), integer(4), FLOATS["f4E2M1FN"]})


@interned
def vector(element: Type, count: int, /) -> Type:
    """A vector of scalars; on the CPU also of pointers. A vector of `i1` is a mask."""
    result = Type("vector", f"<{count} x {element}>")
    result.element, result.count = element, count
    return result


@interned
def long_vector(element: Type, count: int, /) -> Type:
    """A vector that is to live in memory. `passes.vectors.long_vectors` removes these."""
    result = Type("long", f"long<{count} x {element}>")
    result.element, result.count = element, count
    return result


@interned
def matrix(element: Type, rows: int, columns: int, use: str, /) -> Type:
    """A cooperative matrix: the invocations of a subgroup hold it together, each some elements of its own."""
    result = Type("matrix", f"matrix<{rows} x {columns} x {element}, {use}>")
    result.element, result.count, result.shape, result.use = element, rows * columns, (rows, columns), use
    return result


def scalar_of(type: Type) -> Type:
    """A vector's element, or else `type` itself."""
    return type.element if type.kind == "vector" else type


def shaped_like(model: Type, scalar: Type) -> Type:
    """A vector of `scalar` that is as long as `model`, if that is a vector."""
    return vector(scalar, model.count) if model.kind == "vector" else scalar


@interned
def array(element: Type, count: int, stride: int, /) -> Type:
    result = Type("array", f"[{count or '?'} x {element}{f', stride {stride}' if stride else ''}]")
    result.element, result.count, result.stride = element, count, stride
    return result


@interned
def struct(members: tuple[Type, ...], offsets: tuple[int, ...] | None, /) -> Type:
    places = [f" @{offset}" for offset in offsets] if offsets else [""] * len(members)
    name = ", ".join(f"{member}{place}" for member, place in zip(members, places))
    result = Type("struct", "{" + (name if len(name) < 400 else f"{name[:400]}...") + "}")
    result.members, result.offsets, result.count = members, offsets, len(members)
    return result


@interned
def pointer(element: Type, space: str, /) -> Type:
    result = Type("pointer", f"ptr<{element}, {space}>")
    result.element, result.space = element, space
    return result


@interned
def tensor(element: Type, rank: int, /) -> Type:
    """A program's tensor, whose `count` is its rank. Its sizes are operands of the op that makes it."""
    result = Type("tensor", f"tensor<{rank} x {element}>")
    result.element, result.count = element, rank
    return result


def held_as(scalar: Type) -> Type:
    """The type of a tensor's elements in a buffer, where each has whole bytes to itself."""
    return integer(8 * size_of(scalar)) if scalar.kind == "int" or scalar in PACKED else scalar


def capability_of(scalar: Type) -> str:
    """The name of SPIR-V's capability for arithmetic on a scalar that does not have 1 or 32 bits, such as Int8."""
    return f"{scalar.kind.title()}{scalar.bits}"


def bits_in_array(scalar: Type) -> int:
    return scalar.bits if scalar in PACKED else 8 * size_of(scalar)


def buffer(scalar: Type) -> Type:
    return elements_pointer(held_as(scalar), 0, BUFFER)


def elements_pointer(element: Type, count: int, space: str) -> Type:
    """A pointer to packed elements: the base of a memref."""
    return pointer(array(element, count, size_of(element) if space in HOST_VISIBLE else 0), space)


def is_dynamic_memory(type: Type) -> bool:
    """Whether it points to the workgroup memory whose size each launch gives."""
    return type.space == WORKGROUP and type.element.kind == "array" and not type.element.count


def generic_pointer(elements: Type) -> Type:
    """A pointer to an array like `elements`, of any length and in any space."""
    padded = elements.stride > size_of(elements.element)
    return pointer(array(elements.element, 0, elements.stride if padded else 0), GENERIC)


@lru_cache(RECENT)
def size_of(type: Type) -> int:
    """Bytes from the start of a value to its end. A struct has no padding after its last member."""
    if type.bits:
        rounded_bits = 1 << (max(type.bits, 8) - 1).bit_length()  # up to a power of two
        return rounded_bits // 8
    if type.kind == "struct":
        return max((offset + size_of(member) for member, offset in zip(type.members, offsets_of(type))), default=0)
    return 8 if type.kind == "pointer" else type.count * stride_of(type)


def stride_of(type: Type) -> int:
    return type.stride or size_of(type.element)


@lru_cache(RECENT)
def offsets_of(type: Type) -> tuple[int, ...]:
    if type.offsets is not None:
        return type.offsets
    offsets = [0]
    for member in type.members:
        offsets.append(offsets[-1] + size_of(member))
    return tuple(offsets[:-1])


@lru_cache(RECENT)
def scalars_in(type: Type) -> frozenset[Type]:
    """The scalar types that `type` is made of or points to."""
    if type is VOID:
        return frozenset()
    if type.bits:
        return frozenset([type])
    return frozenset().union(*map(scalars_in, type.members if type.kind == "struct" else [type.element]))
