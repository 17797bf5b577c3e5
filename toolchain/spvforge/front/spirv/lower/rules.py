"""The rows of the tables of instructions, and how to make one from a signature and a formula."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.signatures import Pair, Signature, check
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.ir import types as ir
from spvforge.ir.attributes import STRICT
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value
from spvforge.ir.ops import TAKES_FAST_MATH

Scalars = list[Value]
Lower = Callable[[Lowering, Operation, list[Any]], Any]


class InstructionRule(NamedTuple):
    """A `Rule` without its parser. The readers of text and of binaries both work from the fields after `lower`."""

    lower: Lower
    operands: int = ANY
    results: int = 1
    attributes: tuple[str, ...] = ()  # for the operands that are not values, in the order of text and binary alike
    signature: Signature | None = None
    decorations: str = ""  # those that it honours, as the names of attributes with spaces between them


def keeping_precise(lower: Lower) -> Lower:
    """`lower`, but `--fast-math` will leave alone what it builds for an op that has NoContraction."""

    def precisely(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        result = lower(lowering, op, args)
        if lowering.file.options.fast_math and "no_contraction" in op.attrs and result is not None:
            seen = set(lowering.flatten(types_of(op.operands), args))
            pending = lowering.flatten(types_of(op.results), [result])
            for value in pending:
                if value not in seen:
                    seen.add(value)
                    pending += value.args
                    value.attr = STRICT if value.op in TAKES_FAST_MATH else value.attr
        return result

    return precisely


def with_signature(
    signature: Signature, build: Callable[[Builder, list[Scalars], ir.Type], Scalars]
) -> InstructionRule:
    """`build(b, operands, type)` gives the result's scalars, from those of each operand and the type of its first.

    It may give integers in any width: they are extended by their sign, or truncated, to the result's.
    """

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        check(op, signature)
        b = lowering.b
        result = op.results[0].type
        wanted = ir_scalars(lowering.types, result)
        b.count(len(wanted))
        built = build(b, [scalars_of(arg) for arg in args], wanted[0])
        fitted = [x if x.type is type else b.resize(x, type, signed=True) for x, type in zip(built, wanted)]
        return from_scalars(result, fitted)

    return InstructionRule(lower, len(signature.operands), signature=signature)


def on_vectors(signature: Signature, build: Callable[..., Scalars]) -> InstructionRule:
    """`build(b, *operands)` is given the list of each operand's scalars, and gives that of the result."""
    return with_signature(signature, lambda b, operands, type: build(b, *operands))


def componentwise(signature: Signature, build: str | Callable[..., Any]) -> InstructionRule:
    """`build` is an op of the IR, or `build(b, *scalars)`. A scalar beside vectors stands for each component.

    If the result is a Pair, `build` gives a scalar of each member.
    """

    def build_all(b: Builder, operands: list[Scalars], type: ir.Type) -> Scalars:
        length = max(len(scalars) for scalars in operands)
        spread = [scalars * length if len(scalars) == 1 else scalars for scalars in operands]
        if isinstance(build, str):
            return [b(build, *scalars) for scalars in zip(*spread)]
        built = [build(b, *scalars) for scalars in zip(*spread)]
        if isinstance(signature.result, Pair):
            return [first for first, _ in built] + [second for _, second in built]
        return built

    return with_signature(signature, build_all)
