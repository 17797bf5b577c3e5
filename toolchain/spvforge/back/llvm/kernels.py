"""Writes a kernel as loops over the workgroups of a box of the grid, and over their invocations."""

from collections.abc import Callable
from functools import partial

from spvforge.back.llvm.control_flow import BodyWriter
from spvforge.back.llvm.entries import BOX_PARAMETERS, write_entries
from spvforge.back.llvm.module import ALIGNMENT, ModuleText
from spvforge.ir import types
from spvforge.ir.attributes import Global
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Block, Function, Nest, Value
from spvforge.ir.types import Type

_CACHE_LINE = 64  # bytes. A vector that crosses one takes two accesses.


class KernelWriter(BodyWriter):
    """Adds the loops that a kernel lacks.

    With BoxStart it is already the code of a box, with `invocations` of a workgroup, and else of one invocation.
    """

    margin = 0  # unused bytes on either side of each variable and each array of workgroup memory

    def __init__(self, module: ModuleText, function: Function, kernel: Kernel) -> None:
        super().__init__(module, function)
        self.kernel = kernel
        self.sizes = [
            f"%size.{d}" if id is not None else str(n)
            for d, id, n in zip("xyz", kernel.size_ids, kernel.workgroup_size)
        ]
        self.ids = {"NumWorkgroups": ["%grid.x", "%grid.y", "%grid.z"], "WorkgroupSize": self.sizes}
        self.ids |= {"WorkgroupId": ["0"] * 3, "LocalInvocationId": ["0"] * 3}
        self.ids |= {"BoxStart": ["%from.x", "%from.y", "%from.z"], "BoxStop": ["%to.x", "%to.y", "%to.z"]}

    def write(self, prefix: str) -> None:
        """Adds the kernel and its entries, whose names start with `prefix`."""
        module, function = self.module, self.function
        restricted = {
            param
            for param, argument in zip(function.block.params, self.kernel.arguments)
            if param.type.kind == "pointer" and (argument.restrict or argument.kind == "scalar")
        }
        self.names.update((param, f"%arg{i}") for i, param in enumerate(function.block.params))
        parameters = [
            f"ptr noalias {self.names[p]}" if p in restricted else self.typed(p) for p in function.block.params
        ]
        self.write_box()
        box = module.internal(function, "box")
        self.define(f"internal void {box}({', '.join([*parameters, BOX_PARAMETERS])})")
        write_entries(module, function, self.kernel, box, prefix)

    def write_box(self) -> None:
        whole = partial(self._each_time, self.function.block)
        if "BoxStart" in self.function.ops:
            self.block(self.function.block)
        elif "invocations" in self.function.ops:
            self._each("WorkgroupId", whole)
        else:
            self._each("WorkgroupId", partial(self._each, "LocalInvocationId", whole))

    def _each_time(self, block: Block) -> None:
        self.spare_analysis(block)
        self.block(block)

    def _each(self, id: str, body: Callable[[], object], dimension: int = 2) -> None:
        """Loops over the workgroups of the box, or the invocations of a workgroup. Neither is ever empty."""
        inner = partial(self._each, id, body, dimension - 1) if dimension else body
        start, stop = self.ids["BoxStart"][dimension], self.ids["BoxStop"][dimension]
        if id == "LocalInvocationId":
            start, stop = "0", self.sizes[dimension]
        if stop == "1":
            inner()
            return
        before, header, done = self.label, self.new_label("each"), self.new_label("all")
        counter = self.ids[id][dimension] = self.register()
        self.jump(header)
        self.start(header)
        phi = len(self.lines)
        self.lines.append("")
        inner()
        following = self.emit(f"add nuw i32 {counter}, 1")
        self.lines[phi] = f"  {counter} = phi i32 [ {start}, %{before} ], [ {following}, %{self.label} ]"
        self.branch(self.emit(f"icmp ult i32 {following}, {stop}"), header, done)
        self.start(done)

    def write_invocations(self, nest: Nest) -> None:
        self._each("LocalInvocationId", partial(self._each_time, nest.blocks[0]))

    def unplaced(self, value: Value) -> str:
        if value.op != "variable" and value.type.space != types.WORKGROUP:
            return super().unplaced(value)
        type, name = value.type.element, f"%stack{len(self.allocas)}"
        if type.kind != "array" or type.count:
            length = types.size_of(type)
            start = self.allocate(
                f"[{length + 2 * self.margin} x i8]", _CACHE_LINE if length >= _CACHE_LINE else ALIGNMENT
            )
        elif types.is_dynamic_memory(value.type):  # with room to round it up to whole elements
            sized_by = value.attribute(Global).sized_by
            size = self.kernel.dynamic_memory if sized_by is None else sized_by
            self.allocas.append(f"  {name}.room = add i32 %arg{size}, {2 * self.margin + 8}")
            start = self.allocate(f"i8, i32 {name}.room")
        else:  # an element for each invocation of a workgroup whose size the host chooses
            self.allocas += [
                f"  {name}.plane = mul i32 %size.x, %size.y",
                f"  {name}.count = mul i32 {name}.plane, %size.z",
                f"  {name}.wide = zext i32 {name}.count to i64",
                f"  {name}.bytes = mul i64 {name}.wide, {types.stride_of(type)}",
                f"  {name}.room = add i64 {name}.bytes, {2 * self.margin}",
            ]
            start = self.allocate(f"i8, i64 {name}.room")
        if not self.margin:
            return start
        self.allocas.append(f"  {name} = getelementptr i8, ptr {start}, i32 {self.margin}")
        return name

    def builtin(self, name: str, dimension: int | None, type: Type) -> str:
        assert dimension is not None, name
        return self.widen(self.ids[name][dimension], type)

    def array_length(self, value: Value) -> str:
        buffer = value.args[0].type.element
        zero = self.module.string(bytes(8))
        start, array = (types.offsets_of(buffer)[-1], buffer.members[-1]) if buffer.members else (0, buffer)
        position = self.kernel.position(self.function.block.params.index(value.args[0]))
        entry = self.emit(f"getelementptr i64, ptr %sizes, i32 {position}")
        unknown = self.emit("icmp eq ptr %sizes, null")
        address = self.emit(f"select i1 {unknown}, ptr {zero}, ptr {entry}")
        size = self.emit(f"load i64, ptr {address}, align 1")
        subtract = self.module.declare("llvm.usub.sat.i64", "i64", "i64, i64")
        rest = self.emit(f"call i64 {subtract}(i64 {size}, i64 {start})")
        length = self.emit(f"udiv i64 {rest}, {types.stride_of(array)}")
        return self.emit(f"trunc i64 {length} to i32")
