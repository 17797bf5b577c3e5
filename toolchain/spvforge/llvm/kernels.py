"""Writes a kernel as loops over workgroups and invocations, and its two exported entries (docs/abi.md).

The loops are in an internal function that runs a *box* of the grid. A range of workgroups is at most five boxes: the
rest of a row, the rest of a plane, whole planes, whole rows and the start of a row.
"""

from collections.abc import Callable, Sequence
from functools import partial

from spvforge.ir import types
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Nest, Value
from spvforge.ir.types import I32, Type
from spvforge.llvm.control_flow import BodyWriter
from spvforge.llvm.module import ModuleText
from spvforge.llvm.types import spell

_BOX_PARAMETERS = (
    "ptr %sizes, i32 %grid.x, i32 %grid.y, i32 %grid.z, i32 %size.x, i32 %size.y, i32 %size.z, "
    "i32 %from.x, i32 %from.y, i32 %from.z, i32 %to.x, i32 %to.y, i32 %to.z"
)

_ENTRIES = """\
define void {range}(ptr %args, ptr %constants, ptr %grid, ptr %block, ptr %sizes, i64 %first, i64 %last) nounwind {{
entry:
{loads}
  %grid.x = load i32, ptr %grid, align 4
  %grid.y.at = getelementptr i32, ptr %grid, i32 1
  %grid.y = load i32, ptr %grid.y.at, align 4
  %grid.z.at = getelementptr i32, ptr %grid, i32 2
  %grid.z = load i32, ptr %grid.z.at, align 4
  %width = zext i32 %grid.x to i64
  %height = zext i32 %grid.y to i64
  %depth = zext i32 %grid.z to i64
  %plane = mul i64 %width, %height
  %groups = mul i64 %plane, %depth
  %beyond = icmp ugt i64 %last, %groups
  %end = select i1 %beyond, i64 %groups, i64 %last
  br label %test
test:
  %next = phi i64 [ %first, %entry ], [ %after, %box ]
  %more = icmp ult i64 %next, %end
  br i1 %more, label %box, label %done
box:
  %line = udiv i64 %next, %width
  %x = urem i64 %next, %width
  %y = urem i64 %line, %height
  %z = udiv i64 %line, %height
  %left.x = sub i64 %end, %next
  %room.x = sub i64 %width, %x
  %count.x = call i64 {least}(i64 %left.x, i64 %room.x)
  %whole.rows = icmp eq i64 %count.x, %width
  %left.y = udiv i64 %left.x, %width
  %room.y = sub i64 %height, %y
  %rows = call i64 {least}(i64 %left.y, i64 %room.y)
  %count.y = select i1 %whole.rows, i64 %rows, i64 1
  %area = mul i64 %count.x, %count.y
  %whole.planes = icmp eq i64 %area, %plane
  %left.z = udiv i64 %left.x, %plane
  %count.z = select i1 %whole.planes, i64 %left.z, i64 1
  %volume = mul i64 %area, %count.z
  %after = add i64 %next, %volume
  %end.x = add i64 %x, %count.x
  %end.y = add i64 %y, %count.y
  %end.z = add i64 %z, %count.z
  %from.x = trunc i64 %x to i32
  %from.y = trunc i64 %y to i32
  %from.z = trunc i64 %z to i32
  %to.x = trunc i64 %end.x to i32
  %to.y = trunc i64 %end.y to i32
  %to.z = trunc i64 %end.z to i32
  call void {box}({arguments})
  br label %test
done:
  ret void
}}

define void {dispatch}(ptr %args, ptr %constants, ptr %grid) nounwind {{
entry:
  call void {range}(ptr %args, ptr %constants, ptr %grid, ptr null, ptr null, i64 0, i64 -1)
  ret void
}}"""


