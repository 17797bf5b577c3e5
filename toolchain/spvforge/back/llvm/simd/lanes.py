"""Writes arithmetic for all lanes of a gang at once, or lane by lane where the CPU has no instruction for it.

A value with a stride is computed as a scalar, for the first lane, and `names` has it. `vectors` has the others. A value
whose stride is guessed has both forms, and `guesses` has the condition under which the scalar tells the truth.

Code runs only if some lane is active, so what is uniform runs as in scalar code. An inactive lane may hold poison: it
never reaches a division or memory, and conditions are frozen before they become masks.
"""

from collections.abc import Callable, Iterable

from spvforge.back.llvm.control_flow import Arrival
from spvforge.back.llvm.instructions import BINARY, INTRINSICS
from spvforge.back.llvm.kernels import KernelWriter
from spvforge.back.llvm.machine import Vectors
from spvforge.back.llvm.module import ModuleText
from spvforge.back.llvm.simd.strides import (
    MOST_LANES,
    QUOTIENTS,
    REMAINDERS,
    UNIFORM,
    VARYING,
    Strides,
    period,
)
from spvforge.back.llvm.simd.timing import runs_per_lane
from spvforge.back.llvm.types import spell
from spvforge.ir import ops, types
from spvforge.ir.attributes import Builtin, Weights
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Value, signed
from spvforge.ir.ops import DIVISIONS
from spvforge.ir.types import BOOL, F64, VOID, Type

LIKELY = Weights(20, 1)


def in_memory(type: Type) -> Type:
    """Vectors pack their integers bit by bit, so those are widened to the bytes that each has in memory."""
    return types.integer(8 * types.size_of(type)) if type.kind == "int" else type


