"""Writes the instructions of a block, but for control flow. Most ops are a row in one of the tables."""

from collections.abc import Callable, Sequence

from spvforge.back.llvm.module import ALIGNMENT, ModuleText
from spvforge.back.llvm.types import mangle, part_path, spell, spell_constant
from spvforge.back.memo import Memo
from spvforge.diagnostics import SourceError
from spvforge.ir import ops, types
from spvforge.ir.analysis.pointers import alignment
from spvforge.ir.attributes import Alignment, Builtin, Locality, Part, Positions, Scope, Text, Update
from spvforge.ir.nodes import Function, Value, constant, number, part_at
from spvforge.ir.types import BOOL, F32, Type, scalar_of, shaped_like

BINARY = {
    **{op: op for op in "add sub mul sdiv udiv urem and or xor shl lshr ashr fadd fsub fmul fdiv frem".split()},
    **{op: f"icmp {op}" for op in ops.INT_COMPARE},
    **{op: f"fcmp {op[1:]}" for op in ops.FLOAT_COMPARE - {"isnan"}},
}
# The other float ops are calls to libm.
INTRINSICS = {
    **{op: op for op in "smin smax umin umax ctpop ctlz fabs floor ceil round sqrt fma pow".split()},
    **{op: op for op in "exp exp2 log log2 log10 sin cos".split()},
    "ftrunc": "trunc",
    "roundeven": "rint",  # the same in the default rounding mode, and in every libm
}
_ATOMICS = {"smin": "min", "smax": "max", "exchange": "xchg"}
# One thread runs all of a workgroup, so the scopes between these need nothing.
_FENCES = {"Device": "fence seq_cst", "Invocation": 'fence syncscope("singlethread") seq_cst'}


