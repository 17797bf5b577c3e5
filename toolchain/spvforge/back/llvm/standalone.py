"""Writes a program's entry `_call` (docs/abi.md), which needs no runtime: it brings a small one of its own.

That runs each kernel on the calling thread, and takes memory from malloc. A buffer without references serves again.
All is freed when the call returns, unless the program has mutable globals, which must last.
"""

from spvforge.back.llvm.host import RUN_FIELDS
from spvforge.back.llvm.module import ModuleText
from spvforge.ir.interface import Program

_NEVER_REUSED = 1 << 40  # references
_FIELDS = (*RUN_FIELDS, "buffers", "message")
_SERVICES = ("allocate", "borrow", "result", "unique", "copy", "spread", "keep", "fail")

# A handle is the references, the memory's address, its capacity and the next handle. A size_t is passed as a `ptr`,
# which has its width on every target.
_RUNTIME = """\
define internal ptr @spvforge.run.fail(ptr %run, ptr %text) nounwind {{
  %message = getelementptr ptr, ptr %run, i32 {message}
  store ptr %text, ptr %message
  ret ptr null
}}

define internal ptr @spvforge.run.allocate(ptr %run, i64 %size) nounwind {{
entry:
  %list = getelementptr ptr, ptr %run, i32 {buffers}
  %first = load ptr, ptr %list
  br label %search
search:
  %handle = phi ptr [ %first, %entry ], [ %next, %test ]
  %none = icmp eq ptr %handle, null
  br i1 %none, label %new, label %test
test:
  %fields = load {handle}, ptr %handle
  %references = extractvalue {handle} %fields, 0
  %capacity = extractvalue {handle} %fields, 2
  %next = extractvalue {handle} %fields, 3
  %spare = sub i64 %capacity, %size
  %fits = icmp ule i64 %spare, %size
  %unused = icmp eq i64 %references, 0
  %suits = and i1 %fits, %unused
  br i1 %suits, label %reuse, label %search
reuse:
  store i64 1, ptr %handle
  ret ptr %handle
new:
  %total = add i64 %size, 64
  %size_t = inttoptr i64 %total to ptr
  %made = call ptr {malloc}(ptr %size_t)
  %failed = icmp eq ptr %made, null
  br i1 %failed, label %fails, label %fill
fails:
  call ptr @spvforge.run.fail(ptr %run, ptr {no_memory})
  ret ptr null
fill:
  %memory = getelementptr i8, ptr %made, i32 48
  %placed = insertvalue {handle} {{ i64 1, ptr null, i64 0, ptr null }}, ptr %memory, 1
  %sized = insertvalue {handle} %placed, i64 %size, 2
  %linked = insertvalue {handle} %sized, ptr %first, 3
  store {handle} %linked, ptr %made
  store ptr %made, ptr %list
  ret ptr %made
}}

define internal ptr @spvforge.run.borrow(ptr %run, ptr %data, i64 %size) nounwind {{
entry:
  %handle = call ptr @spvforge.run.allocate(ptr %run, i64 0)
  %failed = icmp eq ptr %handle, null
  br i1 %failed, label %done, label %lend
lend:
  store i64 {never_reused}, ptr %handle
  %memory = getelementptr i64, ptr %handle, i32 1
  store ptr %data, ptr %memory
  br label %done
done:
  ret ptr %handle
}}

define internal ptr @spvforge.run.result(ptr %run, i32 %position, i64 %size) nounwind {{
  %field = getelementptr ptr, ptr %run, i32 {values}
  %values = load ptr, ptr %field
  %place = getelementptr ptr, ptr %values, i32 %position
  %handle = load ptr, ptr %place
  ret ptr %handle
}}

define internal ptr @spvforge.run.copy(ptr %run, ptr %target, ptr %source, i64 %size) nounwind {{
  %to.at = getelementptr i64, ptr %target, i32 1
  %to = load ptr, ptr %to.at
  %from.at = getelementptr i64, ptr %source, i32 1
  %from = load ptr, ptr %from.at
  call void {memmove}(ptr %to, ptr %from, i64 %size, i1 false)
  ret ptr %run
}}

define internal ptr @spvforge.run.unique(ptr %run, ptr %handle, i64 %size) nounwind {{
entry:
  %references = load i64, ptr %handle
  %alone = icmp eq i64 %references, 1
  br i1 %alone, label %done, label %shared
shared:
  %fewer = sub i64 %references, 1
  store i64 %fewer, ptr %handle
  %copy = call ptr @spvforge.run.allocate(ptr %run, i64 %size)
  %failed = icmp eq ptr %copy, null
  br i1 %failed, label %done, label %fill
fill:
  call ptr @spvforge.run.copy(ptr %run, ptr %copy, ptr %handle, i64 %size)
  br label %done
done:
  %result = phi ptr [ %handle, %entry ], [ null, %shared ], [ %copy, %fill ]
  ret ptr %result
}}

define internal ptr @spvforge.run.spread(ptr %run, ptr %range, ptr %grid, ptr %args, i64 %work) nounwind {{
  %block = getelementptr i32, ptr %grid, i32 3
  call void %range(ptr %args, ptr null, ptr %grid, ptr %block, ptr null, i64 0, i64 -1)
  ret ptr %run
}}

define internal ptr @spvforge.run.keep(ptr %run, ptr %handles, i32 %count) nounwind {{
entry:
  %length = zext i32 %count to i64
  %size = mul i64 %length, ptrtoint (ptr getelementptr (ptr, ptr null, i32 1) to i64)
  %list = call ptr @spvforge.run.allocate(ptr %run, i64 %size)
  %failed = icmp eq ptr %list, null
  br i1 %failed, label %done, label %fill
fill:
  %memory.at = getelementptr i64, ptr %list, i32 1
  %memory = load ptr, ptr %memory.at
  call void {memmove}(ptr %memory, ptr %handles, i64 %size, i1 false)
  %kept = getelementptr ptr, ptr %run, i32 {kept}
  store ptr %memory, ptr %kept
  br label %done
done:
  ret ptr %list
}}

define internal void @spvforge.run.free(ptr %run) nounwind {{
entry:
  %list = getelementptr ptr, ptr %run, i32 {buffers}
  %first = load ptr, ptr %list
  br label %test
test:
  %handle = phi ptr [ %first, %entry ], [ %next, %free ]
  %none = icmp eq ptr %handle, null
  br i1 %none, label %done, label %free
free:
  %link = getelementptr {handle}, ptr %handle, i32 0, i32 3
  %next = load ptr, ptr %link
  call void {free}(ptr %handle)
  br label %test
done:
  ret void
}}"""


