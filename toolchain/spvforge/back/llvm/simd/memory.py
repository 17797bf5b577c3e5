"""Writes the loads and stores of a gang. No inactive lane reads or writes a buffer.

Each lane has its own copy of a variable, interleaved: the copies of one scalar lie side by side.
"""

from collections.abc import Collection
from functools import partial

from spvforge.back.llvm.instructions import alignment
from spvforge.back.llvm.simd.lanes import LaneWriter, in_memory
from spvforge.back.llvm.simd.strides import MOST_LANES
from spvforge.back.llvm.types import spell
from spvforge.ir import types
from spvforge.ir.nodes import Value, part_at, root_of
from spvforge.ir.types import BOOL, I64, VOID, Type

_MOST_SKIPPED = 4  # up to this stride, in elements, one wide load and a shuffle beat a load for each lane


class MemoryWriter(LaneWriter):
    # No other thread sees the stack. So there, inactive lanes may load, and store back what they found.
    margin = MOST_LANES * 8

    def allocate_copies(self, variables: Collection[Value]) -> None:
        for variable in variables:
            self.names[variable] = self.allocate(f"[{types.size_of(variable.type.element) * self.lanes} x i8]")

    def _is_private(self, pointer: Value) -> bool:
        return root_of(pointer) in self.strides.private

    def for_first_lane(self, value: Value) -> str:
        is_private = value.op == "access" and self._is_private(value)
        return self._address(value) if is_private else super().for_first_lane(value)

    def for_all_lanes(self, value: Value) -> str:
        if value.op == "generic":
            return self.vector(value.args[0])
        if value.op == "access":
            address = self._address(value)
            if not self._is_private(value):
                return address
            own = self.steps(I64, types.size_of(value.type.element))
            return self.emit(f"getelementptr i8, {self.wide(value.type)} {address}, {self.wide(I64)} {own}")
        if value.op not in ("load", "store"):
            return super().for_all_lanes(value)
        return self._load_or_store(value)

    def _address(self, access: Value) -> str:
        """A scalar, if the base and all indices are."""
        base, *indices = access.args
        is_private = self._is_private(access)
        is_wide = not is_private and not self.strides.is_uniform(base)
        address, type = self.vector(base) if is_wide else self.names[base], base.type.element
        scale = self.lanes if is_private else 1
        for index in indices:
            start = f"{self.wide(base.type) if is_wide else 'ptr'} {address}"
            if type.kind == "struct":
                address = self.emit(f"getelementptr i8, {start}, i64 {types.offsets_of(type)[index.literal] * scale}")
            else:
                is_uniform = self.strides.is_uniform(index)
                position = self.typed(index) if is_uniform else self.operand(index)
                address = self.emit(f"getelementptr [{types.stride_of(type) * scale} x i8], {start}, {position}")
                is_wide |= not is_uniform
            type = part_at(type, index)
        return address

    def _load_or_store(self, value: Value) -> str:
        pointer, is_load = value.args[0], value.op == "load"
        type = pointer.type.element
        (stride, guessed), size = self.strides.of(pointer), types.size_of(type)
        holds = self.guesses[pointer] if guessed else None

        def slowly() -> str:
            return self.lane_by_lane(value)

        if stride == 0 and is_load:
            return self.usually(holds, type, lambda: self.splat(type, self.for_first_lane(value)), slowly)
        if stride == size:
            return self.usually(holds, value.type, lambda: self._adjacent(value), slowly)
        if stride and stride % size == 0 and not self.mask:
            return self.usually(holds, value.type, lambda: self._strided(value, stride // size), slowly)
        if is_load and not self.mask and stride is None:
            return self._gather(pointer)
        return slowly()

    def _widened(self, value: Value) -> str:
        return self.cast("zext", self.vector(value), value.type, in_memory(value.type))

    def _adjacent(self, value: Value) -> str:
        pointer, mask = value.args[0], self.mask
        type = in_memory(pointer.type.element)
        wide, stored = self.wide(type), self._widened(value.args[1]) if value.op == "store" else None

        def load() -> str:
            return self.emit(f"load {wide}, {self.pointer(pointer)}")

        def whole() -> str:
            return self.do(f"store {wide} {stored}, {self.pointer(pointer)}") if stored else load()

        def slowly() -> str:
            return self.cast("zext", self.lane_by_lane(value), value.type, in_memory(value.type))

        masked = partial(self._masked, pointer, stored)
        has_instruction = 0 < self.machine.masked_bits <= 8 * types.size_of(type)
        if mask and pointer.type.space in (types.FUNCTION, types.WORKGROUP):
            stored = stored and self.blend(mask, type, stored, load())
            result = whole()
        elif not mask:
            result = whole()
        elif has_instruction and not stored:
            result = masked()
        else:  # even where there is a masked store, it can be many times slower than a plain one
            is_full = self.emit(f"icmp eq i{self.lanes} {self.mask_bits(mask)}, -1")
            result = self.usually(is_full, VOID if stored else type, whole, masked if has_instruction else slowly)
        return "" if stored else self.cast("trunc", result, type, value.type)

    def _masked(self, pointer: Value, stored: str | None) -> str:
        """Stores the active lanes of `stored`, or else loads them."""
        type = in_memory(pointer.type.element)
        wide, mask_type, name = self.wide(type), self.wide(BOOL), f"v{self.lanes}{_mangled(type)}.p0"
        place = f"ptr {self.names[pointer]}, i32 {alignment(pointer)}, {mask_type} {self.mask}"
        if stored:
            callee = self.module.declare(f"llvm.masked.store.{name}", "void", f"{wide}, ptr, i32, {mask_type}")
            return self.do(f"call void {callee}({wide} {stored}, {place})")
        callee = self.module.declare(f"llvm.masked.load.{name}", wide, f"ptr, i32, {mask_type}, {wide}")
        return self.emit(f"call {wide} {callee}({place}, {wide} zeroinitializer)")

    def _strided(self, value: Value, step: int) -> str:
        """All lanes are active, so what lies between their elements is memory of the same object."""
        pointer = value.args[0]
        type, first, align = in_memory(pointer.type.element), self.names[pointer], alignment(pointer)
        wide, scalar = self.wide(type), spell(type)
        if value.op == "load" and step <= _MOST_SKIPPED:
            span = f"<{(self.lanes - 1) * step + 1} x {scalar}>"
            loaded = self.emit(f"load {span}, {self.pointer(pointer)}")
            positions = f"{self.wide(types.I32)} {self.steps(types.I32, step)}"
            picked = self.emit(f"shufflevector {span} {loaded}, {span} poison, {positions}")
            return self.cast("trunc", picked, type, value.type)
        vector = self._widened(value.args[1]) if value.op == "store" else "poison"
        for lane in range(self.lanes):
            address = self.emit(f"getelementptr i8, ptr {first}, i64 {lane * step * types.size_of(type)}")
            if value.op == "store":
                part = self.emit(f"extractelement {wide} {vector}, i32 {lane}")
                self.do(f"store {scalar} {part}, ptr {address}, align {align}")
            else:
                part = self.emit(f"load {scalar}, ptr {address}, align {align}")
                vector = self.emit(f"insertelement {wide} {vector}, {scalar} {part}, i32 {lane}")
        return "" if value.op == "store" else self.cast("trunc", vector, type, value.type)

    def _gather(self, pointer: Value) -> str:
        type = in_memory(pointer.type.element)
        wide, name = self.wide(type), f"llvm.masked.gather.v{self.lanes}{_mangled(type)}.v{self.lanes}p0"
        callee = self.module.declare(name, wide, f"{self.wide(pointer.type)}, i32, {self.wide(BOOL)}, {wide}")
        operands = (
            f"{self.operand(pointer)}, i32 {alignment(pointer)}, {self.wide(BOOL)} splat (i1 true), {wide} poison"
        )
        return self.cast("trunc", self.emit(f"call {wide} {callee}({operands})"), type, pointer.type.element)


def _mangled(type: Type) -> str:
    return "p0" if type.kind == "pointer" else type.name
