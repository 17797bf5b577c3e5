"""Writes the instructions of a block, but for control flow. Most ops are a row in one of the tables."""

import math
from collections.abc import Callable

from spvforge.back.llvm.module import ALIGNMENT, ModuleText
from spvforge.back.llvm.types import part_path, spell, spell_constant
from spvforge.back.memo import Memo
from spvforge.diagnostics import SourceError
from spvforge.ir import ops, types
from spvforge.ir.attributes import Builtin, Part, Scope, Text, Update
from spvforge.ir.nodes import Function, Value, part_at, signed
from spvforge.ir.types import F32, Type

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

    def allocate(self, what: str) -> str:
        name = f"%memory{len(self.allocas)}"
        self.allocas.append(f"  {name} = alloca {what}, align {ALIGNMENT}")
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
        """In a library. docs/abi.md describes the variable."""
        order = ("WorkgroupId", "NumWorkgroups", "WorkgroupSize", "LocalInvocationId")
        if name not in order or dimension is None:
            raise SourceError(f"on the CPU, only a kernel has the builtin {name}; this file has none")
        declaration = "@spvforge_invocation = linkonce thread_local global [12 x i32] zeroinitializer, align 4"
        self.module.globals += [] if declaration in self.module.globals else [declaration]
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

    def _function(self, value: Value) -> str:
        op, type = value.op, spell(value.type)
        if op in ops.COLLECTIVE:
            raise SourceError(f"on the CPU, only a kernel can use a {op} across its invocations; this file has none")
        operands, parameters = [self.typed(arg) for arg in value.args], [type] * len(value.args)
        if op == "ctlz":
            operands.append("i1 false")
            parameters.append("i1")
        in_libm = f"{op}f" if value.type is F32 else op
        name = f"llvm.{INTRINSICS[op]}.{value.type}" if op in INTRINSICS else in_libm
        flags = f"{value.attr} " if value.attr else ""
        return self.emit(
            f"call {flags}{type} {self.module.declare(name, type, ', '.join(parameters))}({', '.join(operands)})"
        )

    def _convert(self, value: Value) -> str:
        """A float outside an integer's range gives some number on a GPU, where LLVM would give poison."""
        result = self.emit(f"{value.op} {self.typed(value.args[0])} to {spell(value.type)}")
        return self.emit(f"freeze {value.type} {result}") if value.op in ("fptosi", "fptoui") else result

    def _rsqrt(self, value: Value) -> str:
        root = self._function(Value("sqrt", value.type, value.args, value.attr))
        return self.emit(f"fdiv {spell(value.type)} 1.0, {root}")

    def _multiply_high(self, value: Value) -> str:
        wide, extend = f"i{value.type.bits * 2}", "sext" if value.op == "smulhi" else "zext"
        left, right = (self.emit(f"{extend} {self.typed(arg)} to {wide}") for arg in value.args)
        product = self.emit(f"mul {wide} {left}, {right}")
        high = self.emit(f"lshr {wide} {product}, {value.type.bits}")
        return self.emit(f"trunc {wide} {high} to {value.type}")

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
        address, type = self.names[base], base.type.element
        for index in indices:
            if type.kind == "struct":
                address = self.emit(f"getelementptr i8, ptr {address}, i64 {types.offsets_of(type)[index.literal]}")
            else:
                address = self.emit(f"getelementptr [{types.stride_of(type)} x i8], ptr {address}, {self.typed(index)}")
            type = part_at(type, index)
        return address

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


def alignment(pointer: Value) -> int:
    """What is known of an address, given that each buffer is aligned for its scalars."""
    known = types.size_of(pointer.type.element)
    type = pointer.args[0].type.element if pointer.op == "access" else pointer.type
    for index in pointer.args[1:] if pointer.op == "access" else ():
        step = types.offsets_of(type)[index.literal] if type.kind == "struct" else types.stride_of(type)
        known = math.gcd(known, step * signed(index) if index.op == "const" and type.kind != "struct" else step)
        type = part_at(type, index)
    return known


_WRITERS: dict[str, Callable[[InstructionWriter, Value], str]] = {
    **dict.fromkeys(ops.CONVERT, InstructionWriter._convert),
    **dict.fromkeys(("smulhi", "umulhi"), InstructionWriter._multiply_high),
    **dict.fromkeys(ops.ATOMIC, InstructionWriter._atomic),
    "fneg": lambda w, v: w.emit(f"fneg {w.typed(v.args[0])}"),
    "isnan": lambda w, v: w.emit(f"fcmp uno {w.typed(v.args[0])}, {w.names[v.args[0]]}"),
    "select": lambda w, v: w.emit(f"select {', '.join(map(w.typed, v.args))}"),
    "generic": lambda w, v: w.names[v.args[0]],
    "store": lambda w, v: w.do(f"store {w.typed(v.args[1])}, {w.pointer(v.args[0])}"),
    "fence": InstructionWriter._fence,
    "array_length": lambda w, v: w.array_length(v),
    "rsqrt": InstructionWriter._rsqrt,
    "construct": InstructionWriter._construct,
    "extract": InstructionWriter._extract,
    "builtin": InstructionWriter._builtin,
    "access": InstructionWriter._access,
    "load": InstructionWriter._load,
    "printf": InstructionWriter._printf,
}
