"""Emulates `f16` and `bf16`: a value is its 16 bits, and each op computes in `f32` and rounds once.

    %1: bf16 = fneg %0    becomes    %1: i16 = xor %0, 0x8000
    %2: f32 = fpext %1               %2: f32 = bitcast (shl (zext %1), 16)

For add, subtract, multiply, divide and square root that is the correctly rounded result, because `f32` has more than
twice the precision (Figueroa, "When is double rounding innocuous?", 1995).

Needs `atomics` and `collectives`, so that neither does arithmetic on these types. Afterwards an emulated type is left
only in the signatures that `keep_signatures` asks for.
"""

from collections.abc import Collection
from functools import partial

from spvforge.ir.attributes import FastMath
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.formulas.terms import Term, exact_sum
from spvforge.ir.nodes import Function, Module, Nest, Value, constant
from spvforge.ir.ops import FLOAT_ARITHMETIC, FLOAT_COMPARE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BF16, BOOL, F16, F32, F64, I16, I32, I64, Type, scalar_of

_LIBRARY = FLOAT_ARITHMETIC - {"fadd", "fsub", "fmul", "fdiv", "fneg"}
_REBIAS = (127 - 15) << 23  # from the exponent of an f16 to that of an f32
_F16_INFINITY = 0x7C00


def _widen(b: Builder, bits: Value, type: Type) -> Value:
    """The `f32` that has the value of these bits."""
    word = b.resize(bits, I32)
    if type is BF16:
        return b.convert("bitcast", b("shl", word, 16), F32)
    magnitude = b("and", word, 0x7FFF)
    rebiased = b("add", b("shl", magnitude, 13), _REBIAS)
    normal = b.select(b("uge", magnitude, _F16_INFINITY), b("add", rebiased, _REBIAS), rebiased)
    subnormal = b.bits(b("fmul", b.convert("sitofp", magnitude, F32), 2.0**-24))
    unsigned = b.select(b("ult", magnitude, 0x400), subnormal, normal)
    return b.convert("bitcast", b("or", unsigned, b("shl", b("and", word, 0x8000), 16)), F32)


def _narrow(b: Builder, value: Value, type: Type) -> Value:
    """The bits of an `f32`, rounded to nearest, ties to even."""
    word = b.bits(value)
    magnitude = b("and", word, 0x7FFFFFFF)
    is_nan = b("ugt", magnitude, 0x7F800000)
    if type is BF16:
        rounded = b("add", b("add", word, 0x7FFF), b("and", b("lshr", word, 16), 1))
        return b.resize(b("lshr", b.select(is_nan, b("or", word, 0x400000), rounded), 16), I16)
    odd = b("and", b("lshr", magnitude, 13), 1)
    normal = b("lshr", b("add", b("add", magnitude, 0xFFF - _REBIAS), odd), 13)
    # Beside 0.5, the last place of an f32 is that of a subnormal f16, so this addition does the rounding.
    subnormal = b("sub", b.bits(b("fadd", b.convert("bitcast", magnitude, F32), 0.5)), 0x3F000000)
    finite = b.select(b("ult", magnitude, 0x38800000), subnormal, b("umin", normal, _F16_INFINITY))
    return b.resize(b("or", b.select(is_nan, 0x7E00, finite), b("and", b("lshr", word, 16), 0x8000)), I16)


def round_to_odd(b: Builder, value: Value) -> Value:
    """An `f64` as an `f32` that rounds to any narrower type just as it would itself (Boldo and Melquiond, 2008)."""
    nearest = b.convert("fptrunc", value, F32)
    back = b.convert("fpext", nearest, F64)
    toward_zero = b("sub", b.bits(nearest), b.resize(b("fogt", b("fabs", back), b("fabs", value)), I32))
    return b.convert("bitcast", b("or", toward_zero, b.resize(b("fone", back, value), I32)), F32)


def fused_to_odd(b: Builder, x: Value, y: Value, z: Value) -> Value:
    """Like `round_to_odd`, for x * y + z of three widened half floats, whose product is exact."""
    _, lost = exact_sum(Term(b, b("fmul", x, y)), Term(b, z))
    nearest = b.bits(b("fma", x, y, z))
    toward_zero = b("sub", nearest, b("lshr", b("xor", nearest, b.bits(lost.value)), 31))
    return b.convert("bitcast", b.select(b("fone", lost.value, 0), b("or", toward_zero, 1), nearest), F32)


def integer_to_odd(b: Builder, value: Value, signed: bool) -> Value:
    """Like `round_to_odd`, for an integer."""
    type = I32 if scalar_of(value.type).bits <= 32 else I64
    value = b.resize(value, type, signed)
    negative = b("slt", value, 0) if signed else constant(BOOL, 0)
    magnitude = b.select(negative, b("sub", 0, value), value)
    dropped = b("sub", b("shl", 1, b("smax", b("sub", type.bits - 24, b("ctlz", magnitude)), 0)), 1)
    sticky = b("and", b("or", magnitude, b("add", b("and", magnitude, dropped), dropped)), b.not_(dropped))
    exact = b.convert("uitofp", sticky, F32)
    return b.select(negative, b("fneg", exact), exact)


