"""The arith dialect."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.lower import slices, tensors
from spvforge.front.lower.constant_memory import constant_memory
from spvforge.front.lower.constants import attribute_constant, expanded
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.elementwise import (
    FLOATS,
    INTEGERS,
    Kinds,
    conversion,
    each,
    elementwise,
    fastmath,
    require_alike,
    require_kind,
    rounding_mode,
    with_rounding_modes,
)
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.mapped import also_on_tensors, lower_mapped
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense, Number, Sparse
from spvforge.front.syntax.cursor import is_number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import COMMON, I1, INDEX, SourceType, with_scalar
from spvforge.ir import types as ir
from spvforge.ir.attributes import STRICT, FastMath, Global
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound, small_floats, soft_floats
from spvforge.ir.nodes import Value, constant

# In the order of their numbers in the generic form.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_PREDICATES = tuple("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split())

_SIZED = ("int",)  # the integers whose width the source states, so not `index`
_SCALE = ir.FLOATS["f8E8M0FNU"]


def _parse_constant(p: Parser, op: Operation) -> forms.Types:
    text, colon, word = p.tokens[p.at : p.at + 3]
    is_plain = colon == ":" and word in COMMON and is_number(text) and "x" not in text
    if is_plain and ("." in text or COMMON[word].kind != "float"):  # a short cut for `1 : i32` and `1.0 : f32`
        p.at += 3
        op.attrs["value"] = Number(float(text) if "." in text else int(text), COMMON[word])
        return (COMMON[word],)
    p.attribute_dictionary(op.attrs)
    value = op.attrs["value"] = p.attribute()
    op.require(isinstance(value, Number | Dense | Sparse), "needs a number, or dense or sparse elements")
    return (value.type,)


def lower_constant(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    given = expanded(lowering.types, op.attrs.get("value"))
    type = op.results[0].type
    if isinstance(given, Dense) and given.type is type and type.kind == "tensor":
        return tensors.constant(lowering, given)
    if isinstance(given, Dense) and given.type is type and type.kind == "memref":
        base = constant_memory(lowering.types, type, given, Global(), op.at)
        return lowering.types.memref(lowering.b, type, base, iter(()))
    value = attribute_constant(lowering.types, given, type)
    if type is INDEX and isinstance(given, Number) and lowering.types.index is ir.I32 and given.value >= 1 << 31:
        advice = "signed ops take it for a negative number; pass --index-bits 64"
        lowering.file.warn(f"{given.value} fits in an index of 32 bits only without a sign, so {advice}", op.at)
    return value if isinstance(value, Value) else lowering.types.vector(lowering.b, value)


def _compare_floats(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    if predicate in ("true", "false"):
        return constant(ir.BOOL, 1 if predicate == "true" else 0)
    if predicate in ("ord", "uno"):
        unordered = b("or", b("isnan", x), b("isnan", y))
        return unordered if predicate == "uno" else b.not_(unordered)
    return b.binary(f"f{predicate}", x, y)


def _comparison(
    predicates: tuple[str, ...], kinds: Kinds, build: Callable[[Builder, str, Value, Value], Value]
) -> Rule:
    def parse(p: Parser, op: Operation) -> forms.Types:
        op.attrs["predicate"] = p.keyword(predicates, "a predicate")
        p.expect(",")
        return (with_scalar(forms.same_type(p, op)[0], I1),)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.operands[0].type
        predicate = op.choice("predicate", predicates)
        require_alike(op, type, kinds)
        op.require_types(op.results, [with_scalar(type, I1)], "its result")
        return each(lowering, lambda b, x, y: build(b, predicate, x, y), args)

    return Rule(parse, lower, 2)


def _parse_select(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    condition = I1
    type = p.trailing_type(op)
    if p.accept(","):
        condition = type
        type = p.type()
    op.operands = p.resolve_all(uses, [condition, type, type])
    return (type,)


def _lower_select(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.results[0].type
    has_one_condition = op.operands[0].type is I1
    op.require_types(op.operands, [I1 if has_one_condition else with_scalar(type, I1), type, type], "its operands")
    condition, if_true, if_false = args
    if has_one_condition:
        return lowering.select(condition, type, if_true, if_false)
    return each(lowering, Builder.select, args)


def _select_tensors(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """With one condition for all elements, the two may differ in their dynamic sizes."""
    if op.operands[0].type is not I1:
        return lower_mapped(lowering, op, args)
    b, type = lowering.b, op.results[0].type
    op.require_types(op.operands[1:], [type, type], "its choices")
    condition, if_true, if_false = args
    sizes = [b.select(condition, *pair) for pair in zip(if_true.sizes, if_false.sizes)]

    def element(at: list[Value]) -> Any:
        return slices.either(
            lowering, condition, type.element, lambda: if_true.read(b, at), lambda: if_false.read(b, at)
        )

    return tensors.make(lowering, type.element, sizes, element)


def _extended(build: Callable[[Builder, Value, Value], tuple[Value, Value]], carries: bool = False) -> Rule:
    """An op with two results: the low part, and the high part or the carry."""

    def part(which: int, b: Builder, x: Value, y: Value) -> Value:
        return build(b, x, y)[which]

    def parse(p: Parser, op: Operation) -> forms.Types:
        (type,) = forms.same_type(p, op)
        return (type, p.type() if carries and p.accept(",") else type)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.operands[0].type
        require_alike(op, type, INTEGERS)
        op.require_types(op.results, [type, with_scalar(type, I1) if carries else type], "its results")
        return [each(lowering, partial(part, which), args) for which in range(2)]

    return Rule(parse, lower, 2, 2)


def _add_with_carry(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    total = b("add", x, y)
    return total, b("ult", total, x)


def _subtract_with_borrow(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    return b("sub", x, y), b("ult", x, y)


def _convert_float(b: Builder, x: Value, type: ir.Type, mode: str | None, flags: FastMath | None) -> Value:
    if mode in (None, "to_nearest_even") or type.bits > x.type.bits:
        return compound.convert_float(b, x, type, STRICT if mode else flags)
    return soft_floats.convert(b, "fptrunc", x, type, mode)


def _float_conversion(widths: Callable[[SourceType, SourceType], bool]) -> Rule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        convert = partial(_convert_float, mode=rounding_mode(op), flags=fastmath(op))
        return conversion(convert, FLOATS, FLOATS, widths).lower(lowering, op, args)

    return Rule(forms.conversion, lower, 1)


def _parse_scaling(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    forms.flags(p, op)
    source = p.trailing_type(op)
    p.expect(",")
    op.operands = p.resolve_all(uses, [source, p.type()])
    p.expect("to")
    return (p.type(),)


def _as_scale(b: Builder, x: Value) -> Value:
    """Only its exponent counts, as in upstream's lowerings."""
    if x.type is _SCALE:
        return x
    return compound.from_low_bits(b, b("lshr", b.bits(compound.convert_float(b, x, ir.F32)), 23), _SCALE)


