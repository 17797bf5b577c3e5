"""Makes the rules of ops that apply to a scalar, or to each element of a vector."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower import long_vectors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType, with_scalar
from spvforge.ir import types as ir
from spvforge.ir.attributes import STRICT, FastMath
from spvforge.ir.formulas import soft_floats
from spvforge.ir.nodes import Value

Kinds = tuple[str, ...]
INTEGERS: Kinds = ("int", "index")
INDICES: Kinds = ("index",)
FLOATS: Kinds = ("float",)
Parse = Callable[[Parser, Operation], Sequence[SourceType]]


def each(lowering: Lowering, build: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Calls `build(b, ...)` on scalars, or on each element of vectors."""
    b = lowering.b
    if isinstance(args[0], Value):
        return build(b, *args)
    if lowering.types.is_long(len(args[0])):
        return long_vectors.mapped(b, build, args)
    b.count(len(args[0]))
    return [build(b, *scalars) for scalars in zip(*args)]


def require_kind(op: Operation, type: SourceType, kinds: Kinds) -> None:
    if type.scalar.kind in kinds:
        return
    what = {FLOATS: "floats", INDICES: "indices"}.get(kinds, "integers")
    raise op.error(f"works on {what}, not on {type}")


def require_alike(op: Operation, type: SourceType, kinds: Kinds) -> None:
    """All operands must have `type`, whose scalars must be of one of `kinds`."""
    require_kind(op, type, kinds)
    op.require_types(op.operands, [type] * len(op.operands), "its operands")


def fastmath(op: Operation) -> FastMath | None:
    """The op's fast-math flags, if it has any."""
    stated = op.attrs.get("fastmath")
    if not isinstance(stated, DialectAttribute):
        return None
    flags = FastMath(*(flag in stated.items or "fast" in stated.items for flag in FastMath._fields))
    return flags if any(flags) else None


def rounding_mode(op: Operation) -> str | None:
    return op.choice("roundingmode", forms.ROUNDINGS) if "roundingmode" in op.attrs else None


def with_rounding_modes(name: str, arity: int) -> Rule:
    """Like `elementwise`, for an op of the IR's float arithmetic that may state its rounding."""
    by_default = elementwise(name, arity, FLOATS)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        mode = rounding_mode(op) if op.attrs else None
        if mode is None:
            return by_default.lower(lowering, op, args)
        require_alike(op, op.results[0].type, FLOATS)
        if mode == "to_nearest_even" and name not in ("fdiv", "fma"):  # a GPU may round those two less well
            return each(lowering, lambda b, *scalars: b(name, *scalars, flags=STRICT), args)
        return each(lowering, lambda b, *scalars: soft_floats.arithmetic(b, name, list(scalars), mode), args)

    return by_default._replace(lower=lower).reading("roundingmode")


def elementwise(build: str | Callable[..., Value], arity: int, kinds: Kinds, parse: Parse = forms.same_type) -> Rule:
    """An op whose operands and result have one type. `build` is an op of the IR, or `build(b, *scalars)`."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.results[0].type
        if not isinstance(build, str):
            require_alike(op, type, kinds)
            return each(lowering, build, args)
        flags = fastmath(op) if op.attrs and kinds == FLOATS else None
        if arity == 2 and type.kind in kinds and op.operands[0].type is type is op.operands[1].type:
            return lowering.b.binary(build, args[0], args[1], flags)  # a short cut for most ops of most kernels
        require_alike(op, type, kinds)
        return each(lowering, lambda b, *scalars: b(build, *scalars, flags=flags), args)

    return Rule(parse, lower, arity)


def conversion(
    build: Callable[[Any, Value, ir.Type], Value],
    source_kinds: Kinds,
    result_kinds: Kinds,
    widths: Callable[[SourceType, SourceType], bool] = lambda source, result: True,
) -> Rule:
    """An op with the form `%a : type to type`. `widths` tells whether it can convert between two scalar types."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        source = op.operands[0].type
        result = op.results[0].type
        require_kind(op, source, source_kinds)
        if (
            result.scalar.kind not in result_kinds
            or with_scalar(source, result.scalar) is not result
            or not widths(source.scalar, result.scalar)
        ):
            raise op.error(f"cannot convert {source} to {result}")
        type = lowering.types.scalar(result.scalar)
        return each(lowering, lambda b, value: build(b, value, type), args)

    return Rule(forms.conversion, lower, 1)
