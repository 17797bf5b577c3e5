"""SPIR-V's core instructions on scalars and vectors: arithmetic, bits and comparisons."""

from functools import partial, reduce
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import floats, integers
from spvforge.front.spirv.lower.rules import InstructionRule, Scalars, componentwise, on_vectors, with_signature
from spvforge.front.spirv.lower.signatures import (
    FLOAT_BINARY,
    FLOAT_PRODUCT,
    FLOAT_UNARY,
    INT_BINARY,
    INT_TO_INT,
    INT_UNARY,
    Kind,
    Pair,
    Signature,
    as_many_bools,
    as_many_ints,
    its_scalar,
    one_bool,
    one_int,
    same,
)
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound

_INT_COMPARISON = Signature(Kind.INTEGER, [same, same], as_many_bools)
_FLOAT_COMPARISON = Signature(Kind.FLOAT, [same, same], as_many_bools)
_FLOAT_TEST = Signature(Kind.FLOAT, [same], as_many_bools)
_LOGICAL = Signature(Kind.BOOLEAN, [same, same], same)
_TWO_HALVES = Signature(Kind.INTEGER, [same, same], Pair(same, same))
_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_RELATIONS = {"Equal": "eq", "NotEqual": "ne", **_ORDERS}
_EXACT_MODULO = componentwise(FLOAT_BINARY, floats.exact_modulo)
_SHADER_MODULO = componentwise(FLOAT_BINARY, floats.shader_modulo)


def _shift(op: str) -> InstructionRule:
    return componentwise(
        Signature(Kind.INTEGER, [same, as_many_ints], same), lambda b, x, amount: integers.shift(b, op, x, amount)
    )