def _scaled(b: Builder, x: Value, scale: Value, op: str) -> Value:
    """The scale is rounded to the type of `x` first, which changes nothing where that has the range of an `f32`."""
    if x.type not in (ir.F32, ir.BF16):
        return b(op, x, compound.convert_float(b, scale, x.type))
    result = small_floats.times_scale(b, b.convert("fpext", x, ir.F32), scale, inverse=op == "fdiv")
    return b.convert("fptrunc", result, x.type)


def _scaling(widens: bool) -> Rule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        source, scale, result = (value.type for value in (*op.operands, *op.results))
        for each_type in (source, scale, result):
            require_kind(op, each_type, FLOATS)
        op.require(with_scalar(source, scale.scalar) is scale, f"needs a scale of the shape of {source}")
        fits = (_widens if widens else _narrows)(source.scalar, result.scalar)
        op.require(fits and with_scalar(source, result.scalar) is result, f"cannot convert {source} to {result}")
        type, mode = lowering.types.scalar(result.scalar), rounding_mode(op)

        def convert(b: Builder, x: Value, by: Value) -> Value:
            if widens:
                return _scaled(b, compound.convert_float(b, x, type), _as_scale(b, by), "fmul")
            return _convert_float(b, _scaled(b, x, _as_scale(b, by), "fdiv"), type, mode, None)

        return each(lowering, convert, args)

    return Rule(_parse_scaling, lower, 2)


def _is_another_of_its_width(source: SourceType, result: SourceType) -> bool:
    return source.bits == result.bits and source is not result


def _widens(source: SourceType, result: SourceType) -> bool:
    return source.bits < result.bits


def _narrows(source: SourceType, result: SourceType) -> bool:
    return source.bits > result.bits


def _convert(
    op: str, source: Kinds, result: Kinds, widths: Callable[[SourceType, SourceType], bool] = lambda *_: True
) -> Rule:
    return conversion(lambda b, value, type: b.convert(op, value, type), source, result, widths)


