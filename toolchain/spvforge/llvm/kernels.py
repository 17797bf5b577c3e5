"""Writes a kernel as loops over workgroups and invocations, and its two exported entries (docs/abi.md).

The loops are in an internal function that runs a *row*: workgroups that differ only in x.
"""

from collections.abc import Callable
from functools import partial

from spvforge.ir import types
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Nest, Value
from spvforge.ir.types import Type
from spvforge.llvm.control_flow import BodyWriter
from spvforge.llvm.module import ModuleText
from spvforge.llvm.types import spell

_ROW_PARAMETERS = (
    "ptr %sizes, i32 %grid.x, i32 %grid.y, i32 %grid.z, i32 %size.x, i32 %size.y, i32 %size.z, "
    "i32 %from, i32 %to, i32 %group.y, i32 %group.z"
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
  %next = phi i64 [ %first, %entry ], [ %after, %row ]
  %more = icmp ult i64 %next, %end
  br i1 %more, label %row, label %done
row:
  %line = udiv i64 %next, %width
  %line.start = mul i64 %line, %width
  %line.end = add i64 %line.start, %width
  %short = icmp ult i64 %end, %line.end
  %after = select i1 %short, i64 %end, i64 %line.end
  %from.wide = sub i64 %next, %line.start
  %to.wide = sub i64 %after, %line.start
  %y.wide = urem i64 %line, %height
  %z.wide = udiv i64 %line, %height
  %from = trunc i64 %from.wide to i32
  %to = trunc i64 %to.wide to i32
  %group.y = trunc i64 %y.wide to i32
  %group.z = trunc i64 %z.wide to i32
  call void {row}({arguments})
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

    def __init__(self, module: ModuleText, function: Function, kernel: Kernel) -> None:
        super().__init__(module, function)
        self.kernel = kernel
        self.sizes = [
            f"%size.{d}" if id is not None else str(n)
            for d, id, n in zip("xyz", kernel.size_ids, kernel.workgroup_size)
        ]
        self.ids = {"NumWorkgroups": ["%grid.x", "%grid.y", "%grid.z"], "WorkgroupSize": self.sizes}

    def write(self, prefix: str) -> None:
        """`prefix` starts the names of the entries."""
        module, function = self.module, self.function
        entries = {kind: module.link(f"{prefix}_{kind}", function.at) for kind in ("range", "dispatch")}
        restricted = {
            param for param, argument in zip(function.block.params, self.kernel.arguments) if argument.restrict
        }
        self.names.update((param, f"%arg{i}") for i, param in enumerate(function.block.params))
        parameters = [f"{spell(p.type)}{' noalias' * (p in restricted)} {self.names[p]}" for p in function.block.params]
        self.write_row()
        row = module.internal(function, "row")
        self.define(f"internal void {row}({', '.join([*parameters, _ROW_PARAMETERS])})")
        arguments = ", ".join([*map(self.typed, function.block.params), _ROW_PARAMETERS])
        loads = "\n".join(f"  {line}" for line in self._load_arguments() + self._load_sizes())
        module.functions.append(_ENTRIES.format(row=row, arguments=arguments, loads=loads, **entries))

    def write_row(self) -> None:
        def workgroup(x: str) -> None:
            self.ids["WorkgroupId"] = [x, "%group.y", "%group.z"]
            whole = partial(self.block, self.function.block)
            whole() if "invocations" in self.function.ops else self.each_invocation(whole)

        self.count_up("%from", "%to", workgroup)

    def count_up(self, start: str, stop: str, body: Callable[[str], object], step: int = 1) -> None:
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
        following = self.emit(f"add nuw i32 {counter}, {step}")
        self.lines[phi] = f"  {counter} = phi i32 [ {start}, %{before} ], [ {following}, %{self.label} ]"
        self.branch(self.emit(f"icmp ult i32 {following}, {stop}"), header, done)
        self.start(done)

    def each_invocation(self, body: Callable[[], object]) -> None:
        def along(dimension: int, outer: list[str]) -> None:
            if dimension >= 0:
                self.count_up("0", self.sizes[dimension], lambda id: along(dimension - 1, [id, *outer]))
            else:
                self.ids["LocalInvocationId"] = outer
                body()

        along(2, [])

    def write_invocations(self, nest: Nest) -> None:
        self.each_invocation(partial(self.block, nest.blocks[0]))

    def unplaced(self, value: Value) -> str:
        if value.op != "variable" or value.type.element.kind != "array" or value.type.element.count:
            return super().unplaced(value)
        # An open array has an element for each invocation of a workgroup whose size the host chooses.
        number = f"%invocations{len(self.allocas)}"
        self.allocas += [f"  {number}.xy = mul i32 %size.x, %size.y", f"  {number} = mul i32 {number}.xy, %size.z"]
        return self.allocate(f"[{types.stride_of(value.type.element)} x i8], i32 {number}")

    def builtin(self, name: str, dimension: int | None, type: Type) -> str:
        assert dimension is not None, name
        return self.widen(self.ids[name][dimension], type)

    def array_length(self, value: Value) -> str:
        buffer = value.args[0].type.element
        zero = self.module.string(bytes(8))
        entry = self.emit(f"getelementptr i64, ptr %sizes, i32 {self.function.block.params.index(value.args[0])}")
        address = self.emit(f"select i1 {self.emit('icmp eq ptr %sizes, null')}, ptr {zero}, ptr {entry}")
        size, subtract = (
            self.emit(f"load i64, ptr {address}, align 1"),
            self.module.declare("llvm.usub.sat.i64", "i64", "i64, i64"),
        )
        rest = self.emit(f"call i64 {subtract}(i64 {size}, i64 {types.offsets_of(buffer)[-1]})")
        return self.emit(f"trunc i64 {self.emit(f'udiv i64 {rest}, {types.stride_of(buffer.members[-1])}')} to i32")

    def _load_arguments(self) -> list[str]:
        kernel, params, lines = self.kernel, self.function.block.params, []
        for i, (param, argument) in enumerate(zip(params, kernel.arguments)):
            name, type = self.names[param], spell(param.type)
            lines.append(f"{name}.at = getelementptr ptr, ptr %args, i32 {i}")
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