class KernelWriter(BodyWriter):
    """A kernel that has `invocations` nests is the code of one workgroup. Any other is that of one invocation."""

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

    def write(self, prefix: str) -> None:
        """`prefix` starts the names of the entries."""
        module, function = self.module, self.function
        entries = {kind: module.link(f"{prefix}_{kind}", function.at) for kind in ("range", "dispatch")}
        restricted = {
            param
            for param, argument in zip(function.block.params, self.kernel.arguments)
            if param.type.kind == "pointer" and (argument.restrict or argument.kind == "scalar")
        }
        self.names.update((param, f"%arg{i}") for i, param in enumerate(function.block.params))
        parameters = [f"{spell(p.type)}{' noalias' * (p in restricted)} {self.names[p]}" for p in function.block.params]
        self.write_box()
        box = module.internal(function, "box")
        self.define(f"internal void {box}({', '.join([*parameters, _BOX_PARAMETERS])})")
        arguments = ", ".join([*map(self.typed, function.block.params), _BOX_PARAMETERS])
        loads = "\n".join(f"  {line}" for line in self._load_arguments() + self._load_sizes())
        least = module.declare("llvm.umin.i64", "i64", "i64, i64")
        module.functions.append(_ENTRIES.format(box=box, least=least, arguments=arguments, loads=loads, **entries))

    def write_box(self) -> None:
        whole = partial(self.block, self.function.block)
        self.each("WorkgroupId", whole if "invocations" in self.function.ops else partial(self.each_invocation, whole))

    def count_up(self, start: str, stop: str, body: Callable[[str], object], type: Type = I32, step: int = 1) -> None:
        """A loop of at least one trip."""
        if (start, stop) == ("0", "1"):
            body("0")
            return
        before, header, done, counter = self.label, self.new_label("each"), self.new_label("all"), self.register()
        self.jump(header)
        self.start(header)
        phi = len(self.lines)
        self.lines.append("")
        body(counter)
        following = self.emit(f"add nuw {type} {counter}, {step}")
        self.lines[phi] = f"  {counter} = phi {type} [ {start}, %{before} ], [ {following}, %{self.label} ]"
        self.repeat(self.emit(f"icmp ult {type} {following}, {stop}"), header, done)
        self.start(done)

    def repeat(self, condition: str, header: str, done: str) -> None:
        self.branch(condition, header, done)

    def each(self, id: str, body: Callable[[], object], dimensions: Sequence[int] = (2, 1, 0)) -> None:
        """Loops over the workgroups of the box, or the invocations of a workgroup. The last dimension runs fastest."""
        if not dimensions:
            body()
            return
        dimension, *inner = dimensions

        def step(counter: str) -> None:
            self.ids[id][dimension] = counter
            self.each(id, body, inner)

        self.count_up(*self.bounds(id, dimension), step)

    def bounds(self, id: str, dimension: int) -> tuple[str, str]:
        letter = "xyz"[dimension]
        return (f"%from.{letter}", f"%to.{letter}") if id == "WorkgroupId" else ("0", self.sizes[dimension])

    def each_invocation(self, body: Callable[[], object]) -> None:
        self.each("LocalInvocationId", body)

    def write_invocations(self, nest: Nest) -> None:
        self.each_invocation(partial(self.block, nest.blocks[0]))

    def unplaced(self, value: Value) -> str:
        if value.op != "variable" and value.type.space != types.WORKGROUP:
            return super().unplaced(value)
        type, name = value.type.element, f"%stack{len(self.allocas)}"
        if type.kind != "array" or type.count:
            start = self.allocate(f"[{types.size_of(type) + 2 * self.margin} x i8]")
        else:  # an element for each invocation of a workgroup whose size the host chooses
            self.allocas += [
                f"  {name}.plane = mul i32 %size.x, %size.y",
                f"  {name}.count = mul i32 {name}.plane, %size.z",
                f"  {name}.bytes = mul i32 {name}.count, {types.stride_of(type)}",
                f"  {name}.room = add i32 {name}.bytes, {2 * self.margin}",
            ]
            start = self.allocate(f"i8, i32 {name}.room")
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
        address = self.emit(f"select i1 {self.emit('icmp eq ptr %sizes, null')}, ptr {zero}, ptr {entry}")
        size, subtract = (
            self.emit(f"load i64, ptr {address}, align 1"),
            self.module.declare("llvm.usub.sat.i64", "i64", "i64, i64"),
        )
        rest = self.emit(f"call i64 {subtract}(i64 {size}, i64 {start})")
        return self.emit(f"trunc i64 {self.emit(f'udiv i64 {rest}, {types.stride_of(array)}')} to i32")

    def _load_arguments(self) -> list[str]:
        kernel, params, lines = self.kernel, self.function.block.params, []
        for i, (param, argument) in enumerate(zip(params, kernel.arguments)):
            name, type = self.names[param], spell(param.type)
            lines.append(f"{name}.at = getelementptr ptr, ptr %args, i32 {kernel.position(i)}")
            lines.append(f"{name}{'' if type == 'ptr' else '.in'} = load ptr, ptr {name}.at")
            narrow = {"i1": "i8", "i8": "i8", "i16": "i16", "f16": "i16", "bf16": "i16"}.get(argument.element or "")
            if narrow and argument.storage == "push_constant":
                lines += [
                    f"{name}.narrow = load {narrow}, ptr {name}.in, align 1",
                    f"{name} = zext {narrow} {name}.narrow to i32",
                ]
            elif type != "ptr":
                lines.append(f"{name} = load {type}, ptr {name}.in, align 1")
        rest = params[len(kernel.arguments) :]
        for param, entry in zip(rest, kernel.constants):
            lines.append(f"{self.names[param]}.at = getelementptr i8, ptr %constants, i32 {entry.byte_offset}")
            lines.append(f"{self.names[param]} = load {param.type}, ptr {self.names[param]}.at, align 1")
        return lines + [
            f"{self.names[block]} = getelementptr i8, ptr %constants, i32 0" for block in rest[len(kernel.constants) :]
        ]

    def _load_sizes(self) -> list[str]:
        """A size that the kernel states, or that the host leaves at 0, is the default."""
        lines = []
        if not self.kernel.sized:
            lines += [
                "%unsized = icmp eq ptr %block, null",
                f"%chosen = select i1 %unsized, ptr {self.module.string(bytes(12))}, ptr %block",
            ]
        for i, (name, id, default) in enumerate(
            zip(("%size.x", "%size.y", "%size.z"), self.kernel.size_ids, self.kernel.workgroup_size)
        ):
            if id is None:
                lines.append(f"{name} = add i32 0, {default}")
            else:
                lines += [
                    f"{name}.at = getelementptr i32, ptr %chosen, i32 {i}",
                    f"{name}.given = load i32, ptr {name}.at, align 1",
                    f"{name}.none = icmp eq i32 {name}.given, 0",
                    f"{name} = select i1 {name}.none, i32 {default}, i32 {name}.given",
                ]
        return lines
