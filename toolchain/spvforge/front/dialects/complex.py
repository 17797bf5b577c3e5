"""The complex dialect. A value is the list of its real and its imaginary part."""

from collections.abc import Callable
from typing import Any

from spvforge.front.dialects.math import parse_power
from spvforge.front.lower.constants import attribute_constant
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.mapped import also_on_tensors
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import I1, SourceType, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import complex_numbers as formulas
from spvforge.ir.formulas.complex_numbers import Complex
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Value

Formula = Callable[..., Complex | Term]
ResultType = Callable[[SourceType], SourceType]


def _element(op: Operation, type: SourceType) -> SourceType:
    op.require(type.kind == "complex", f"works on complex numbers, not on {type}")
    return type.element


def _require_floats(op: Operation, type: SourceType) -> None:
    op.require(_element(op, type).kind == "float", f"works on complex numbers of floats, not on {type}")


def _evaluate(b: Builder, formula: Formula, args: list[Values], widen: bool) -> Value | list[Value]:
    """Small floats, and with `widen` half floats, are computed in `f32`, where the steps of a formula have room."""
    type = args[0][0].type
    working = ir.F32 if type.bits < (32 if widen else 16) else type

    def widened(part: Value) -> Term:
        return Term(b, part).convert("fpext", working)

    result = formula(*(Complex(widened(re), widened(im)) for re, im in args))
    if isinstance(result, Complex):
        return [part.convert("fptrunc", type).value for part in result]
    return (result if result.type is ir.BOOL else result.convert("fptrunc", type)).value


def _function(formula: Formula, arity: int = 1, result: ResultType = lambda type: type, widen: bool = True) -> Rule:
    def parse(p: Parser, op: Operation) -> forms.Types:
        (type,) = forms.same_type(p, op)
        if type.kind == "tensor":
            _element(op, type.element)
            return (tensor_type(type.shape, result(type.element)),)
        _element(op, type)
        return (result(type),)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.operands[0].type
        _require_floats(op, type)
        op.require_types(op.operands, [type] * arity, "its operands")
        op.require_types(op.results, [result(type)], "its result")
        return _evaluate(lowering.b, formula, args, widen)

    return Rule(parse, lower, arity)


def _parse_constant(p: Parser, op: Operation) -> forms.Types:
    op.attrs["value"] = p.attribute()
    return (p.trailing_type(op),)


def _lower_constant(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    element = _element(op, op.results[0].type)
    parts = op.attribute("value", list)
    op.require(len(parts) == 2, "needs two numbers: the real and the imaginary part")
    lowering.types.scalar(element)  # refuses a type that is not supported
    return [attribute_constant(lowering.types, part, element) for part in parts]


def _parse_create(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    type = p.trailing_type(op)
    part = tensor_type(type.shape, _element(op, type.element)) if type.kind == "tensor" else _element(op, type)
    op.operands = p.resolve_all(uses, [part] * 2)
    return (type,)


def _lower_create(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    _require_floats(op, op.results[0].type)
    op.require_types(op.operands, [op.results[0].type.element] * 2, "its operands")
    return list(args)


def _lower_powi(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b = lowering.b
    type = op.results[0].type
    exponent = op.operands[1].type
    _require_floats(op, type)
    op.require(exponent.kind == "int", f"needs an integer as its exponent, not {exponent}")
    op.require_types(op.operands, [type, exponent], "its operands")

    def formula(z: Complex) -> Complex:
        return formulas.power(z, Complex(Term(b, args[1]).convert("sitofp", z.re.type), z.re.constant(0)))

    return _evaluate(b, formula, args[:1], widen=True)


def _lower_bitcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """The real part is the low half."""
    b = lowering.b
    source = op.operands[0].type
    result = op.results[0].type
    if source is result:
        return args[0]
    pair, whole = (source, result) if source.kind == "complex" else (result, source)
    fits = pair.kind == "complex" and whole.kind in ("int", "float") and whole.bits == 2 * pair.element.bits
    op.require(fits, f"cannot convert {source} to {result}")
    part_type = lowering.types.scalar(pair.element)
    whole_type = lowering.types.scalar(whole)
    if source is pair:
        low, high = (b.resize(b.bits(part), ir.integer(whole.bits)) for part in args[0])
        return b.convert("bitcast", b("or", low, b("shl", high, part_type.bits)), whole_type)
    halves = b.bits(args[0]), b("lshr", b.bits(args[0]), part_type.bits)
    return [b.convert("bitcast", b.resize(half, ir.integer(part_type.bits)), part_type) for half in halves]


def _part(type: SourceType) -> SourceType:
    return type.element


RULES = {
    "constant": Rule(_parse_constant, _lower_constant, 0).reading("value"),
    "create": Rule(_parse_create, _lower_create, 2),
    "bitcast": Rule(forms.conversion, _lower_bitcast, 1),
    "re": _function(lambda z: z.re, 1, _part, widen=False),
    "im": _function(lambda z: z.im, 1, _part, widen=False),
    "eq": _function(formulas.equal, 2, lambda _: I1, widen=False),
    "neq": _function(lambda z, w: ~formulas.equal(z, w), 2, lambda _: I1, widen=False),
    "neg": _function(formulas.negate, widen=False),
    "conj": _function(formulas.conjugate, widen=False),
    "add": _function(formulas.add, 2, widen=False),
    "sub": _function(formulas.subtract, 2, widen=False),
    "mul": _function(formulas.multiply, 2, widen=False),
    "div": _function(formulas.divide, 2),
    "abs": _function(formulas.magnitude, 1, _part),
    "angle": _function(formulas.angle, 1, _part),
    "pow": _function(formulas.power, 2),
    "powi": Rule(parse_power, _lower_powi, 2),
    "atan2": _function(formulas.atan2, 2),
    "sign": _function(formulas.sign),
    "sqrt": _function(formulas.sqrt),
    "rsqrt": _function(formulas.rsqrt),
    "exp": _function(formulas.exp),
    "expm1": _function(formulas.expm1),
    "log": _function(formulas.log),
    "log1p": _function(formulas.log1p),
    "sin": _function(formulas.sin),
    "cos": _function(formulas.cos),
    "tan": _function(formulas.tan),
    "tanh": _function(formulas.tanh),
}

DIALECT = Dialect(also_on_tensors(RULES))
