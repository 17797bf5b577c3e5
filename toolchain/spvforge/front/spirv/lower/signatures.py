"""Checks the types of instructions on scalars and vectors.

Each has a *main* type, that of its first operand marked `same`, and its other types are stated relative to that. So
OpVectorTimesScalar, which takes floats and one more of their scalar type, has

    Signature(Kind.FLOAT, [same, its_scalar], same)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import types_of
from spvforge.front.spirv.lower.types import details
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType, integer_type, spell_types, vector_type, with_scalar

Constraint = Callable[[SourceType, SourceType], bool]  # given a type and the main type, whether the first fits


class Kind(Enum):
    INTEGER = "integers"
    FLOAT = "floats"
    BOOLEAN = "booleans"


class Signature(NamedTuple):
    kind: Kind | None  # of the main type; None for any
    operands: Sequence[Constraint]
    result: Constraint


def kind_of(type: SourceType) -> Kind | None:
    """None unless `type` is a scalar or a vector of SPIR-V."""
    found = details(type)
    if found.form not in ("scalar", "vector") or found.refusal:
        return None
    if type.scalar.kind == "float":
        return Kind.FLOAT
    return Kind.BOOLEAN if type.scalar.bits == 1 else Kind.INTEGER


def is_integer_scalar(type: SourceType) -> bool:
    return kind_of(type) is Kind.INTEGER and not type.shape


def alike(first: SourceType, second: SourceType) -> bool:
    """Whether two types are the same, but for the signs of integers."""
    if first is second:
        return True
    return kind_of(first) is not None and kind_of(second) is not None and _signless(first) is _signless(second)


def _signless(type: SourceType) -> SourceType:
    return with_scalar(type, integer_type(type.scalar.bits)) if type.scalar.kind == "int" else type


def _as_many(kind: Kind) -> Constraint:
    return lambda type, main: kind_of(type) is kind and type.shape == main.shape


def _one(kind: Kind) -> Constraint:
    return lambda type, main: kind_of(type) is kind and not type.shape


# The constraints. None of them minds the sign of an integer.


def same(type: SourceType, main: SourceType) -> bool:
    return alike(type, main)


def its_scalar(type: SourceType, main: SourceType) -> bool:
    return alike(type, main.scalar)


# Of any width, with as many components as the main type.
as_many_ints = _as_many(Kind.INTEGER)
as_many_floats = _as_many(Kind.FLOAT)
as_many_bools = _as_many(Kind.BOOLEAN)

# A scalar of any width.
one_int = _one(Kind.INTEGER)
one_float = _one(Kind.FLOAT)
one_bool = _one(Kind.BOOLEAN)


def exactly(scalar: SourceType, components: int | None = None) -> Constraint:
    """Just `scalar`, or a vector of it."""
    wanted = vector_type([components], scalar) if components else scalar
    return lambda type, main: alike(type, wanted)


@dataclass(frozen=True)
class Pair:
    """A struct of two members."""

    first: Constraint
    second: Constraint

    def __call__(self, type: SourceType, main: SourceType) -> bool:
        found = details(type)
        if found.form != "struct" or found.length != 2:
            return False
        return self.first(found.part(0), main) and self.second(found.part(1), main)


INT_UNARY = Signature(Kind.INTEGER, [same], same)
INT_BINARY = Signature(Kind.INTEGER, [same, same], same)
INT_TERNARY = Signature(Kind.INTEGER, [same, same, same], same)
INT_TO_INT = Signature(Kind.INTEGER, [same], as_many_ints)
FLOAT_UNARY = Signature(Kind.FLOAT, [same], same)
FLOAT_BINARY = Signature(Kind.FLOAT, [same, same], same)
FLOAT_TERNARY = Signature(Kind.FLOAT, [same, same, same], same)
FLOAT_NORM = Signature(Kind.FLOAT, [same], its_scalar)
FLOAT_PRODUCT = Signature(Kind.FLOAT, [same, same], its_scalar)


def check(op: Operation, signature: Signature) -> None:
    given = types_of([*op.operands, *op.results])
    constraints = [*signature.operands, signature.result]
    for type in given:
        if refusal := details(type).refusal:
            raise op.error(f"cannot be compiled: {refusal}")
    has_all = len(given) == len(constraints)
    main = given[constraints.index(same)] if has_all and same in constraints else given[0]
    if kind_of(main) is None or signature.kind not in (None, kind_of(main)):
        wanted = signature.kind.value if signature.kind else "scalars or vectors"
        raise op.error(f"works on {wanted}, not on {main}")
    if not has_all or not all(fits(type, main) for fits, type in zip(constraints, given)):
        raise mistyped(op)


def require_integer(op: Operation, position: int) -> None:
    type = op.operands[position].type
    op.require(is_integer_scalar(type), f"needs an integer as an index, not {type}")


def mistyped(op: Operation) -> SourceError:
    return op.error(f"cannot have the type {spell_types(types_of(op.operands))} -> {spell_types(types_of(op.results))}")
