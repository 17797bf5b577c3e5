"""Writes the instructions of a block, but for control flow. Most ops are a row in one of the tables."""

from collections.abc import Callable

from spvforge.back.spirv.declarations import Declarations
from spvforge.back.spirv.scopes import atomic_scope
from spvforge.back.spirv.sections import Words, put
from spvforge.diagnostics import SourceError
from spvforge.ir import ops, types
from spvforge.ir.attributes import Builtin, Part, Signs, Update
from spvforge.ir.nodes import Function, Value, aggregate, constant
from spvforge.ir.types import BOOL, I32, VOID, Type, scalar_of
from spvforge.spec.opcodes import ENUMS, EXTENDED, OPCODES

CORE = {
    "add": "IAdd", "sub": "ISub", "mul": "IMul", "sdiv": "SDiv", "udiv": "UDiv", "urem": "UMod",
    "and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor",
    "shl": "ShiftLeftLogical", "lshr": "ShiftRightLogical", "ashr": "ShiftRightArithmetic",
    "eq": "IEqual", "ne": "INotEqual",
    "slt": "SLessThan", "sle": "SLessThanEqual", "sgt": "SGreaterThan", "sge": "SGreaterThanEqual",
    "ult": "ULessThan", "ule": "ULessThanEqual", "ugt": "UGreaterThan", "uge": "UGreaterThanEqual",
    "fadd": "FAdd", "fsub": "FSub", "fmul": "FMul", "fdiv": "FDiv", "fneg": "FNegate", "isnan": "IsNan",
    "foeq": "FOrdEqual", "fone": "FOrdNotEqual", "folt": "FOrdLessThan", "fole": "FOrdLessThanEqual",
    "fogt": "FOrdGreaterThan", "foge": "FOrdGreaterThanEqual",
    "fueq": "FUnordEqual", "fune": "FUnordNotEqual", "fult": "FUnordLessThan", "fule": "FUnordLessThanEqual",
    "fugt": "FUnordGreaterThan", "fuge": "FUnordGreaterThanEqual",
    "zext": "UConvert", "sext": "SConvert", "trunc": "UConvert", "fpext": "FConvert", "fptrunc": "FConvert",
    "sitofp": "ConvertSToF", "uitofp": "ConvertUToF", "fptosi": "ConvertFToS", "fptoui": "ConvertFToU",
    "bitcast": "Bitcast", "ctpop": "BitCount", "select": "Select", "construct": "CompositeConstruct", "load": "Load",
    "cast": "Bitcast", "address": "ConvertPtrToU",
}  # fmt: skip
_LOGICAL = {
    "and": "LogicalAnd",
    "or": "LogicalOr",
    "xor": "LogicalNotEqual",
    "eq": "LogicalEqual",
    "ne": "LogicalNotEqual",
}
_GLSL = {
    "smin": "SMin", "smax": "SMax", "umin": "UMin", "umax": "UMax",
    "fabs": "FAbs", "ftrunc": "Trunc", "roundeven": "RoundEven", "rsqrt": "InverseSqrt",
}  # fmt: skip
_OPENCL = {
    "smin": "s_min", "smax": "s_max", "umin": "u_min", "umax": "u_max", "smulhi": "s_mul_hi", "umulhi": "u_mul_hi",
    "ctlz": "clz", "ftrunc": "trunc", "roundeven": "rint", "frem": "fmod",
}  # fmt: skip
_ATOMICS = {
    "add": "AtomicIAdd", "and": "AtomicAnd", "or": "AtomicOr", "xor": "AtomicXor", "exchange": "AtomicExchange",
    "smin": "AtomicSMin", "smax": "AtomicSMax", "umin": "AtomicUMin", "umax": "AtomicUMax", "fadd": "AtomicFAddEXT",
}  # fmt: skip
# By whether the left and the right factors are signed. The pass puts the signed ones first.
_DOTS = {(True, True): "SDot", (True, False): "SUDot", (False, False): "UDot"}
_OPCODES = {op: OPCODES[name] for op, name in CORE.items()}
_CONTRACTIBLE = frozenset({"fadd", "fsub", "fmul", "fdiv", "fneg", "fma", "fpext", "fptrunc"})
_SPECIAL_FOR_BOOLEANS = frozenset({*_LOGICAL, "zext", "sext"})
_BOOLEANS = frozenset({BOOL, *(types.vector(BOOL, count) for count in (2, 3, 4))})
_NO_CONTRACTION = (3 << 16 | OPCODES["Decorate"], ENUMS["Decoration"]["NoContraction"])


