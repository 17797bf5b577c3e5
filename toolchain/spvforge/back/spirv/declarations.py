"""Declares the types, constants and global variables of a SPIR-V module, each when it is first used."""

from spvforge.back.memo import Memo
from spvforge.back.spirv.block_layout import check_block
from spvforge.back.spirv.launch_constants import LaunchConstants
from spvforge.back.spirv.sections import Sections, put
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Global, Specialization
from spvforge.ir.layout import footprint, has_natural_offsets
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, BUFFER, HOST_VISIBLE, I32, Type
from spvforge.spec.opcodes import ENUMS, OPCODES
from spvforge.target import Target

_OPENCL_CLASSES = {BUFFER: "CrossWorkgroup", types.UNIFORM: "CrossWorkgroup", types.CONSTANT: "UniformConstant"}
_VULKAN_CLASSES = {BUFFER: "StorageBuffer", types.CONSTANT: "Private"}
_NARROW_ACCESS = {
    "StorageBuffer": {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"},
    "Uniform": {8: "UniformAndStorageBuffer8BitAccess", 16: "UniformAndStorageBuffer16BitAccess"},
    "PushConstant": {8: "StoragePushConstant8", 16: "StoragePushConstant16"},
}
_MOST_MEMBERS = 16_383  # SPIR-V 2.17, Universal Limits


class Declarations(Sections):
    def __init__(self, target: Target, launch: LaunchConstants) -> None:
        super().__init__(target)
        self.launch = launch
        self.is_opencl = target.api == "opencl"
        self.has_exact_arithmetic = False  # so far, whether any float instruction must not be fused
        self.types: dict[Type, int] = Memo(self._type)
        self.values: dict[Value, int] = Memo(self._value)  # function bodies add their own
        self.shared: dict[tuple[str | int, ...], int] = Memo(self._shared)
        self._blocks: dict[tuple[Type, str], int] = Memo(self._block)
        self._specs: dict[int, int] = {}
        self._builtins: dict[str, int] = {}
        for capability in ("Addresses", "Kernel") if self.is_opencl else ("Shader",):
            self.require(capability, "a kernel")

    def declare(self, name: str, *operands: int, type: int = 0) -> int:
        id = self.id()
        put(self.globals, name, *((type, id) if type else (id,)), *operands)
        return id

    def _shared(self, key: tuple[str | int, ...]) -> int:
        """A type that is given as its op's name and operands."""
        return self.declare(str(key[0]), *map(int, key[1:]))

    def word(self, number: int) -> int:
        return self.values[constant(I32, number)]

    # Types

    def has_arithmetic(self, type: Type) -> bool:
        return type.bits in (1, 32) or self.target.allows(types.capability_of(type))

    def _type(self, type: Type) -> int:
        if type.kind == "void" or type is BOOL:
            return self.declare("TypeBool" if type is BOOL else "TypeVoid")
        if type.bits:
            # Without arithmetic, a narrow type is only in buffers, whose pointers ask for their own capability.
            if type.bits == 64 or (type.bits != 32 and self.has_arithmetic(type)):
                self.require(types.capability_of(type), str(type))
            return self.declare("TypeInt", type.bits, 0) if type.kind == "int" else self.declare("TypeFloat", type.bits)
        if type.kind == "pointer":
            return self._root_pointer(type)
        if type.kind == "matrix":
            self.require("CooperativeMatrixKHR", "a cooperative matrix")
            numbers = (ENUMS["Scope"]["Subgroup"], *type.shape, ENUMS["CooperativeMatrixUse"][f"Matrix{type.use}KHR"])
            return self.declare("TypeCooperativeMatrixKHR", self.types[type.element], *map(self.word, numbers))
        if type.kind == "vector" and self._has_vectors_of(type.count):
            if type.count > 4:
                self.require("Vector16", str(type))
            return self.declare("TypeVector", self.types[type.element], type.count)
        if self.is_opencl:
            _check_natural_layout(type)
        return self._struct(type) if type.kind == "struct" else self._array(type)

    def _has_vectors_of(self, count: int) -> bool:
        return count in (2, 3, 4) or (count in (8, 16) and self.is_opencl and self.target.allows("Vector16"))

    def _array(self, type: Type) -> int:
        element = self.types[type.element]
        if type.count:
            id = self.declare("TypeArray", element, self.word(type.count))
        else:
            id = self.declare("TypeRuntimeArray", element)
        if type.stride and not self.is_opencl:
            self.decorate(id, "ArrayStride", type.stride)
        return id

    def _struct(self, type: Type) -> int:
        if type.count > _MOST_MEMBERS:
            raise SourceError(f"this needs a struct above SPIR-V's limit of {_MOST_MEMBERS:,} members")
        id = self.declare("TypeStruct", *[self.types[member] for member in type.members])
        if type.offsets and not self.is_opencl:
            for i, offset in enumerate(type.offsets):
                put(self.annotations, "MemberDecorate", id, i, ENUMS["Decoration"]["Offset"], offset)
        return id

    def storage_class(self, space: str) -> str:
        if self.is_opencl:
            if space in (types.PUSH_CONSTANT, types.PRIVATE, "Output"):
                raise SourceError(f"OpenCL has no {space} memory")
            return _OPENCL_CLASSES.get(space, space)
        if space == BUFFER and self.target.spirv_minor < 3:
            if not self.target.has_storage_buffer_class:
                return "Uniform"
            self.extensions[self.target.storage_buffer_extension] = None
        return _VULKAN_CLASSES.get(space, space)

    def pointer_to(self, pointee: int, storage_class: str) -> int:
        return self.shared["TypePointer", ENUMS["StorageClass"][storage_class], pointee]

    def part_pointer(self, type: Type) -> int:
        """The type of an access chain."""
        return self.pointer_to(self.types[type.element], self.storage_class(type.space))

    def _root_pointer(self, type: Type) -> int:
        """On Vulkan a buffer is a Block, which wraps an array. On OpenCL an open array is a pointer to its elements."""
        pointee, storage_class = type.element, self.storage_class(type.space)
        if self.is_opencl:
            if self.is_wrapped(type) and pointee.stride:  # a pointer steps by its pointee's size in C
                _check_natural_layout(types.array(pointee.element, 1, pointee.stride))
            return self.pointer_to(self.types[pointee.element if self.is_wrapped(type) else pointee], storage_class)
        if types.is_dynamic_memory(type):
            return self.pointer_to(self._dynamic_array(pointee.element, self.dynamic_memory_size()), storage_class)
        if type.space not in HOST_VISIBLE:
            return self.part_pointer(type)
        for scalar in sorted(types.scalars_in(pointee), key=str):
            if scalar.bits in (8, 16):
                self.require(
                    _NARROW_ACCESS[_VULKAN_CLASSES.get(type.space, type.space)][scalar.bits], f"{scalar} in a buffer"
                )
        if pointee.kind not in ("array", "struct"):
            return self.part_pointer(type)
        decoration = "BufferBlock" if type.space == BUFFER and storage_class == "Uniform" else "Block"
        return self.pointer_to(self._blocks[pointee, decoration], storage_class)

    def _dynamic_array(self, element: Type, size: int) -> int:
        """The type of an array of `size` bytes, rounded up to whole elements and at least one. A launch sets `size`."""

        def computed(name: str, type: Type, *operands: int) -> int:
            return self.declare("SpecConstantOp", OPCODES[name], *operands, type=self.types[type])

        unit = types.size_of(element)
        count = computed("UDiv", I32, computed("IAdd", I32, size, self.word(unit - 1)), self.word(unit))
        length = computed("Select", I32, computed("IEqual", BOOL, size, self.word(0)), self.word(1), count)
        return self.declare("TypeArray", self.types[element], length)

    def dynamic_memory_size(self) -> int:
        assert self.launch.memory_id is not None
        return self.specialization(self.launch.memory_id, constant(I32, 0))

    def is_wrapped(self, pointer: Type) -> bool:
        """Whether a pointer that is not an access chain points to other than its element type."""
        if pointer.element.kind != "array":
            return False
        return pointer.element.count == 0 if self.is_opencl else pointer.space in HOST_VISIBLE

    def _block(self, key: tuple[Type, str]) -> int:
        type, decoration = key
        id = self._struct(type if type.kind == "struct" else types.struct((type,), (0,)))
        self.decorate(id, decoration)
        return id

    # Values

    def _value(self, value: Value) -> int:
        if value.op == "global":
            return self._global(value)
        if value.op == "spec":
            return self.specialization(value.attribute(Specialization).id, value.args[0])
        type = self.types[value.type]
        if value.op == "aggregate":
            parts = value.args[:1] if value.type.kind == "matrix" else value.args
            return self.declare("ConstantComposite", *[self.values[part] for part in parts], type=type)
        if value.op == "undef":
            return self.declare("ConstantNull", type=type)
        assert value.op == "const", f"'{value.op}' is used before its definition"
        return self._scalar("Constant", value)

    def _scalar(self, op: str, value: Value) -> int:
        if value.type is BOOL:
            return self.declare(f"{op}{bool(value.literal)}", type=self.types[BOOL])
        return self.declare(op, *literal(value.literal, value.type), type=self.types[value.type])

    def specialization(self, spec_id: int, default: Value) -> int:
        if spec_id not in self._specs:
            self._specs[spec_id] = self._scalar("SpecConstant", default)
            self.decorate(self._specs[spec_id], "SpecId", spec_id)
        return self._specs[spec_id]

    def variable(self, pointer: Type, *initializer: int) -> int:
        if pointer.space in HOST_VISIBLE and not self.is_opencl:
            check_block(pointer, self.target)
        storage_class = ENUMS["StorageClass"][self.storage_class(pointer.space)]
        return self.declare("Variable", storage_class, *initializer, type=self.types[pointer])

    def _global(self, value: Value) -> int:
        stated = value.attribute(Global)
        if stated.sized_by is not None:
            size = self.specialization(self.launch.argument_ids[stated.sized_by], constant(I32, 0))
            pointer = self.pointer_to(self._dynamic_array(value.type.element.element, size), "Workgroup")
            return self.declare("Variable", ENUMS["StorageClass"]["Workgroup"], type=pointer)
        id = self.variable(value.type, *[self.values[initial] for initial in value.args])
        if self.is_opencl and value.type.space == types.CONSTANT:
            self.decorate(id, "Constant")
        if stated.binding:
            self.decorate(id, "DescriptorSet", stated.binding[0])
            self.decorate(id, "Binding", stated.binding[1])
            if stated.coherent:
                self.make_coherent(id)
        elif stated.linkage != "internal":
            self.link(id, stated.name, stated.linkage)
        return id

    def builtin(self, name: str, type: Type) -> int:
        """The Input variable of a builtin."""
        if name not in self._builtins:
            pointer = self.pointer_to(self.types[type], "Input")
            id = self._builtins[name] = self.declare("Variable", ENUMS["StorageClass"]["Input"], type=pointer)
            self.decorate(id, "BuiltIn", ENUMS["BuiltIn"][name])
        return self._builtins[name]


def literal(bits: int, type: Type) -> tuple[int, ...]:
    return (bits & 0xFFFFFFFF, bits >> 32) if type.bits > 32 else (bits,)


def _check_natural_layout(type: Type) -> None:
    if type.kind == "struct":
        natural = type.offsets is None or has_natural_offsets(type)
    else:
        natural = type.count > 0 and type.stride in (0, footprint(type.element).size)
    if not natural:
        raise SourceError(f"OpenCL cannot lay out {type}: it has no explicit strides or offsets, and no open arrays")