class InstructionWriter:
    def __init__(self, module: ModuleText, function: Function) -> None:
        self.module = module
        self.function = function
        self.names: dict[Value, str] = Memo(self.unplaced)
        self.allocas: list[str] = []
        self.lines: list[str] = []
        self.count = 0
        self.stem = "%v"  # of the next registers

    def unplaced(self, value: Value) -> str:
        on_stack = value.op == "variable" or (value.type.space == types.WORKGROUP and self.function.kernel)
        if on_stack:
            return self.allocate(f"[{types.size_of(value.type.element)} x i8]")
        return self.module.variable(value) if value.op == "global" else spell_constant(value)

    def allocate(self, what: str, alignment: int = ALIGNMENT) -> str:
        name = f"%memory{len(self.allocas)}"
        self.allocas.append(f"  {name} = alloca {what}, align {alignment}")
        return name

    def register(self) -> str:
        self.count += 1
        return f"{self.stem}{self.count}"

    def emit(self, text: str) -> str:
        self.count += 1
        name = f"{self.stem}{self.count}"
        self.lines.append(f"  {name} = {text}")
        return name

    def do(self, text: str) -> str:
        """An instruction without a result."""
        self.lines.append(f"  {text}")
        return ""

    def typed(self, value: Value) -> str:
        return f"{spell(value.type)} {self.names[value]}"

    def instruction(self, value: Value) -> str:
        """Writes an instruction, and gives the name of its result."""
        word = BINARY.get(value.op)
        if word is None:
            return _WRITERS.get(value.op, InstructionWriter._function)(self, value)
        (left, right), names = value.args, self.names
        if value.attr:
            word = f"{word} {value.attr}"
        self.count += 1
        name = f"{self.stem}{self.count}"
        self.lines.append(f"  {name} = {word} {spell(left.type)} {names[left]}, {names[right]}")
        return name

    def builtin(self, name: str, dimension: int | None, type: Type) -> str:
        """Loads a builtin in a library, from the variable that docs/abi.md describes."""
        order = ("WorkgroupId", "NumWorkgroups", "WorkgroupSize", "LocalInvocationId")
        if name not in order or dimension is None:
            raise SourceError(f"on the CPU, only a kernel has the builtin {name}; this file has none")
        declaration = "@spvforge_invocation = linkonce thread_local global [12 x i32] zeroinitializer, align 4"
        if declaration not in self.module.globals:
            self.module.globals.append(declaration)
        address = self.emit(f"getelementptr i32, ptr @spvforge_invocation, i32 {order.index(name) * 3 + dimension}")
        return self.widen(self.emit(f"load i32, ptr {address}, align 4"), type)

    def widen(self, word: str, type: Type) -> str:
        return word if type.bits == 32 else self.emit(f"zext i32 {word} to {type}")

    def _builtin(self, value: Value) -> str:
        (name, dimension), type = value.attribute(Builtin), value.type
        if name not in ("GlobalInvocationId", "GlobalSize"):
            return self.builtin(name, dimension, type)
        groups = self.builtin("NumWorkgroups" if name == "GlobalSize" else "WorkgroupId", dimension, type)
        size = self.builtin("WorkgroupSize", dimension, type)
        first = self.emit(f"mul {type} {groups}, {size}")
        if name == "GlobalSize":
            return first
        local = self.builtin("LocalInvocationId", dimension, type)
        return self.emit(f"add {type} {first}, {local}")

    # Scalars

    def call(self, name: str, result: str, operands: Sequence[tuple[str, str]], flags: str = "") -> str:
        """Calls an intrinsic or a function of the C library. Each operand is a type and a name."""
        callee = self.module.declare(name, result, ", ".join(type for type, _ in operands))
        text = f"call {flags}{result} {callee}({', '.join(map(' '.join, operands))})"
        return self.do(text) if result == "void" else self.emit(text)

    def _function(self, value: Value) -> str:
        op, type, flags = value.op, spell(value.type), f"{value.attr} " if value.attr else ""
        if op in ops.COLLECTIVE:
            raise SourceError(f"on the CPU, only a kernel can use a {op} across its invocations; this file has none")
        operands = [(type, self.names[arg]) for arg in value.args]
        if op == "ctlz":
            operands.append(("i1", "false"))  # zero gives the width, not poison
        if op in INTRINSICS:
            return self.call(f"llvm.{INTRINSICS[op]}.{mangle(value.type)}", type, operands, flags)
        name, scalar = f"{op}f" if scalar_of(value.type) is F32 else op, spell(scalar_of(value.type))
        if value.type.kind != "vector":
            return self.call(name, type, operands, flags)
        whole = "poison"
        for i in range(value.type.count):
            parts = [(scalar, self.emit(f"extractelement {self.typed(arg)}, i32 {i}")) for arg in value.args]
            part = self.call(name, scalar, parts, flags)
            whole = self.emit(f"insertelement {type} {whole}, {scalar} {part}, i32 {i}")
        return whole

    def _convert(self, value: Value) -> str:
        """Writes a conversion. A float outside an integer's range gives some number, as on a GPU, and not poison."""
        result = self.emit(f"{value.op} {self.typed(value.args[0])} to {spell(value.type)}")
        return self.emit(f"freeze {value.type} {result}") if value.op in ("fptosi", "fptoui") else result

    def _rsqrt(self, value: Value) -> str:
        root = self._function(Value("sqrt", value.type, value.args, value.attr))
        return self.emit(f"fdiv {self.typed(number(value.type, 1))}, {root}")

    def _multiply_high(self, value: Value) -> str:
        bits, extend = scalar_of(value.type).bits, "sext" if value.op == "smulhi" else "zext"
        wide = shaped_like(value.type, types.integer(2 * bits))
        left, right = (self.emit(f"{extend} {self.typed(arg)} to {wide}") for arg in value.args)
        product = self.emit(f"mul {wide} {left}, {right}")
        high = self.emit(f"lshr {wide} {product}, {self.names[constant(wide, bits)]}")
        return self.emit(f"trunc {wide} {high} to {value.type}")

    def _splat(self, value: Value) -> str:
        type = spell(value.type)
        first = self.emit(f"insertelement {type} poison, {self.typed(value.args[0])}, i32 0")
        return self.emit(f"shufflevector {type} {first}, {type} poison, <{value.type.count} x i32> zeroinitializer")

    def _permute(self, value: Value) -> str:
        first, second = self.typed(value.args[0]), self.typed(value.args[-1])
        sources = ", ".join(f"i32 {source}" for source in value.attribute(Positions).sources)
        return self.emit(f"shufflevector {first}, {second}, <{value.type.count} x i32> <{sources}>")

    def _construct(self, value: Value) -> str:
        type, whole = value.type, "zeroinitializer"
        for i, part in enumerate(value.args):
            op, place = ("insertelement", f"i32 {i}") if type.kind == "vector" else ("insertvalue", part_path(type, i))
            whole = self.emit(f"{op} {spell(type)} {whole}, {self.typed(part)}, {place}")
        return whole

    def _extract(self, value: Value) -> str:
        whole, position = value.args[0], value.attribute(Part).position
        if whole.type.kind == "vector":
            return self.emit(f"extractelement {self.typed(whole)}, i32 {position}")
        return self.emit(f"extractvalue {self.typed(whole)}, {part_path(whole.type, position)}")

    # Memory

    def _access(self, value: Value) -> str:
        base, *indices = value.args
        address, spelled, type = self.names[base], spell(base.type), scalar_of(base.type).element
        for index in indices:
            if type.kind == "struct":
                step, count = "i8", f"i64 {types.offsets_of(type)[index.literal]}"
            else:
                step, count = f"[{types.stride_of(type)} x i8]", self.typed(index)
            address = self.emit(f"getelementptr {step}, {spelled} {address}, {count}")
            type = part_at(type, index)
            if not index.type.bits:  # a vector of indices gives a vector of pointers
                spelled = spell(value.type)
        return address

    def _vector_load(self, value: Value) -> str:
        place, *mask = value.args
        held, align = _in_memory(value.type), value.attribute(Alignment).bytes
        if value.op == "vector_load" and not mask:
            loaded = self.emit(f"load {spell(held)}, ptr {self.names[place]}, align {align}")
        else:
            name = f"llvm.masked.{value.op.removeprefix('vector_')}.{mangle(held)}.{mangle(place.type)}"
            operands = [*self._masked_place(value, held, mask), (spell(held), "zeroinitializer")]
            loaded = self.call(name, spell(held), operands)
        return loaded if held is value.type else self.emit(f"trunc {held} {loaded} to {value.type}")

    def _vector_store(self, value: Value) -> str:
        place, vector, *mask = value.args
        held, align = _in_memory(vector.type), value.attribute(Alignment).bytes
        stored = self.names[vector] if held is vector.type else self.emit(f"zext {self.typed(vector)} to {held}")
        if value.op == "vector_store" and not mask:
            return self.do(f"store {spell(held)} {stored}, ptr {self.names[place]}, align {align}")
        name = f"llvm.masked.{value.op.removeprefix('vector_')}.{mangle(held)}.{mangle(place.type)}"
        return self.call(name, "void", [(spell(held), stored), *self._masked_place(value, held, mask)])

    def _masked_place(self, value: Value, vector: Type, masks: Sequence[Value]) -> list[tuple[str, str]]:
        place, mask = value.args[0], masks[0] if masks else constant(shaped_like(vector, BOOL), 1)
        align = str(value.attribute(Alignment).bytes)
        return [(spell(place.type), self.names[place]), ("i32", align), (spell(mask.type), self.names[mask])]

    def _prefetch(self, value: Value) -> str:
        for_reading, nearness, of_data = "0", str(4 - value.attribute(Locality).level), "1"
        hints = [("i32", hint) for hint in (for_reading, nearness, of_data)]
        return self.call("llvm.prefetch.p0", "void", [("ptr", self.names[value.args[0]]), *hints])

    def pointer(self, value: Value) -> str:
        """The pointer operand of an access to memory, with its alignment."""
        return f"ptr {self.names[value]}, align {alignment(value)}"

    def _load(self, value: Value) -> str:
        assert value.type.bits or value.type.kind == "pointer", "composites are loaded part by part"
        return self.emit(f"load {spell(value.type)}, {self.pointer(value.args[0])}")

    def _atomic(self, value: Value) -> str:
        type, address = spell(value.type), self.names[value.args[0]]
        order = f"monotonic, align {types.size_of(value.type)}"
        if value.op == "atomic_load":
            return self.emit(f"load atomic {type}, ptr {address} {order}")
        if value.op == "atomic":
            combiner = value.attribute(Update).combiner
            return self.emit(
                f"atomicrmw {_ATOMICS.get(combiner, combiner)} ptr {address}, {self.typed(value.args[1])} {order}"
            )
        word = f"i{value.type.bits}"
        expected, new = (self.emit(f"bitcast {self.typed(arg)} to {word}") for arg in value.args[1:])
        pair = self.emit(f"cmpxchg ptr {address}, {word} {expected}, {word} {new} monotonic {order}")
        found = self.emit(f"extractvalue {{ {word}, i1 }} {pair}, 0")
        return self.emit(f"bitcast {word} {found} to {type}")

    def _fence(self, value: Value) -> str:
        fence = _FENCES.get(value.attribute(Scope).name)
        return self.do(fence) if fence else ""

    def array_length(self, value: Value) -> str:
        raise SourceError("on the CPU, only a kernel knows the length of a buffer; this file has none")

    def _printf(self, value: Value) -> str:
        operands = [f"ptr {self.module.string(value.attribute(Text).data)}"]
        for arg in value.args:
            if arg.type is F32:
                promoted = self.emit(f"fpext {self.typed(arg)} to double")
                operands.append(f"double {promoted}")
            else:
                operands.append(self.typed(arg))
        return self.emit(
            f"call i32 (ptr, ...) {self.module.declare('printf', 'i32', 'ptr, ...')}({', '.join(operands)})"
        )


