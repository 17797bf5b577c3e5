"""Writes a kernel's two exported entries (docs/abi.md), which call its loops for each *box* of the grid.

A range of workgroups is at most five boxes: the rest of a row, the rest of a plane, whole planes, whole rows and the
start of a row. One function finds them, for all kernels of a module.
"""

from spvforge.back.llvm.module import ModuleText
from spvforge.back.llvm.types import spell, symbol
from spvforge.float_formats import FORMATS
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function

_BOX = (
    "ptr %sizes, i32 %grid.x, i32 %grid.y, i32 %grid.z, "
    "i32 %from.x, i32 %from.y, i32 %from.z, i32 %to.x, i32 %to.y, i32 %to.z"
)
_RANGE = "ptr %args, ptr %constants, ptr %grid, ptr %block, ptr %sizes, i64 %first, i64 %last"
BOX_PARAMETERS = f"{_BOX}, i32 %size.x, i32 %size.y, i32 %size.z"  # they follow the kernel's own

_BOXES = f"""\
define internal void @spvforge.boxes(ptr %run, {_RANGE}) noinline nounwind {{
entry:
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
  %count.x = call i64 @llvm.umin.i64(i64 %left.x, i64 %room.x)
  %whole.rows = icmp eq i64 %count.x, %width
  %left.y = udiv i64 %left.x, %width
  %room.y = sub i64 %height, %y
  %rows = call i64 @llvm.umin.i64(i64 %left.y, i64 %room.y)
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
  call void %run(ptr %args, ptr %constants, ptr %block, {_BOX})
  br label %test
done:
  ret void
}}"""

_NARROW = {**dict.fromkeys(["i1", "i8", *FORMATS], "i8"), **dict.fromkeys(["i16", "f16", "bf16"], "i16")}


def range_symbol(name: str) -> str:
    """The symbol of the entry `_range` of a kernel that only a program launches."""
    return symbol(f"spvforge.{name}.range")


def write_entries(module: ModuleText, function: Function, kernel: Kernel, box: str, prefix: str) -> None:
    """Adds a kernel's entries, whose names start with `prefix`. `box` is the symbol of its loops."""
    range_ = range_symbol(function.name) if kernel.internal else module.link(f"{prefix}_range", function.at)
    module.declare("llvm.umin.i64", "i64", "i64, i64")
    module.declarations["spvforge.boxes"] = _BOXES
    loads = "\n  ".join(_load_arguments(function, kernel) + _load_sizes(module, kernel))
    arguments = "".join([f"{spell(param.type)} %arg{i}, " for i, param in enumerate(function.block.params)])
    module.functions.append(f"""\
define internal void {box}.run(ptr %args, ptr %constants, ptr %block, {_BOX}) nounwind {{
  {loads}
  call void {box}({arguments}{BOX_PARAMETERS})
  ret void
}}

define {"internal " if kernel.internal else ""}void {range_}({_RANGE}) nounwind {{
  call void @spvforge.boxes(ptr {box}.run, {_RANGE})
  ret void
}}""")
    if not kernel.internal:
        module.functions.append(f"""\
define void {module.link(f"{prefix}_dispatch", function.at)}(ptr %args, ptr %constants, ptr %grid) nounwind {{
  call void {range_}(ptr %args, ptr %constants, ptr %grid, ptr null, ptr null, i64 0, i64 -1)
  ret void
}}""")


def _load_arguments(function: Function, kernel: Kernel) -> list[str]:
    params, lines = function.block.params, []
    for i, (param, argument) in enumerate(zip(params, kernel.arguments)):
        name, type = f"%arg{i}", spell(param.type)
        lines.append(f"{name}.at = getelementptr ptr, ptr %args, i32 {kernel.position(i)}")
        lines.append(f"{name}{'' if type == 'ptr' else '.in'} = load ptr, ptr {name}.at")
        narrow = _NARROW.get(argument.element or "")
        if narrow and argument.storage == "push_constant":
            lines += [
                f"{name}.narrow = load {narrow}, ptr {name}.in, align 1",
                f"{name} = zext {narrow} {name}.narrow to i32",
            ]
        elif type != "ptr":
            lines.append(f"{name} = load {type}, ptr {name}.in, align 1")
    for i, param in enumerate(params[len(kernel.arguments) :]):
        name = f"%arg{len(kernel.arguments) + i}"
        if i < len(kernel.constants):
            lines.append(f"{name}.at = getelementptr i8, ptr %constants, i32 {kernel.constants[i].byte_offset}")
            lines.append(f"{name} = load {param.type}, ptr {name}.at, align 1")
        else:  # the push-constant block of a kernel from SPIR-V
            lines.append(f"{name} = getelementptr i8, ptr %constants, i32 0")
    return lines


def _load_sizes(module: ModuleText, kernel: Kernel) -> list[str]:
    """The lines that define the workgroup's size: the host's, unless the kernel states one or the host gives 0."""
    lines = []
    if not kernel.sized:
        lines += [
            "%unsized = icmp eq ptr %block, null",
            f"%chosen = select i1 %unsized, ptr {module.string(bytes(12))}, ptr %block",
        ]
    for i, (axis, id, default) in enumerate(zip("xyz", kernel.size_ids, kernel.workgroup_size)):
        name = f"%size.{axis}"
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
