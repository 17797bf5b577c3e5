"""Writes a program's host function, `int32_t entry(spvforge_run *run)`, which gives 0 unless the run failed.

It reaches memory and the device only through the functions in `run`, which runtime/program.h declares.
"""

from collections.abc import Mapping, Sequence

from spvforge.back.llvm import effort
from spvforge.back.llvm.control_flow import BodyWriter
from spvforge.back.llvm.entries import range_symbol
from spvforge.back.llvm.module import ModuleText
from spvforge.ir import types
from spvforge.ir.attributes import Launch, Part, Span, Text
from spvforge.ir.nodes import Function, Nest, Value, instructions_in
from spvforge.ir.program_rules import GEOMETRY, is_buffer

# The first fields of spvforge_run. Each is a pointer.
RUN_FIELDS = (
    *("allocate", "borrow", "result", "unique", "map", "copy", "launch", "spread", "keep", "fail"),
    *("values", "weights", "kept", "site", "setting_up"),
)

_MOST_OPTIMISED_LINES = 1000

# A handle starts with its count of references, and then has its memory's address on the CPU. It may be null where
# nothing reads it.
_COUNT = """\
define internal void @spvforge.count(ptr %handle, i64 %change) noinline nounwind {
entry:
  %none = icmp eq ptr %handle, null
  br i1 %none, label %done, label %counts
counts:
  %before = load i64, ptr %handle, align 8
  %after = add i64 %before, %change
  store i64 %after, ptr %handle, align 8
  br label %done
done:
  ret void
}"""


