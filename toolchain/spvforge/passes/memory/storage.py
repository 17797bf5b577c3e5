"""Changes how scalars are held in shared memory, where the target cannot address them as they are.

A float is held as the integer of its width if it is compared and swapped, or is 16 bits wide in a buffer without
16-bit storage. Bytes and 16-bit integers are packed in 32-bit words if the target cannot store them, or if they are
used atomically. The bytes in memory stay the same.

Needs `atomics` and `generic_pointers`. Afterwards the target can store what each buffer holds, and every
compare-and-swap is of an integer of 32 or 64 bits.
"""

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Alignment, Update
from spvforge.ir.builder import Values
from spvforge.ir.formulas.compound import update_atomically
from spvforge.ir.formulas.packing import elements, repack, wider_index
from spvforge.ir.nodes import Function, Module, Nest, Value, instructions_in
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, F16, I8, I16, I32, VOID, Type, scalars_in
from spvforge.target import Target

Held = set[tuple[Type, str]]  # scalar types, each in an address space
_VECTOR_ACCESS = ("vector_load", "vector_store")


def can_store(target: Target, type: Type) -> bool:
    """Whether a buffer can have elements of an 8-bit or 16-bit type."""
    if target.api == "opencl":
        return type.kind == "float" or target.allows(f"Int{type.bits}")
    # Before SPIR-V 1.3 and its extension there are only BufferBlocks, which take no bytes.
    return target.allows(f"StorageBuffer{type.bits}BitAccess") and (type.bits == 16 or target.has_storage_buffer_class)


class _Retyping(Rewriter):
    """Changes the pointers to some scalars. What is held may differ between functions, so each is rebuilt alone."""

    IF_ATOMIC: tuple[Type, ...] = ()  # are retyped where they are compared and swapped
    IF_UNSTORABLE: tuple[Type, ...] = ()  # are retyped in buffers that cannot have them

    def __init__(self, module: Module, function: Function) -> None:
        super().__init__(module._replace(functions=[function]))
        pointers = [type for type in function.types if type.space == BUFFER]
        self.held: Held = {
            (scalar, BUFFER)
            for scalar in self.IF_UNSTORABLE
            if any(scalar in scalars_in(type) for type in pointers) and not can_store(self.target, scalar)
        }
        for type in filter(types.is_dynamic_memory, function.types):  # The launch gives no room for wider elements.
            scalar = type.element.element
            if scalar in (I8, I16) and scalar in self.IF_UNSTORABLE and not self.target.allows(f"Int{scalar.bits}"):
                self.held.add((scalar, type.space))
        if "cmpxchg" in function.ops or "atomic_load" in function.ops:
            atomics = (value for value in instructions_in(function.block) if value.op in ("cmpxchg", "atomic_load"))
            self.held |= {(value.type, value.args[0].type.space) for value in atomics if value.type in self.IF_ATOMIC}
        if "atomic" in function.ops:
            narrow = (each for each in instructions_in(function.block) if each.op == "atomic" and each.type.bits < 32)
            self.held |= {(value.type, value.args[0].type.space) for value in narrow if value.type in self.IF_ATOMIC}

    def applies(self, function: Function) -> bool:
        return bool(self.held) and function in self.module.functions

    def function(self, old: Function) -> Function:
        return super().function(old) if self.applies(old) else old

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "call" and any(new.type is not arg.type for new, arg in zip(args, old.args)):
            raise SourceError(
                f"'@{old.callee.name}' is only declared, so it cannot take memory whose elements are emulated"
            )
        return super().nest(old, args)

    def is_held(self, old: Value) -> bool:
        is_access = old.op in MEMORY_ACCESS or old.op in _VECTOR_ACCESS
        return is_access and (old.args[0].type.element, old.args[0].type.space) in self.held