def index_cast(signed: bool) -> Rule:
    def one_is_index(source: SourceType, result: SourceType) -> bool:
        return source.kind != result.kind

    return conversion(lambda b, value, type: b.resize(value, type, signed=signed), INTEGERS, INTEGERS, one_is_index)


RULES = {
    "constant": Rule(_parse_constant, lower_constant, 0).reading("value"),
    "addi": elementwise("add", 2, INTEGERS),
    "subi": elementwise("sub", 2, INTEGERS),
    "muli": elementwise("mul", 2, INTEGERS),
    "divsi": elementwise("sdiv", 2, INTEGERS),
    "divui": elementwise("udiv", 2, INTEGERS),
    "remsi": elementwise(compound.remainder, 2, INTEGERS),
    "remui": elementwise("urem", 2, INTEGERS),
    "floordivsi": elementwise(compound.floor_divide, 2, INTEGERS),
    "ceildivsi": elementwise(compound.ceil_divide, 2, INTEGERS),
    "ceildivui": elementwise(compound.ceil_divide_unsigned, 2, INTEGERS),
    "andi": elementwise("and", 2, INTEGERS),
    "ori": elementwise("or", 2, INTEGERS),
    "xori": elementwise("xor", 2, INTEGERS),
    "shli": elementwise("shl", 2, INTEGERS),
    "shrsi": elementwise("ashr", 2, INTEGERS),
    "shrui": elementwise("lshr", 2, INTEGERS),
    "minsi": elementwise("smin", 2, INTEGERS),
    "maxsi": elementwise("smax", 2, INTEGERS),
    "minui": elementwise("umin", 2, INTEGERS),
    "maxui": elementwise("umax", 2, INTEGERS),
    "addui_extended": _extended(_add_with_carry, carries=True),
    "subui_extended": _extended(_subtract_with_borrow, carries=True),
    "mulsi_extended": _extended(lambda b, x, y: (b("mul", x, y), b("smulhi", x, y))),
    "mului_extended": _extended(lambda b, x, y: (b("mul", x, y), b("umulhi", x, y))),
    "negf": elementwise("fneg", 1, FLOATS),
    "addf": with_rounding_modes("fadd", 2),
    "subf": with_rounding_modes("fsub", 2),
    "mulf": with_rounding_modes("fmul", 2),
    "divf": with_rounding_modes("fdiv", 2),
    "remf": elementwise("frem", 2, FLOATS),
    "minimumf": elementwise(compound.minimum, 2, FLOATS),
    "maximumf": elementwise(compound.maximum, 2, FLOATS),
    "minnumf": elementwise(compound.minnum, 2, FLOATS),
    "maxnumf": elementwise(compound.maxnum, 2, FLOATS),
    "minimumnumf": elementwise(compound.minimumnum, 2, FLOATS),
    "maximumnumf": elementwise(compound.maximumnum, 2, FLOATS),
    "minf": elementwise(compound.minimum, 2, FLOATS),  # LLVM 17's name for minimumf
    "maxf": elementwise(compound.maximum, 2, FLOATS),
    "cmpi": _comparison(INTEGER_PREDICATES, INTEGERS, Builder.binary).reading("predicate"),
    "cmpf": _comparison(_FLOAT_PREDICATES, FLOATS, _compare_floats).reading("predicate"),
    "select": Rule(_parse_select, _lower_select, 3, on_tensors=_select_tensors),
    "extui": _convert("zext", _SIZED, _SIZED, _widens),
    "extsi": _convert("sext", _SIZED, _SIZED, _widens),
    "trunci": _convert("trunc", _SIZED, _SIZED, _narrows),
    "extf": _float_conversion(_widens),
    "truncf": _float_conversion(_narrows).reading("roundingmode"),
    "convertf": _float_conversion(_is_another_of_its_width).reading("roundingmode"),
    "scaling_extf": _scaling(widens=True),
    "scaling_truncf": _scaling(widens=False).reading("roundingmode"),
    "flush_denormals": elementwise(compound.flush_subnormal, 1, FLOATS),
    "uitofp": _convert("uitofp", _SIZED, FLOATS),
    "sitofp": _convert("sitofp", _SIZED, FLOATS),
    "fptoui": _convert("fptoui", FLOATS, _SIZED),
    "fptosi": _convert("fptosi", FLOATS, _SIZED),
    "bitcast": _convert("bitcast", _SIZED + FLOATS, _SIZED + FLOATS, lambda source, result: source.bits == result.bits),
    "index_cast": index_cast(signed=True),
    "index_castui": index_cast(signed=False),
}

DIALECT = Dialect(also_on_tensors(RULES))