class HalfFloats(Rewriter):
    """Emulates the `emulated` types. With `keep_signatures`, a library's functions keep those of their callers' ABI."""

    def __init__(self, module: Module, emulated: Collection[Type], keep_signatures: bool = False) -> None:
        super().__init__(module)
        self.emulated = frozenset(emulated)
        self.keep_signatures = keep_signatures

    def applies(self, function: Function) -> bool:
        return not self.emulated.isdisjoint(function.scalars)

    def scalar_type(self, type: Type) -> Type:
        return I16 if type in self.emulated else type

    def signature(self, old: Function) -> tuple[list[Type], list[Type]]:
        if not self.keep_signatures or old.linkage not in ("export", "import"):
            return super().signature(old)
        params = [param.type for param in old.block.params]
        return [self.type(type) if type.kind == "pointer" else type for type in params], list(old.result_types)

    def _cast(self, values: Values, types: list[Type]) -> Values:
        bitcast = partial(self.b.convert, "bitcast")
        return [compound.retype(self.b, value, type, bitcast) for value, type in zip(values, types)]

    def body(self, old: Function, params: Values) -> Values:
        results = super().body(old, self._cast(params, [self.type(param.type) for param in old.block.params]))
        return self._cast(results, self.signature(old)[1])

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "call":
            return super().nest(old, args)
        results = self.b.call(self.function(old.callee), self._cast(args, self.signature(old.callee)[0]))
        return self._cast(results, [self.type(result.type) for result in old.results])

    def widen(self, bits: Value, type: Type) -> Value:
        return _widen(self.b, bits, type)

    def narrow(self, value: Value, type: Type) -> Value:
        return _narrow(self.b, value, type)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, scalar_of(old.type)
        source = scalar_of(old.args[0].type) if old.args else type
        if source not in self.emulated and type not in self.emulated:
            return super().instruction(old, args)
        if op in ("fneg", "fabs"):
            return b("xor", args[0], 0x8000) if op == "fneg" else b("and", args[0], 0x7FFF)
        if op == "fma":
            return self.narrow(fused_to_odd(b, *(self.widen(arg, source) for arg in args)), type)
        if op in FLOAT_ARITHMETIC or op in FLOAT_COMPARE:
            stated = old.fastmath  # nothing can be fused across the rounding, so `contract` only spares a decoration
            flags = FastMath(afn=stated.afn, contract=stated.contract) if stated.afn or stated.contract else None
            result = b(op, *(self.widen(arg, source) for arg in args), flags=flags)
            return result if op in FLOAT_COMPARE else self.narrow(result, type)
        if op in ("fpext", "fptosi", "fptoui"):
            return b.convert(op, self.widen(args[0], source), type)
        if op == "fptrunc":
            return self.narrow(round_to_odd(b, args[0]) if source is F64 else args[0], type)
        if op in ("sitofp", "uitofp"):
            exact = source.bits <= 24 or type is not BF16  # an f16 overflows long before an f32 rounds
            wide = b.convert(op, args[0], F32) if exact else integer_to_odd(b, args[0], op == "sitofp")
            return self.narrow(wide, type)
        return super().instruction(old, args)


class ConvertedHalfFloats(HalfFloats):
    """For a CPU that has instructions between `f16` and `f32`. An `f16` is left only on its way to or from them."""

    def __init__(self, module: Module) -> None:
        super().__init__(module, [BF16, F16], keep_signatures=True)

    def widen(self, bits: Value, type: Type) -> Value:
        b = self.b
        return b.convert("fpext", b.convert("bitcast", bits, F16), F32) if type is F16 else super().widen(bits, type)

    def narrow(self, value: Value, type: Type) -> Value:
        return self.b.bits(self.b.convert("fptrunc", value, F16)) if type is F16 else super().narrow(value, type)


class HalfLibraryInF32(Rewriter):
    """Computes OpenCL's `f16` functions in `f32`: they may be off by several ULP, and PoCL does not have them."""

    def applies(self, function: Function) -> bool:
        return self.target.api == "opencl" and F16 in function.types and not _LIBRARY.isdisjoint(function.ops)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.type is not F16 or old.op not in _LIBRARY:
            return super().instruction(old, args)
        b = self.b
        wide = [b.convert("fpext", arg, F32) for arg in args]
        return b.convert("fptrunc", fused_to_odd(b, *wide) if old.op == "fma" else b(old.op, *wide), F16)


def for_spirv(module: Module) -> HalfFloats:
    return HalfFloats(module, [BF16] if module.target.allows("Float16") else [BF16, F16])


def for_cpu(module: Module) -> HalfFloats:
    """Emulates both types, since LLVM would convert by calling functions that GCC's runtime lacks."""
    return HalfFloats(module, [BF16, F16], keep_signatures=True)