class LaneWriter(KernelWriter):
    def __init__(self, module: ModuleText, function: Function, kernel: Kernel, machine: Vectors) -> None:
        super().__init__(module, function, kernel)
        self.machine = machine
        self.lanes = 0  # outside a gang
        self.strides = Strides({})
        self.mask: str | None = None  # the active lanes; None if all are
        self.vectors: dict[Value, str] = {}
        self.guesses: dict[Value, str] = {}
        self._scratch: list[str] = []

    # Vectors

    def wide(self, type: Type) -> str:
        return f"<{self.lanes} x {spell(type)}>"

    def splat(self, type: Type, scalar: str) -> str:
        if not scalar.startswith(("%", "@")):
            return f"splat ({spell(type)} {scalar})"
        wide = self.wide(type)
        one = self.emit(f"insertelement {wide} poison, {spell(type)} {scalar}, i32 0")
        return self.emit(f"shufflevector {wide} {one}, {wide} poison, <{self.lanes} x i32> zeroinitializer")

    def steps(self, type: Type, stride: int) -> str:
        return f"<{', '.join(f'{type} {lane * stride}' for lane in range(self.lanes))}>"

    def spread(self, type: Type, first: str, stride: int) -> str:
        if not stride:
            return self.splat(type, first)
        if type.kind == "pointer":
            return self.emit(f"getelementptr i8, ptr {first}, {self.wide(types.I64)} {self.steps(types.I64, stride)}")
        return self.emit(f"add {self.wide(type)} {self.splat(type, first)}, {self.steps(type, stride)}")

    def vector(self, value: Value) -> str:
        stride, guessed = self.strides.of(value)
        return self.vectors[value] if stride is None or guessed else self.spread(value.type, self.names[value], stride)

    def operand(self, value: Value) -> str:
        return f"{self.wide(value.type)} {self.vector(value)}"

    def cast(self, op: str, vector: str, source: Type, target: Type) -> str:
        return vector if source is target else self.emit(f"{op} {self.wide(source)} {vector} to {self.wide(target)}")

    def blend(self, mask: str, type: Type, chosen: str, other: str) -> str:
        return self.emit(f"select {self.wide(BOOL)} {mask}, {self.wide(type)} {chosen}, {self.wide(type)} {other}")

    def mask_bits(self, mask: str | None) -> str:
        return "-1" if mask is None else self.emit(f"bitcast {self.wide(BOOL)} {mask} to i{self.lanes}")

    def any(self, mask: str | None) -> str:
        return self.emit(f"icmp ne i{self.lanes} {self.mask_bits(mask)}, 0")

    def both(self, conditions: Iterable[str | None]) -> str | None:
        """The conjunction of scalars. None stands for true."""
        result = None
        for condition in filter(None, conditions):
            result = self.emit(f"and i1 {result}, {condition}") if result else condition
        return result

    def phi(self, type: str, sources: Iterable[tuple[str, str]]) -> str:
        return self.emit(f"phi {type} {', '.join(f'[ {name}, %{label} ]' for name, label in sources)}")

    def usually(self, condition: str | None, type: Type, fast: Callable[[], str], slow: Callable[[], str]) -> str:
        """The vector from `fast` if `condition` holds or is None, and else from `slow`."""
        if condition is None:
            return fast()
        labels, merge = (self.new_label("fast"), self.new_label("slow")), self.new_label("merge")
        self.branch(self.emit(f"freeze i1 {condition}"), *labels, LIKELY)
        arrivals: list[Arrival] = []
        for label, write in zip(labels, (fast, slow)):
            self.start(label)
            arrivals.append(([write()], self.label))
            self.jump(merge)
        self.start(merge)
        return "" if type is VOID else self.phi(self.wide(type), ((name, label) for (name,), label in arrivals))

    def loop_hints(self, *hints: str) -> str:
        nodes = ", ".join(self.module.node(f"!{{!{hint}}}") for hint in hints)
        itself = f"!{len(self.module.metadata)}"
        return f"!llvm.loop {self.module.node(f'distinct !{{{itself}, {nodes}}}')}"

    # Instructions

    def instruction(self, value: Value) -> str:
        shape = self.strides.of(value)
        if not self.lanes or shape == UNIFORM:
            return super().instruction(value)
        if shape == VARYING:
            self.vectors[value] = self.for_all_lanes(value)
            return ""
        if not shape.guessed:
            return self.for_first_lane(value)
        first, own = self._guess(value)
        holds = self.both([*(self.guesses[arg] for arg in value.args if self.strides.of(arg).guessed), own])
        assert holds
        assert shape.stride is not None
        stride, self.guesses[value] = shape.stride, holds
        if value.op in DIVISIONS:  # too slow to compute in case it is needed
            self.vectors[value] = self.usually(
                holds, value.type, lambda: self.spread(value.type, first, stride), lambda: self.for_all_lanes(value)
            )
        else:
            self.vectors[value] = self.for_all_lanes(value)
        return first

    def for_first_lane(self, value: Value) -> str:
        """That lane may be inactive, but no op that keeps a stride can trap or give poison."""
        return super().instruction(value)

    def keeps_order(self, value: Value, is_signed: bool) -> tuple[str, str]:
        """Of a value with a stride: its last lane, and whether it does not wrap on the way there."""
        stride, first = self.strides.of(value).stride, self.names[value]
        assert stride is not None
        last = self.emit(f"add {value.type} {first}, {stride * (self.lanes - 1)}")
        order = ("s" if is_signed else "u") + ("le" if stride > 0 else "ge")
        return last, self.emit(f"icmp {order} {value.type} {first}, {last}")

    def _guess(self, value: Value) -> tuple[str, str | None]:
        """The first lane of `value`, and what its stride needs besides the strides of its operands."""
        op, left, right = value.op, value.args[0], value.args[-1]
        stride = self.strides.of(left).stride or 0
        if op in QUOTIENTS or op in REMAINDERS:
            type, first, divisor = value.type, self.names[left], period(value) or self.names[right]
            rest = self.emit(f"urem {type} {first}, {divisor}")
            room = self.emit(f"sub {type} {divisor}, {rest}")
            last, in_order = self.keeps_order(left, False)
            needs = [in_order, self.emit(f"icmp ugt {type} {room}, {stride * (self.lanes - 1)}")]
            if op in ops.SIGNED:
                needs.append(self.emit(f"icmp sge {type} {self.emit(f'or {type} {last}, {divisor}')}, 0"))
            return rest if op in REMAINDERS else self.emit(f"udiv {type} {first}, {divisor}"), self.both(needs)
        own = None
        if op in ("zext", "sext") and stride:
            own = self.keeps_order(left, op == "sext")[1]
        elif op == "mul" and stride and right.op != "const":
            own = self.emit(f"icmp eq {self.typed(right)}, 1")
        return self.for_first_lane(value), own

    def for_all_lanes(self, value: Value) -> str:
        op, type, args = value.op, value.type, value.args
        if runs_per_lane(value, self.machine):
            return self.lane_by_lane(value)
        flags = f" {value.attr}" if value.attr and op != "builtin" else ""
        if op in DIVISIONS and (args[1].op != "const" or signed(args[1]) in (0, -1)):
            return self._divide(value)
        if op in BINARY:
            return self.emit(f"{BINARY[op]}{flags} {self.operand(args[0])}, {self.vector(args[1])}")
        if op in ops.CONVERT:
            result = self.cast(op, self.vector(args[0]), args[0].type, type)
            return self.emit(f"freeze {self.wide(type)} {result}") if op in ("fptosi", "fptoui") else result
        if op in ("select", "fneg"):
            return self.emit(f"{op} {', '.join(map(self.operand, args))}")
        if op == "isnan":
            return self.emit(f"fcmp uno {self.operand(args[0])}, zeroinitializer")
        if op in ("smulhi", "umulhi"):
            double = types.integer(2 * type.bits)
            left, right = (self.cast("sext" if op == "smulhi" else "zext", self.vector(a), type, double) for a in args)
            product = self.emit(f"mul {self.wide(double)} {left}, {right}")
            high = self.emit(f"lshr {self.wide(double)} {product}, splat ({double} {type.bits})")
            return self.cast("trunc", high, double, type)
        if op == "builtin":  # a global id, across workgroups whose size the host chooses
            return self._global_ids(value)
        operands = [*map(self.operand, args), *(["i1 false"] if op == "ctlz" else [])]
        result = self._intrinsic(INTRINSICS["sqrt" if op == "rsqrt" else op], type, operands, flags)
        return self.emit(f"fdiv {self.wide(type)} {self.splat(type, '1.0')}, {result}") if op == "rsqrt" else result

    def _intrinsic(self, name: str, type: Type, operands: list[str], flags: str = "") -> str:
        parameters = ", ".join("i1" if operand == "i1 false" else self.wide(type) for operand in operands)
        callee = self.module.declare(f"llvm.{name}.v{self.lanes}{type}", self.wide(type), parameters)
        return self.emit(f"call{flags} {self.wide(type)} {callee}({', '.join(operands)})")

    def _global_ids(self, value: Value) -> str:
        type = value.type
        size = self.splat(type, self.builtin("WorkgroupSize", value.attribute(Builtin).dimension, type))
        distances = self.emit(f"mul {self.wide(type)} {size}, {self.steps(type, 1)}")
        return self.emit(f"add {self.wide(type)} {self.splat(type, self.for_first_lane(value))}, {distances}")

    def _divide(self, value: Value) -> str:
        """In doubles, which cannot trap. A quotient of 32-bit integers never rounds across a whole number."""
        type, sign = value.type, "s" if value.op == "sdiv" else "u"
        left, right = map(self.vector, value.args)
        exact = [self.cast(f"{sign}itofp", operand, type, F64) for operand in (left, right)]
        quotient = self.cast(f"fpto{sign}i", self.emit(f"fdiv {self.wide(F64)} {exact[0]}, {exact[1]}"), F64, type)
        if value.op != "urem":
            return quotient
        return self.emit(f"sub {self.wide(type)} {left}, {self.emit(f'mul {self.wide(type)} {quotient}, {right}')}")

    # Lane by lane

    def _slot(self, slot: int) -> str:
        """Room for a vector. Slot 0 takes the results, and the others the operands."""
        while len(self._scratch) <= slot:
            self._scratch.append(self.allocate(f"[{MOST_LANES * 8} x i8]"))
        return self._scratch[slot]

    def lane_by_lane(self, value: Value) -> str:
        """Runs the scalar instruction in a loop over the active lanes, lowest first."""
        differing = [arg for arg in dict.fromkeys(value.args) if not self.strides.is_uniform(arg)]
        for slot, arg in enumerate(differing, 1):
            stored = self.cast("zext", self.vector(arg), arg.type, in_memory(arg.type))
            self.do(f"store {self.wide(in_memory(arg.type))} {stored}, ptr {self._slot(slot)}, align 16")
        kept = {arg: self.names[arg] for arg in differing if arg in self.names}
        word, active = f"i{self.lanes}", self.mask_bits(self.mask)
        before, header, done = self.label, self.new_label("lane"), self.new_label("lanes")
        remaining, later = self.register(), self.register()
        self.jump(header)
        self.start(header)
        self.lines.append(f"  {remaining} = phi {word} [ {active}, %{before} ], [ {later}, %{header} ]")
        lowest = self.module.declare(f"llvm.cttz.{word}", word, f"{word}, i1")
        lane = self.emit(f"zext {word} {self.emit(f'call {word} {lowest}({word} {remaining}, i1 true)')} to i64")

        def element(slot: int, type: Type) -> str:
            return self.emit(f"getelementptr [{types.size_of(type)} x i8], ptr {self._slot(slot)}, i64 {lane}")

        for slot, arg in enumerate(differing, 1):
            loaded = self.emit(f"load {spell(in_memory(arg.type))}, ptr {element(slot, arg.type)}, align 1")
            self.names[arg] = self._resized("trunc", loaded, in_memory(arg.type), arg.type)
        result, type = KernelWriter.instruction(self, value), in_memory(value.type)
        self.names.update(kept)
        if type is not VOID:
            widened = self._resized("zext", result, value.type, type)
            self.do(f"store {spell(type)} {widened}, ptr {element(0, type)}, align 1")
        self.lines.append(f"  {later} = and {word} {remaining}, {self.emit(f'add {word} {remaining}, -1')}")
        hints = self.loop_hints('"llvm.loop.unroll.disable"')
        more = self.emit(f"icmp ne {word} {later}, 0")
        self.do(f"br i1 {more}, label %{header}, label %{done}, {hints}")
        self.start(done)
        if type is VOID:
            return ""
        results = self.emit(f"load {self.wide(type)}, ptr {self._slot(0)}, align 16")
        return self.cast("trunc", results, type, value.type)

    def _resized(self, op: str, scalar: str, source: Type, target: Type) -> str:
        return scalar if source is target else self.emit(f"{op} {source} {scalar} to {target}")