def write_call(module: ModuleText, program: Program, entry: str, symbol: str, weights_header: bytes | None) -> None:
    """Adds `_call` around `entry`, the host function for the CPU. Any weights must start with `weights_header`."""
    module.declarations["spvforge.run"] = _RUNTIME.format(
        **{name: position for position, name in enumerate(_FIELDS)},
        malloc=module.declare("malloc", "noalias ptr", "ptr"),
        free=module.declare("free", "void", "ptr"),
        memmove=module.declare("llvm.memmove.p0.p0.i64", "void", "ptr, ptr, i64, i1"),
        no_memory=module.string(b"out of memory"),
        handle="{ i64, ptr, i64, ptr }",
        never_reused=_NEVER_REUSED,
    )
    if program.has_state:
        lasting = f"@spvforge.lasting.{len(module.globals)}"
        module.globals.append(f"{lasting} = private global [{len(_FIELDS)} x ptr] zeroinitializer")
        run = f"getelementptr i8, ptr {lasting}, i32 0"
    else:
        run = f"alloca [{len(_FIELDS)} x ptr]"
    lines = [
        f"%run = {run}",
        f"%values = alloca [{program.query_position + 1} x ptr]",
        "%query = alloca i32",
        *(_check_weights(module, weights_header) if weights_header else ()),
        "%asks = icmp eq ptr %results, null",
        f"%flag = zext i1 {'%asks' if program.results else 'false'} to i32",
        "store i32 %flag, ptr %query",
    ]
    fields = {name: f"@spvforge.run.{name}" for name in _SERVICES} | {"values": "%values", "weights": "%weights"}
    for position, name in enumerate(_FIELDS):
        if not (program.has_state and name in ("kept", "buffers")):
            lines += _store(fields.get(name, "null"), "%run", position)
    lines += _fill_values(module, program)
    lines.append(f"call i32 {entry}(ptr %run)")
    if not program.has_state:
        lines.append("call void @spvforge.run.free(ptr %run)")
    lines += [f"%message = load ptr, ptr %run.{_FIELDS.index('message')}", "ret ptr %message"]
    heading = f"define ptr {symbol}(ptr %args, ptr %constants, ptr %results, ptr %sizes, ptr %weights) nounwind {{"
    module.functions.append("\n  ".join([heading, *lines]) + "\n}")


def _fill_values(module: ModuleText, program: Program) -> list[str]:
    """The lines that store in `%values` what `Program` lists. Each buffer gets a handle on the stack."""
    lines = []
    # A query has no results, so it reads any pointers in their place.
    lines.append(
        f"%outputs = select i1 %asks, ptr {module.aligned_bytes(bytes(8 * len(program.results)))}, ptr %results"
    )
    passed = [("%args", *each) for each in enumerate(program.arguments)]
    passed += [("%outputs", *each) for each in enumerate(program.results)]
    values = []
    for position, (array, index, argument) in enumerate(passed):
        name = f"%value{position}"
        lines += [f"{name}.at = getelementptr ptr, ptr {array}, i32 {index}", f"{name} = load ptr, ptr {name}.at"]
        if argument.kind == "buffer":
            lines += [
                f"{name}.handle = alloca {{ i64, ptr }}, align 8",
                f"{name}.fields = insertvalue {{ i64, ptr }} {{ i64 {_NEVER_REUSED}, ptr null }}, ptr {name}, 1",
                f"store {{ i64, ptr }} {name}.fields, ptr {name}.handle",
            ]
        values.append(f"{name}.handle" if argument.kind == "buffer" else name)
    for position, value in enumerate([*values, "%constants", "%sizes", "%query"]):
        lines += _store(value, "%values", position)
    return lines


def _check_weights(module: ModuleText, header: bytes) -> list[str]:
    whole = f"i{8 * len(header)}"
    return [
        "%lacks = icmp eq ptr %weights, null",
        "br i1 %lacks, label %refuses, label %compares",
        "refuses:",
        f"ret ptr {module.string(b'the weights are missing, or were written for another program')}",
        "compares:",
        f"%given = load {whole}, ptr %weights, align 1",
        f"%needed = load {whole}, ptr {module.aligned_bytes(header)}, align 1",
        f"%suits = icmp eq {whole} %given, %needed",
        "br i1 %suits, label %runs, label %refuses",
        "runs:",
    ]


def _store(pointer: str, array: str, position: int) -> list[str]:
    address = f"{array}.{position}"
    return [f"{address} = getelementptr ptr, ptr {array}, i32 {position}", f"store ptr {pointer}, ptr {address}"]