class HostWriter(BodyWriter):
    """Writes a host function. `gpu_kernels` has each kernel's number in the SPIR-V, or is None for the CPU's own."""

    def __init__(self, module: ModuleText, function: Function, gpu_kernels: Mapping[str, int] | None) -> None:
        super().__init__(module, function)
        self._gpu_kernels = gpu_kernels
        dispatches = [value for value in instructions_in(function.block) if value.op == "dispatch"]
        most = max((len(value.args) - len(GEOMETRY) for value in dispatches), default=0)
        self._geometry = self.allocate("[6 x i32]")
        self._pointers = self.allocate(f"[{most} x ptr]")
        self._scalars = self.allocate(f"[{most} x i64]")

    def write(self, symbol: str) -> None:
        self.block(self.function.block)
        self._flush()
        self.do("ret i32 0")
        self.start("failed")
        self._flush()
        self.add_definition(f"i32 {symbol}(ptr %run)", "ret i32 1")

    def attributes(self) -> str:
        """A long list of launches gains nothing from being optimised."""
        is_list = "loop" not in self.function.ops and len(self.lines) > _MOST_OPTIMISED_LINES
        return effort.HUGE if is_list else super().attributes()

    def _flush(self) -> None:
        """Flushes what was printed. The caller may write to the same file through another buffer, as Python does."""
        if "printf" in self.function.ops:
            self.call("fflush", "i32", [("ptr", "null")])

    def _element(self, array: str, type: str, position: int) -> str:
        return self.emit(f"getelementptr {type}, ptr {array}, i32 {position}")

    def _load_pointer(self, array: str, position: int) -> str:
        address = self._element(array, "ptr", position)
        return self.emit(f"load ptr, ptr {address}")

    def _store_pointer(self, pointer: str, array: str, position: int) -> None:
        address = self._element(array, "ptr", position)
        self.do(f"store ptr {pointer}, ptr {address}")

    def _field(self, name: str) -> str:
        return self._load_pointer("%run", RUN_FIELDS.index(name))

    def _service(self, name: str, *operands: str) -> str:
        """Calls a function of `run`, and gives its pointer. If that is null, the run has failed."""
        function = self._field(name)
        result = self.emit(f"call ptr {function}({', '.join(['ptr %run', *operands])})")
        has_failed, goes_on = self.emit(f"icmp eq ptr {result}, null"), self.new_label("served")
        self.branch(has_failed, "failed", goes_on)
        self.start(goes_on)
        return result

    def _bytes(self, buffer: Value, count: Value) -> str:
        size = self.emit(f"mul {self.typed(count)}, {types.size_of(buffer.type.element.element)}")
        return f"i64 {size}"

    def _memory(self, buffer: Value) -> str:
        """The address of a buffer's memory, on the CPU."""
        address = self._element(self.names[buffer], "i64", 1)
        return self.emit(f"load ptr, ptr {address}")

    def instruction(self, value: Value) -> str:
        args = value.args
        match value.op:
            case "argument":
                return self._load_pointer(self._field("values"), value.attribute(Part).position)
            case "new_buffer":
                return self._service("allocate", self._bytes(value, args[0]))
            case "result_buffer":
                return self._service("result", f"i32 {value.attribute(Part).position}", self._bytes(value, args[0]))
            case "unique":
                return self._service("unique", self.typed(args[0]), self._bytes(value, args[1]))
            case "weights":
                offset, size = value.attribute(Span)
                weights = self._field("weights")
                start = self.emit(f"getelementptr i8, ptr {weights}, i64 {offset}")
                return self._service("borrow", f"ptr {start}", f"i64 {size}")
            case "data":
                data = value.attribute(Text).data
                return self._service("borrow", f"ptr {self.module.aligned_bytes(data)}", f"i64 {len(data)}")
            case "copy":
                return self._service("copy", self.typed(args[0]), self.typed(args[1]), self._bytes(args[0], args[2]))
            case "map" if self._gpu_kernels is None:
                return self._memory(args[0])
            case "map":
                return self._service("map", self.typed(args[0]), f"i32 {args[1].literal}")
            case "reinterpret":
                return self.names[args[0]]
            case "identity":
                return self.emit(f"ptrtoint {self.typed(args[0])} to i64")
            case "distance":
                return self._distance(*args)
            case "retain" | "release":
                self.module.declarations["spvforge.count"] = _COUNT
                change = 1 if value.op == "retain" else -1
                return self.do(f"call void @spvforge.count({self.typed(args[0])}, i64 {change})")
            case "dispatch":
                self._note_site(value.attribute(Launch))
                return self._dispatch(value.attribute(Launch).name, args[:6], args[6], args[len(GEOMETRY) :])
        return super().instruction(value)

    def _distance(self, first: Value, second: Value) -> str:
        """The bytes from one buffer's start to another's. A GPU's buffers are either the same one or far apart."""
        if self._gpu_kernels is not None:
            is_same = self.emit(f"icmp eq {self.typed(first)}, {self.names[second]}")
            return self.emit(f"select i1 {is_same}, i64 0, i64 {1 << 62}")
        start, end = (self.emit(f"ptrtoint ptr {self._memory(buffer)} to i64") for buffer in (first, second))
        return self.emit(f"sub i64 {end}, {start}")

    def _note_site(self, launch: Launch) -> None:
        """Under -g, tells a profile the kernel's name, and then on a second line its lines in the source."""
        if debug := self.module.debug:
            lines = sorted({debug.position(at)[0] for at in launch.places})
            text = self.module.string(f"{launch.name}\n{' '.join(map(str, lines))}".encode(errors="replace"))
            self._store_pointer(text, "%run", RUN_FIELDS.index("site"))

    def _dispatch(self, kernel: str, geometry: Sequence[Value], work: Value, passed: Sequence[Value]) -> str:
        for position, size in enumerate(geometry):
            address = self._element(self._geometry, "i32", position)
            self.do(f"store {self.typed(size)}, ptr {address}")
        for position, argument in enumerate(passed):
            if is_buffer(argument.type):
                pointer = self._memory(argument) if self._gpu_kernels is None else self.names[argument]
            else:
                pointer = self._element(self._scalars, "i64", position)
                self.do(f"store {self.typed(argument)}, ptr {pointer}")
            self._store_pointer(pointer, self._pointers, position)
        shared = (f"ptr {self._geometry}", f"ptr {self._pointers}")
        if self._gpu_kernels is None:
            return self._service("spread", f"ptr {range_symbol(kernel)}", *shared, self.typed(work))
        return self._service("launch", f"i32 {self._gpu_kernels[kernel]}", *shared)

    def write_failure(self, assertion: Value) -> None:
        message = assertion.attribute(Text).data
        if (debug := self.module.debug) and assertion.at >= 0:
            message += f" (line {debug.position(assertion.at)[0]})".encode()
        self._service("fail", f"ptr {self.module.string(message)}")

    def write_nest(self, nest: Nest) -> None:
        if nest.op == "once":
            self._write_once(nest)
        else:
            super().write_nest(nest)

    def _write_once(self, nest: Nest) -> None:
        """Runs the block unless `run` has kept its buffers already, and then loads those."""
        set_up, ready = self.new_label("setup"), self.new_label("ready")
        kept = self._field("kept")
        self.branch(self.emit(f"icmp eq ptr {kept}, null"), set_up, ready)
        self.start(set_up)
        self._store_pointer("%run", "%run", RUN_FIELDS.index("setting_up"))
        handles = self.allocate(f"[{len(nest.results)} x ptr]")
        for position, handle in enumerate(self.block(nest.blocks[0])):
            self._store_pointer(handle, handles, position)
        self._service("keep", f"ptr {handles}", f"i32 {len(nest.results)}")
        self.jump(ready)
        self.start(ready)
        kept = self._field("kept")
        for position, result in enumerate(nest.results):
            self.names[result] = self._load_pointer(kept, position)