def _lower_modulo(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """Vulkan defines it by a formula that rounds; OpenCL wants it exact."""
    return (_EXACT_MODULO if lowering.target.api == "opencl" else _SHADER_MODULO).lower(lowering, op, args)


def _integer_dots(name: str, left_signed: bool, right_signed: bool) -> dict[str, InstructionRule]:
    """A dot product, and its form that adds to an accumulator and saturates."""

    def product(b: Builder, operands: list[Scalars], type: ir.Type) -> Scalars:
        return [integers.dot(b, operands[0], operands[1], left_signed, right_signed, type)]

    def accumulate(b: Builder, xs: Scalars, ys: Scalars, start: Scalars) -> Scalars:
        total = integers.dot(b, xs, ys, left_signed, right_signed, start[0].type)
        if left_signed:
            return [integers.saturate(b, "add", total, start[0])]
        return [integers.add_unsigned_saturating(b, total, start[0])]

    plain = with_signature(Signature(Kind.INTEGER, [same, same], one_int), product)
    saturating = on_vectors(Signature(Kind.INTEGER, [same, same, one_int], one_int), accumulate)
    return {
        name: plain._replace(attributes=("format",)),
        f"{name}AccSat": saturating._replace(attributes=("format",)),
    }


RULES = {
    "IAdd": componentwise(INT_BINARY, "add"),
    "ISub": componentwise(INT_BINARY, "sub"),
    "IMul": componentwise(INT_BINARY, "mul"),
    "SNegate": componentwise(INT_UNARY, lambda b, x: b("sub", 0, x)),
    "UDiv": componentwise(INT_BINARY, lambda b, x, y: b("udiv", x, integers.divisor(b, y))),
    "UMod": componentwise(INT_BINARY, lambda b, x, y: b("urem", x, integers.divisor(b, y))),
    "SDiv": componentwise(INT_BINARY, integers.divide),
    "SRem": componentwise(INT_BINARY, integers.remainder),
    "SMod": componentwise(INT_BINARY, integers.modulo),
    "IAddCarry": componentwise(_TWO_HALVES, integers.add_with_carry),
    "ISubBorrow": componentwise(_TWO_HALVES, lambda b, x, y: (b("sub", x, y), b.resize(b("ult", x, y), x.type))),
    "UMulExtended": componentwise(_TWO_HALVES, lambda b, x, y: (b("mul", x, y), b("umulhi", x, y))),
    "SMulExtended": componentwise(_TWO_HALVES, lambda b, x, y: (b("mul", x, y), b("smulhi", x, y))),
    **_integer_dots("SDot", left_signed=True, right_signed=True),
    **_integer_dots("UDot", left_signed=False, right_signed=False),
    **_integer_dots("SUDot", left_signed=True, right_signed=False),
    "FAdd": componentwise(FLOAT_BINARY, "fadd"),
    "FSub": componentwise(FLOAT_BINARY, "fsub"),
    "FMul": componentwise(FLOAT_BINARY, "fmul"),
    "FDiv": componentwise(FLOAT_BINARY, "fdiv"),
    "FRem": componentwise(FLOAT_BINARY, "frem"),
    "FMod": _EXACT_MODULO._replace(lower=_lower_modulo),
    "FNegate": componentwise(FLOAT_UNARY, "fneg"),
    "VectorTimesScalar": componentwise(Signature(Kind.FLOAT, [same, its_scalar], same), "fmul"),
    "Dot": on_vectors(FLOAT_PRODUCT, lambda b, xs, ys: [floats.dot(b, xs, ys)]),
    # Bits
    "BitwiseAnd": componentwise(INT_BINARY, "and"),
    "BitwiseOr": componentwise(INT_BINARY, "or"),
    "BitwiseXor": componentwise(INT_BINARY, "xor"),
    "Not": componentwise(INT_UNARY, Builder.not_),
    "ShiftLeftLogical": _shift("shl"),
    "ShiftRightLogical": _shift("lshr"),
    "ShiftRightArithmetic": _shift("ashr"),
    "BitFieldInsert": componentwise(
        Signature(Kind.INTEGER, [same, same, one_int, one_int], same), integers.insert_field
    ),
    "BitFieldUExtract": componentwise(Signature(Kind.INTEGER, [same, one_int, one_int], same), integers.extract_field),
    "BitFieldSExtract": componentwise(
        Signature(Kind.INTEGER, [same, one_int, one_int], same), integers.extract_signed_field
    ),
    "BitReverse": componentwise(INT_UNARY, integers.reverse_bits),
    "BitCount": componentwise(INT_TO_INT, "ctpop"),
    # Comparisons and logic
    "IEqual": componentwise(_INT_COMPARISON, "eq"),
    "INotEqual": componentwise(_INT_COMPARISON, "ne"),
    **{f"S{name}": componentwise(_INT_COMPARISON, f"s{op}") for name, op in _ORDERS.items()},
    **{f"U{name}": componentwise(_INT_COMPARISON, f"u{op}") for name, op in _ORDERS.items()},
    **{f"FOrd{name}": componentwise(_FLOAT_COMPARISON, f"fo{op}") for name, op in _RELATIONS.items()},
    **{f"FUnord{name}": componentwise(_FLOAT_COMPARISON, f"fu{op}") for name, op in _RELATIONS.items()},
    "Ordered": componentwise(_FLOAT_COMPARISON, lambda b, x, y: b.not_(floats.unordered(b, x, y))),
    "Unordered": componentwise(_FLOAT_COMPARISON, floats.unordered),
    "IsNan": componentwise(_FLOAT_TEST, "isnan"),
    "IsInf": componentwise(_FLOAT_TEST, compound.is_infinite),
    "IsFinite": componentwise(_FLOAT_TEST, compound.is_finite),
    "IsNormal": componentwise(_FLOAT_TEST, compound.is_normal),
    "SignBitSet": componentwise(_FLOAT_TEST, compound.sign_bit),
    "LogicalAnd": componentwise(_LOGICAL, "and"),
    "LogicalOr": componentwise(_LOGICAL, "or"),
    "LogicalEqual": componentwise(_LOGICAL, "eq"),
    "LogicalNotEqual": componentwise(_LOGICAL, "ne"),
    "LogicalNot": componentwise(Signature(Kind.BOOLEAN, [same], same), Builder.not_),
    "Any": on_vectors(Signature(Kind.BOOLEAN, [same], one_bool), lambda b, xs: [reduce(partial(b, "or"), xs)]),
    "All": on_vectors(Signature(Kind.BOOLEAN, [same], one_bool), lambda b, xs: [reduce(partial(b, "and"), xs)]),
}