class _FloatsAsIntegers(_Retyping):
    IF_ATOMIC = (F16, types.F32, types.F64)
    IF_UNSTORABLE = (F16,)

    def composite_type(self, old: Type) -> Type:
        return types.pointer(self._in_memory(old.element, old.space), old.space) if old.kind == "pointer" else old

    def _in_memory(self, type: Type, space: str) -> Type:
        if type.bits:
            return types.integer(type.bits) if (type, space) in self.held else type
        if type.kind == "struct":
            return types.struct(tuple(self._in_memory(member, space) for member in type.members), type.offsets)
        element = self._in_memory(type.element, space)
        if type.kind == "vector":
            return types.vector(element, type.count)
        return types.array(element, type.count, type.stride)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if not self.is_held(old):
            return super().instruction(old, args)
        b = self.b
        if old.op in _VECTOR_ACCESS:
            return self._vector_access(old, args)
        if old.op == "atomic":  # a native fadd, on memory that now holds integers
            found = update_atomically(
                b, args[0], lambda bits: b.bits(b("fadd", b.convert("bitcast", bits, old.type), args[1]))
            )
        else:
            type = VOID if old.op == "store" else args[0].type.element
            found = b.effect(old.op, type, (args[0], *map(b.bits, args[1:])))
        return found if old.op == "store" else b.convert("bitcast", found, old.type)

    def _vector_access(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, held = self.b, args[0].type.element
        if old.op == "vector_load":
            found = b.effect(old.op, types.vector(held, old.type.count), args, old.attr)
            return b.construct(old.type, repack(b, elements(b, found), old.type.element))
        bits = b.construct(types.vector(held, args[1].type.count), repack(b, elements(b, args[1]), held))
        return b.effect(old.op, VOID, (args[0], bits), old.attr)


class _PackedInWords(_Retyping):
    IF_ATOMIC = IF_UNSTORABLE = (I8, I16)

    def composite_type(self, old: Type) -> Type:
        held = [scalar for scalar in scalars_in(old) if (scalar, old.space) in self.held]
        if not held:
            return old
        array, scalar = old.element, max(held, key=lambda type: type.bits)
        if array.kind != "array" or array.element is not scalar or types.stride_of(array) * 8 != scalar.bits:
            capability = f"StorageBuffer{scalar.bits}BitAccess"
            raise SourceError(
                f"{scalar.bits}-bit values inside a struct or a strided array cannot be emulated: they need the "
                f"capability {capability} (--target {self.target.spelling()}+{capability}), and take no atomics"
            )
        return types.elements_pointer(I32, -(-array.count * scalar.bits // 32), old.space)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "access" and (old.type.element, old.type.space) in self.held:
            return b.access(args[0], b("lshr", args[1], 2 if old.type.element is I8 else 1))
        if not self.is_held(old):
            return super().instruction(old, args)
        if old.op in _VECTOR_ACCESS:
            return self._vector_access(old, args)
        return self._part_of_word(old, old.op, old.args[0].type.element, args)

    def _vector_access(self, old: Value, args: tuple[Value, ...]) -> Value:
        """It is two bytes, or whole words. Those have no neighbour in them, so a store needs no atomic."""
        b, alignment = self.b, old.attribute(Alignment).bytes
        type = old.type if old.op == "vector_load" else args[1].type
        count = types.size_of(type) // 4
        root, index = self.operands(old.args[0].args)
        words_at = b.access(root, wider_index(b, index, 32 // type.element.bits)) if count else args[0]
        if old.op == "vector_load":
            if count > 1:
                found = b.vector_load(words_at, count, alignment)
            else:
                found = b.load(words_at) if count else self._part_of_word(old, "load", I16, args)
            return b.construct(type, repack(b, elements(b, found), type.element))
        words = repack(b, elements(b, args[1]), I32 if count else I16)
        if count > 1:
            b.vector_store(words_at, b.construct(types.vector(I32, count), words), alignment)
        elif count:
            b.store(words_at, words[0])
        else:
            self._part_of_word(old, "store", I16, (args[0], words[0]))
        return old

    def _part_of_word(self, old: Value, op: str, type: Type, args: tuple[Value, ...]) -> Value:
        """An access to a `type` that starts where `old` points."""
        b, word, pointer = self.b, args[0], old.args[0]
        shift = b("and", b("mul", b.resize(self.value(pointer.args[1]), I32), pointer.type.element.bits), 31)
        others = b.not_(b("shl", (1 << type.bits) - 1, shift))
        placed: Values = [b("shl", b.resize(value, I32), shift) for value in args[1:]]
        if op == "store":  # neighbours may be storing into the same word
            b.effect("atomic", I32, (word, others), Update("and"))
            return b.effect("atomic", I32, (word, placed[0]), Update("or"))
        if op == "cmpxchg":

            def swap(found: Value) -> Value:
                kept = b("and", found, others)
                return b.select(b("eq", b("or", kept, placed[0]), found), b("or", kept, placed[1]), found)

            found = update_atomically(b, word, swap)
        elif old.op == "atomic":  # bitwise, so it can leave the neighbours as they are
            operand = b("or", placed[0], others) if old.attr == Update("and") else placed[0]
            found = b.effect("atomic", I32, (word, operand), old.attr)
        else:
            found = b.effect(op, I32, (word,))
        return b.resize(b("lshr", found, shift), type)


def floats_as_integers(module: Module) -> Module:
    return module._replace(functions=[_FloatsAsIntegers(module, each).function(each) for each in module.functions])


def packed_in_words(module: Module) -> Module:
    return module._replace(functions=[_PackedInWords(module, each).function(each) for each in module.functions])