class InstructionWriter:
    def __init__(self, module: Declarations, function: Function) -> None:
        self.module = module
        self.function = function
        self.ids = module.values
        self.types = module.types
        self.code: Words = []
        self.interface: dict[int, None] = {}  # the Input variables that the function uses

    def emit(self, name: str, type: Type, *operands: int) -> int:
        id = self.module.id()
        put(self.code, name, self.types[type], id, *operands)
        return id

    def operands(self, value: Value) -> list[int]:
        return list(map(self.ids.__getitem__, value.args))

    def instruction(self, value: Value) -> int:
        """Writes an instruction, and gives the id of its result."""
        op, args, module = value.op, value.args, self.module
        opcode = _OPCODES.get(op)
        if opcode is None:
            return _WRITERS.get(op, InstructionWriter._extended)(self, value)
        if (op in _SPECIAL_FOR_BOOLEANS and args[0].type in _BOOLEANS) or (op == "trunc" and value.type in _BOOLEANS):
            return self._boolean(value)
        if op == "select" and not value.type.bits and args[0].type is BOOL:
            return self._select_composite(value.type, *self.operands(value))
        ids, type, id = self.ids, self.types[value.type], module.bound
        module.bound += 1
        if len(args) == 2:
            self.code += (5 << 16 | opcode, type, id, ids[args[0]], ids[args[1]])
        elif op == "load" and module.has_vulkan_memory_model:
            put(self.code, "Load", type, id, ids[args[0]], *self.memory_operands(value))
        else:
            put(self.code, CORE[op], type, id, *map(ids.__getitem__, args))
        if op in _CONTRACTIBLE:
            self._keep_exact(value, id)
        return id

    def _keep_exact(self, value: Value, id: int) -> None:
        """Forbids fusing, unless `contract` allows it.

        Vulkan has one switch for fusing and for reassociating, and OpenCL one for a whole kernel.
        """
        if value.fastmath.contract:
            return
        self.module.has_exact_arithmetic = True
        if not self.module.is_opencl:
            self.module.annotations += (_NO_CONTRACTION[0], id, _NO_CONTRACTION[1])

    def _boolean(self, value: Value) -> int:
        ids, (x, *rest), type = self.ids, value.args, value.type
        if value.op == "trunc":
            lowest_bit = self.emit("BitwiseAnd", x.type, ids[x], ids[constant(x.type, 1)])
            return self.emit("INotEqual", type, lowest_bit, ids[constant(x.type, 0)])
        if value.op in ("zext", "sext"):
            wide = type if self.module.has_arithmetic(scalar_of(type)) else types.shaped_like(type, I32)
            if_true = constant(wide, 1 if value.op == "zext" else -1)
            chosen = self.emit("Select", wide, ids[x], ids[if_true], ids[constant(wide, 0)])
            return chosen if wide is type else self.emit("UConvert", type, chosen)
        if value.op == "xor" and rest[0] is constant(type, 1):
            return self.emit("LogicalNot", type, ids[x])
        return self.emit(_LOGICAL[value.op], type, *self.operands(value))

    def _select_composite(self, type: Type, condition: int, *choices: int) -> int:
        """Selects part by part. Before SPIR-V 1.4, OpSelect takes no composite under one condition."""
        if type.kind == "pointer":
            self.require_pointer_choice(type)
        if type.bits or type.kind == "pointer":
            return self.emit("Select", type, condition, *choices)
        parts = []
        for i in range(type.count):
            extracted = [self.emit("CompositeExtract", type.part(i), id, i) for id in choices]
            parts.append(self._select_composite(type.part(i), condition, *extracted))
        return self.emit("CompositeConstruct", type, *parts)

    def require_pointer_choice(self, type: Type) -> None:
        if self.module.is_opencl:
            return
        if type.space not in (types.BUFFER, types.WORKGROUP):
            raise SourceError(f"Vulkan cannot choose at run time between pointers to {type.space} memory")
        # VariablePointersStorageBuffer alone allows only choices within one buffer.
        lesser = type.space == types.BUFFER and not self.module.target.allows("VariablePointers")
        capability = "VariablePointersStorageBuffer" if lesser else "VariablePointers"
        self.module.require(capability, "a pointer that is chosen at run time, or passed to a function,")

    def extended(self, name: str, type: Type, *operands: int) -> int:
        set_name = "OpenCL.std" if self.module.is_opencl else "GLSL.std.450"
        return self.emit("ExtInst", type, self.module.instruction_set(set_name), EXTENDED[set_name][name], *operands)

    def _extended(self, value: Value) -> int:
        op, type, operands = value.op, value.type, self.operands(value)
        if self.module.is_opencl:
            return self.extended(_OPENCL.get(op, op), type, *operands)
        if op == "ctlz":  # the highest set bit of zero is -1
            return self.emit("ISub", type, self.module.word(31), self.extended("FindUMsb", type, *operands))
        if op in ("smulhi", "umulhi"):
            both = self.emit(f"{op[0].upper()}MulExtended", types.struct((type, type), None), *operands)
            return self.emit("CompositeExtract", type, both, 1)
        id = self.extended(_GLSL.get(op, op.title()), type, *operands)
        if op in _CONTRACTIBLE:
            self._keep_exact(value, id)
        return id

    def _extract(self, value: Value) -> int:
        return self.emit("CompositeExtract", value.type, self.ids[value.args[0]], value.attribute(Part).position)

    def _builtin(self, value: Value) -> int:
        module, (name, dimension), kernel = self.module, value.attribute(Builtin), self.function.kernel
        if name == "WorkgroupSize" and not module.is_opencl:
            assert dimension is not None
            spec_id = module.launch.size_ids[dimension] if kernel else dimension
            return module.specialization(spec_id or 0, constant(I32, module.launch.sizes[dimension]))
        if "subgroup" in name.lower() and not module.is_opencl:
            module.require("GroupNonUniform", f"the builtin {name}")
        type = value.type if dimension is None else types.vector(value.type, 3)
        variable = module.builtin(name, type)
        self.interface[variable] = None
        loaded = self.emit("Load", type, variable)
        return loaded if dimension is None else self.emit("CompositeExtract", value.type, loaded, dimension)

    def _dot(self, value: Value) -> int:
        signs, (x, y, total) = value.attribute(Signs), self.operands(value)
        factor, format, input = value.args[0].type, [], "DotProductInputAll"
        if factor is I32:
            format, input = [ENUMS["PackedVectorFormat"]["PackedVectorFormat4x8Bit"]], "DotProductInput4x8BitPacked"
        elif factor.count == 4 and self.module.target.allows("DotProductInput4x8Bit"):
            input = "DotProductInput4x8Bit"
        for capability in ("DotProduct", input):
            self.module.require(capability, "a dot product")
        product = self.emit(_DOTS[signs.left, signs.right], I32, x, y, *format)
        return product if value.args[2].is_literal(0) else self.emit("IAdd", I32, product, total)

    # Memory

    def memory_operands(self, access: Value) -> tuple[int, ...]:
        """The operands by which an access says that barriers and fences order it, as Vulkan's memory model needs."""
        is_shared = self.module.has_vulkan_memory_model and access.args[0].type.space in (types.BUFFER, types.WORKGROUP)
        return (ENUMS["MemoryAccess"]["NonPrivatePointer"],) if is_shared else ()

    def _access(self, value: Value) -> int:
        module, (base, *indices) = self.module, self.operands(value)
        name, wrapped = "AccessChain", module.is_wrapped(value.args[0].type)
        if module.is_opencl:
            name = "InBoundsPtrAccessChain" if wrapped else "InBoundsAccessChain"
        elif wrapped:
            indices.insert(0, module.word(0))
        id = module.id()
        put(self.code, name, module.part_pointer(value.type), id, base, *indices)
        return id

    def _store(self, value: Value) -> int:
        pointer, stored = value.args
        is_constant, scalar = stored.op in ("const", "aggregate", "undef"), scalar_of(stored.type)
        if is_constant and scalar.bits in (8, 16) and not self.module.has_arithmetic(scalar):
            id = self.emit("UConvert", stored.type, self.ids[_as_words(stored)])
        else:
            id = self.ids[stored]
        put(self.code, "Store", self.ids[pointer], id, *self.memory_operands(value))
        return 0

    def _vector_load(self, value: Value) -> int:
        """Only for OpenCL, whose functions need no alignment."""
        start = self.ids[constant(types.I64, 0)]
        return self.extended("vloadn", value.type, start, *self.operands(value), value.type.count)

    def _vector_store(self, value: Value) -> int:
        pointer, stored = self.operands(value)
        self.extended("vstoren", VOID, stored, self.ids[constant(types.I64, 0)], pointer)
        return 0

    def _array_length(self, value: Value) -> int:
        last = max(0, value.args[0].type.element.count - 1)  # an array is the only member of its Block
        return self.emit("ArrayLength", I32, self.ids[value.args[0]], last)

    def _atomic(self, value: Value) -> int:
        module, type, (pointer, *operands) = self.module, value.type, self.operands(value)
        if type.kind == "float":
            module.require(f"AtomicFloat{type.bits}AddEXT", "an atomic addition of floats")
        elif type.bits == 64:
            module.require("Int64Atomics", "a 64-bit atomic")
        scope = module.word(module.scope(atomic_scope(module.target, value.args[0].type.space)))
        relaxed = module.word(0)
        if value.op == "cmpxchg":
            return self.emit("AtomicCompareExchange", type, pointer, scope, relaxed, relaxed, *reversed(operands))
        if value.op == "atomic_load" and module.is_opencl:  # OpenCL 1.2 has no atomic load
            return self.emit("AtomicOr", type, pointer, scope, relaxed, self.ids[constant(type, 0)])
        name = "AtomicLoad" if value.op == "atomic_load" else _ATOMICS[value.attribute(Update).combiner]
        return self.emit(name, type, pointer, scope, relaxed, *operands)


def _as_words(narrow: Value) -> Value:
    type = types.shaped_like(narrow.type, I32)
    if narrow.op == "aggregate":
        return aggregate(type, list(map(_as_words, narrow.args)))
    return constant(type, narrow.literal if narrow.op == "const" else 0)


_WRITERS: dict[str, Callable[[InstructionWriter, Value], int]] = {
    "prefetch": lambda *_: 0,
    "extract": InstructionWriter._extract,
    "dot": InstructionWriter._dot,
    "builtin": InstructionWriter._builtin,
    "access": InstructionWriter._access,
    "store": InstructionWriter._store,
    "vector_load": InstructionWriter._vector_load,
    "vector_store": InstructionWriter._vector_store,
    "reinterpret": lambda writer, value: writer.ids[value],  # a variable of the entry point
    "array_length": InstructionWriter._array_length,
    "assert": lambda *_: 0,  # a device has no way to stop
    **dict.fromkeys(ops.ATOMIC, InstructionWriter._atomic),
}
