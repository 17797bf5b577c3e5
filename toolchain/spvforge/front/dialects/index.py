"""The index dialect."""

from collections.abc import Callable
from typing import Any

from spvforge.front.dialects.arith import INTEGER_PREDICATES, index_cast, lower_constant
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.elementwise import INDICES, elementwise
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import I1, INDEX, SourceType
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value


def _parse_operands(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.resolve_all(p.uses(), [INDEX] * op.rule.operands)
    p.attribute_dictionary(op.attrs)
    return (INDEX,)


def _binary(build: str | Callable[..., Value]) -> Rule:
    return elementwise(build, 2, INDICES, _parse_operands)


def _constant(type: SourceType) -> Rule:
    def parse(p: Parser, op: Operation) -> forms.Types:
        p.attribute_dictionary(op.attrs)
        op.attrs["value"] = Number(p.number(), type)
        return (type,)

    return Rule(parse, lower_constant, 0).reading("value")


def _parse_cmp(p: Parser, op: Operation) -> forms.Types:
    op.attrs["pred"] = p.keyword(INTEGER_PREDICATES, "a predicate")
    op.operands = p.resolve_all(p.uses_in("("), [INDEX, INDEX])
    p.attribute_dictionary(op.attrs)
    return (I1,)


def _lower_cmp(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types([*op.operands, *op.results], [INDEX, INDEX, I1], "its operands and result")
    return lowering.b.binary(op.choice("pred", INTEGER_PREDICATES), *args)


def _lower_sizeof(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.results, [INDEX], "its result")
    return lowering.types.index_constant(lowering.types.index.bits)


RULES = {
    "constant": _constant(INDEX),
    "bool.constant": _constant(I1),
    "add": _binary("add"),
    "sub": _binary("sub"),
    "mul": _binary("mul"),
    "divs": _binary("sdiv"),
    "divu": _binary("udiv"),
    "rems": _binary(compound.remainder),
    "remu": _binary("urem"),
    "floordivs": _binary(compound.floor_divide),
    "ceildivs": _binary(compound.ceil_divide),
    "ceildivu": _binary(compound.ceil_divide_unsigned),
    "mins": _binary("smin"),
    "maxs": _binary("smax"),
    "minu": _binary("umin"),
    "maxu": _binary("umax"),
    "shl": _binary("shl"),
    "shrs": _binary("ashr"),
    "shru": _binary("lshr"),
    "and": _binary("and"),
    "or": _binary("or"),
    "xor": _binary("xor"),
    "cmp": Rule(_parse_cmp, _lower_cmp, 2).reading("pred"),
    "casts": index_cast(signed=True),
    "castu": index_cast(signed=False),
    "sizeof": Rule(_parse_operands, _lower_sizeof, 0),
}

DIALECT = Dialect(RULES)
