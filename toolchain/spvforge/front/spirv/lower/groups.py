"""Group and subgroup instructions, from the IR's reduce, shuffle, ballot and elect."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import integers
from spvforge.front.spirv.lower.builtins import builtin_values, lane, lanes, lanes_below
from spvforge.front.spirv.lower.enumerants import enumerant
from spvforge.front.spirv.lower.pointers import pick
from spvforge.front.spirv.lower.rules import InstructionRule, Scalars, componentwise, on_vectors
from spvforge.front.spirv.lower.signatures import (
    Kind,
    Signature,
    check,
    exactly,
    kind_of,
    mistyped,
    one_bool,
    one_int,
    same,
)
from spvforge.front.spirv.lower.values import from_scalars, scalars_of
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import I1, I32
from spvforge.ir import types as ir
from spvforge.ir.attributes import Reduction
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant

_SCOPES = ("Workgroup", "Subgroup")
_MODES = ("Reduce", "InclusiveScan", "ExclusiveScan")

_BALLOT_TYPE = exactly(I32, 4)
_REDUCTIONS = {
    "IAdd": "add", "IMul": "mul", "SMin": "smin", "SMax": "smax", "UMin": "umin", "UMax": "umax",
    "FAdd": "fadd", "FMul": "fmul", "FMin": "minnum", "FMax": "maxnum",
    "BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor",
    "LogicalAnd": "and", "LogicalOr": "or", "LogicalXor": "xor",
}  # fmt: skip
_FIRST_OF_SCAN = {"FAdd": 0.0, "FMin": math.inf, "FMax": -math.inf}  # where SPIR-V's identity is not the IR's


def _reduce(b: Builder, x: Value, reduction: str, scope: str = "Subgroup") -> Value:
    return b.effect("reduce", x.type, (x,), Reduction(scope, reduction))


def _reduced_kind(name: str) -> Kind:
    if name.startswith("Logical"):
        return Kind.BOOLEAN
    return Kind.FLOAT if name.startswith("F") else Kind.INTEGER


def _cluster_size(op: Operation, scope: str, size: Value) -> int:
    lanes = size.literal if size.op == "const" else 0
    is_valid = scope == "Subgroup" and lanes.bit_count() == 1 and lanes <= 128
    op.require(is_valid, "needs a subgroup, and a constant power of two up to 128 as its cluster")
    return lanes


def _reduction(name: str) -> InstructionRule:
    kind = _reduced_kind(name)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        b = lowering.b
        scope = enumerant(op, "execution_scope", _SCOPES)
        mode = enumerant(op, "group_operation", (*_MODES, "ClusteredReduce"))
        if mode == "ClusteredReduce":
            check(op, Signature(kind, [same, one_int], same))
            reduction = Reduction(scope, _REDUCTIONS[name], "Reduce", _cluster_size(op, scope, args[1]))
        else:
            check(op, Signature(kind, [same], same))
            reduction = Reduction(scope, _REDUCTIONS[name], mode)
        reduced = [b.effect("reduce", x.type, (x,), reduction) for x in scalars_of(args[0])]
        if mode == "ExclusiveScan" and name in _FIRST_OF_SCAN:
            before = b.effect("reduce", ir.I32, (constant(ir.I32, 1),), Reduction(scope, "add", mode))
            reduced = [b.select(b("eq", before, 0), _FIRST_OF_SCAN[name], x) for x in reduced]
        return from_scalars(op.results[0].type, reduced)

    return InstructionRule(lower, ANY, attributes=("execution_scope", "group_operation"))


def _vote(reduction: str) -> InstructionRule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
        check(op, Signature(Kind.BOOLEAN, [one_bool], one_bool))
        return _reduce(lowering.b, args[0], reduction, enumerant(op, "execution_scope", _SCOPES))

    return InstructionRule(lower, 1, attributes=("execution_scope",))


def _in_subgroup(rule: InstructionRule, *attributes: str) -> InstructionRule:
    """`rule`, for an instruction that also has a scope, which must be the subgroup."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        enumerant(op, "execution_scope", ("Subgroup",))
        return rule.lower(lowering, op, args)

    return rule._replace(lower=lower, attributes=("execution_scope", *attributes))