def _in_memory(vector: Type) -> Type:
    """The type that a vector is loaded and stored as. LLVM would pack its integers bit by bit."""
    return shaped_like(vector, types.held_as(vector.element))


_WRITERS: dict[str, Callable[[InstructionWriter, Value], str]] = {
    **dict.fromkeys(ops.CONVERT, InstructionWriter._convert),
    **dict.fromkeys(("smulhi", "umulhi"), InstructionWriter._multiply_high),
    **dict.fromkeys(ops.ATOMIC, InstructionWriter._atomic),
    "fneg": lambda w, v: w.emit(f"fneg {w.typed(v.args[0])}"),
    "isnan": lambda w, v: w.emit(f"fcmp uno {w.typed(v.args[0])}, {w.names[v.args[0]]}"),
    "select": lambda w, v: w.emit(f"select {', '.join(map(w.typed, v.args))}"),
    **dict.fromkeys(("generic", "cast"), lambda w, v: w.names[v.args[0]]),
    "address": lambda w, v: w.emit(f"ptrtoint {w.typed(v.args[0])} to i64"),
    "store": lambda w, v: w.do(f"store {w.typed(v.args[1])}, {w.pointer(v.args[0])}"),
    "fence": InstructionWriter._fence,
    "array_length": lambda w, v: w.array_length(v),
    "rsqrt": InstructionWriter._rsqrt,
    "freeze": lambda w, v: w.emit(f"freeze {w.typed(v.args[0])}"),
    "splat": InstructionWriter._splat,
    "permute": InstructionWriter._permute,
    **dict.fromkeys(ops.VECTOR_LOADS, InstructionWriter._vector_load),
    **dict.fromkeys(ops.VECTOR_STORES, InstructionWriter._vector_store),
    "prefetch": InstructionWriter._prefetch,
    "construct": InstructionWriter._construct,
    "extract": InstructionWriter._extract,
    "builtin": InstructionWriter._builtin,
    "access": InstructionWriter._access,
    "load": InstructionWriter._load,
    "printf": InstructionWriter._printf,
}