def _from_lane(b: Builder, x: Value, source: Value) -> Value:
    """`x` in another lane. One outside the subgroup gives an undefined value in SPIR-V; here it is the last."""
    return b.effect("shuffle", x.type, (x, b("umin", source, b("sub", lanes(b), 1))))


def _shuffle(source: Callable[[Builder, Value], Value]) -> InstructionRule:
    """`source(b, operand)` gives the lane to read, from the instruction's second operand."""

    def build(b: Builder, x: Value, operand: Value) -> Value:
        return _from_lane(b, x, source(b, b.resize(operand, ir.I32)))

    return componentwise(Signature(None, [same, one_int], same), build)


def _from_first(b: Builder, xs: Scalars) -> Scalars:
    first = _reduce(b, lane(b), "umin")
    return [_from_lane(b, x, first) for x in xs]


def _all_equal(b: Builder, xs: Scalars) -> Scalars:
    equal = (b("foeq" if x.type.kind == "float" else "eq", x, first) for x, first in zip(xs, _from_first(b, xs)))
    return [_reduce(b, reduce(partial(b, "and"), equal), "and")]


def _lower_rotate(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b = lowering.b
    if len(args) == 3:
        check(op, Signature(None, [same, one_int, one_int], same))
        cluster_size = b.resize(args[2], ir.I32)
        b.effect("needs_lanes", ir.VOID, (cluster_size,))
    else:
        check(op, Signature(None, [same, one_int], same))
        cluster_size = lanes(b)
    within = b("sub", cluster_size, 1)
    moved = b("and", b("add", lane(b), b.resize(args[1], ir.I32)), within)
    source = b("or", moved, b("and", lane(b), b.not_(within)))
    return from_scalars(op.results[0].type, [_from_lane(b, x, source) for x in scalars_of(args[0])])


def _lower_broadcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """In a workgroup, the chosen invocation gives its bits to an `or`, and all others give zeros."""
    b = lowering.b
    id_type = op.operands[1].type
    if enumerant(op, "execution_scope", _SCOPES) == "Subgroup":
        return _SHUFFLE.lower(lowering, op, args)
    type = op.operands[0].type
    if (
        not kind_of(type)
        or op.results[0].type is not type
        or kind_of(id_type) is not Kind.INTEGER
        or id_type.element_count > 3
    ):
        raise mistyped(op)
    own = builtin_values(lowering, "LocalInvocationId" if id_type.shape else "LocalInvocationIndex")
    matches = (b("eq", b.resize(wanted, id.type), id) for wanted, id in zip(scalars_of(args[1]), own))
    chosen = reduce(partial(b, "and"), matches)
    spread = [(_reduce(b, b.select(chosen, b.bits(x), 0), "or", "Workgroup"), x.type) for x in scalars_of(args[0])]
    return from_scalars(type, [b.convert("bitcast", *pair) for pair in spread])


def _lower_elect(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.results, [I1], "its result")
    return lowering.b.effect("elect", ir.BOOL)


def _ballot(b: Builder, condition: Scalars) -> Scalars:
    ballot = b.effect("ballot", ir.vector(ir.I32, 4), (condition[0],))
    return [b.extract(ballot, i) for i in range(4)]


def _bit(b: Builder, ballot: Scalars, index: Value) -> Scalars:
    """Whether a ballot has the bit `index` set."""
    held = pick(b, ballot, b("lshr", index, 5))
    return [b("ne", b("and", integers.shift(b, "lshr", held, index), 1), 0)]


def _below(b: Builder, ballot: Scalars, end: Value) -> Scalars:
    """A ballot without its bits from `end` on."""
    return [b("and", *pair) for pair in zip(ballot, lanes_below(b, end))]


def _lower_bit_count(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b = lowering.b
    mode = enumerant(op, "group_operation", _MODES)
    check(op, Signature(Kind.INTEGER, [_BALLOT_TYPE], one_int))
    if mode == "Reduce":
        end = lanes(b)
    elif mode == "InclusiveScan":
        end = b("add", lane(b), 1)
    else:
        end = lane(b)
    count = reduce(partial(b, "add"), (b("ctpop", part) for part in _below(b, args[0], end)))
    return b.resize(count, lowering.types.scalar(op.results[0].type))


def _find(find: Callable[[Builder, Value], Value], order: tuple[int, ...]) -> InstructionRule:
    """Finds a bit of a ballot with `find`, in the last word in `order` that has any."""

    def build(b: Builder, ballot: Scalars) -> Scalars:
        parts = _below(b, ballot, lanes(b))
        found = constant(ir.I32, -1)
        for i in order:
            found = b.select(b("ne", parts[i], 0), b("add", find(b, parts[i]), 32 * i), found)
        return [found]

    return on_vectors(Signature(Kind.INTEGER, [_BALLOT_TYPE], one_int), build)


_SHUFFLE = _shuffle(lambda b, id: id)
_BALLOT = on_vectors(Signature(Kind.BOOLEAN, [one_bool], _BALLOT_TYPE), _ballot)
_NON_UNIFORM = {
    "Elect": InstructionRule(_lower_elect, 0),
    "AllEqual": on_vectors(Signature(None, [same], one_bool), _all_equal),
    "Broadcast": _SHUFFLE,
    "BroadcastFirst": on_vectors(Signature(None, [same], same), _from_first),
    "Shuffle": _SHUFFLE,
    "ShuffleXor": _shuffle(lambda b, mask: b("xor", lane(b), mask)),
    "ShuffleUp": _shuffle(lambda b, distance: b("sub", lane(b), distance)),
    "ShuffleDown": _shuffle(lambda b, distance: b("add", lane(b), distance)),
    "QuadBroadcast": _shuffle(lambda b, index: b("or", b("and", lane(b), ~3), b("and", index, 3))),
    "QuadSwap": _shuffle(lambda b, direction: b("xor", lane(b), b("add", direction, 1))),
    "RotateKHR": InstructionRule(_lower_rotate),
    "Ballot": _BALLOT,
    "InverseBallot": on_vectors(
        Signature(Kind.INTEGER, [_BALLOT_TYPE], one_bool), lambda b, ballot: _bit(b, ballot, lane(b))
    ),
    "BallotBitExtract": on_vectors(
        Signature(Kind.INTEGER, [_BALLOT_TYPE, one_int], one_bool),
        lambda b, ballot, index: _bit(b, ballot, b.resize(index[0], ir.I32)),
    ),
    "BallotFindLSB": _find(integers.lowest_bit, (3, 2, 1, 0)),
    "BallotFindMSB": _find(integers.highest_bit, (0, 1, 2, 3)),
}

RULES = {
    **{f"GroupNonUniform{name}": _reduction(name) for name in _REDUCTIONS},
    **{f"Group{name}": _reduction(name) for name in "IAdd FAdd SMin SMax UMin UMax FMin FMax".split()},
    **{f"KHR.Group{name}": _reduction(name) for name in _REDUCTIONS if name.endswith(("Mul", "And", "Or", "Xor"))},
    **{f"GroupNonUniform{name}": _in_subgroup(rule) for name, rule in _NON_UNIFORM.items()},
    "GroupNonUniformBallotBitCount": _in_subgroup(InstructionRule(_lower_bit_count, 1), "group_operation"),
    **dict.fromkeys(("GroupAll", "GroupNonUniformAll"), _vote("and")),
    **dict.fromkeys(("GroupAny", "GroupNonUniformAny"), _vote("or")),
    "GroupBroadcast": InstructionRule(_lower_broadcast, 2, attributes=("execution_scope",)),
    "KHR.SubgroupBallot": _BALLOT,
}
