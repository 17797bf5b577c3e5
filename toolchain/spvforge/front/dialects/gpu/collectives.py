"""The gpu dialect's barriers, reductions and shuffles."""

from collections.abc import Callable
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.lower.elementwise import FLOATS, INTEGERS, each, require_kind
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I1, I32, SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Reduction, Scope
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound, workgroups
from spvforge.ir.nodes import Value, constant
from spvforge.target import SUBGROUP_SIZES

# What each kind is on integers, and on floats. The last four are the spellings of LLVM 17 and 18.
_REDUCTIONS = {
    "add": ("add", "fadd"), "mul": ("mul", "fmul"), "minui": ("umin", ""), "minsi": ("smin", ""),
    "minnumf": ("", "minnum"), "maxui": ("umax", ""), "maxsi": ("smax", ""), "maxnumf": ("", "maxnum"),
    "and": ("and", ""), "or": ("or", ""), "xor": ("xor", ""), "minimumf": ("", "minimum"), "maximumf": ("", "maximum"),
    "minimumnumf": ("", "minimumnum"), "maximumnumf": ("", "maximumnum"),
    "min": ("smin", "minnum"), "max": ("smax", "maxnum"), "minf": ("", "minnum"), "maxf": ("", "maxnum"),
}  # fmt: skip
_SHUFFLES = {"xor": "xor", "down": "add", "up": "sub", "idx": ""}  # the op that applies the offset to the own lane
_BROADCASTS = ("first_active_lane", "specific_lane")
_BARRIER_SCOPES = ("subgroup", "workgroup", "cluster")
_ADDRESS_SPACES = ("global", "workgroup", "private", "constant")
_NAMED_BARRIER = "cannot wait at a named barrier; Vulkan and OpenCL have none"


def _lane(b: Builder) -> Value:
    return b.builtin("SubgroupLocalInvocationId", None, ir.I32)


def _needs_lanes(b: Builder, count: Value) -> None:
    b.effect("needs_lanes", ir.VOID, (count,))


def _shuffle(b: Builder, value: Value, lane: Value) -> Value:
    return b.effect("shuffle", value.type, (value, lane))


def _parse_barrier(p: Parser, op: Operation) -> forms.Types:
    while (clause := p.peek()) in ("memfence", "scope", "named"):
        op.require(clause != "named", _NAMED_BARRIER)
        p.take()
        if clause == "memfence":
            op.attrs["address_spaces"] = p.attribute()
        else:
            p.accept("#gpu.barrier_scope")
            p.expect("<")
            op.attrs["scope"] = p.keyword(_BARRIER_SCOPES, "subgroup, workgroup or cluster")
            p.expect(">")
    return forms.nothing(p, op)


def _lower_barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(not args, _NAMED_BARRIER)
    scope = op.attribute("scope", str, "workgroup")
    op.require(scope in ("subgroup", "workgroup"), f"can wait for a subgroup or a workgroup, not for a {scope}")
    spaces = op.attribute("address_spaces", tuple, _ADDRESS_SPACES)
    op.require(all(space in _ADDRESS_SPACES for space in spaces), "needs a list of #gpu.address_space to fence")
    lowering.b.effect("barrier", ir.VOID, attr=Scope(scope.title(), "workgroup" in spaces, "global" in spaces))


def _parse_ballot(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), I1)]
    return (p.trailing_type(op),)


def _lower_ballot(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    """Lanes past the result's width are left out."""
    op.require_types(op.operands, [I1], "its operand")
    op.require(op.results[0].type.kind == "int", "needs an integer as its result")
    b, type = lowering.b, lowering.types.scalar(op.results[0].type)
    words = b.effect("ballot", ir.vector(ir.I32, 4), (args[0],))
    low, high = (b.resize(b.extract(words, i), type) for i in range(2))
    return b("or", low, b("shl", high, 32)) if type.bits > 32 else low


def _parse_reduction(p: Parser, op: Operation) -> forms.Types:
    if p.peek()[:1] != "%":
        op.attrs["op"] = p.keyword(_REDUCTIONS, "a kind of reduction")
    use = p.use()
    p.accept("uniform")
    if p.accept("cluster"):

        def field() -> None:
            name = p.keyword(("size", "stride"), "'size' or 'stride'")
            p.expect("=")
            op.attrs[f"cluster_{name}"] = p.integer()

        p.bracketed("(", field)
    if op.rule.regions:
        op.regions = [p.region()]
    type = p.trailing_type(op)
    op.require(len(type.outputs) == 1, "needs a function type with one result")
    op.operands = p.resolve_all([use], type.inputs)
    return type.outputs


def _value_type(op: Operation, others: tuple[SourceType, ...] = ()) -> SourceType:
    """The type of the op's first result. Its operands must have that type, and then `others`."""
    type = op.results[0].type
    op.require(type.scalar.kind in INTEGERS + FLOATS, f"works on integers and floats, not on {type}")
    op.require_types(op.operands, [type, *others], "its operands")
    return type


def _reduction(op: Operation) -> str:
    type = _value_type(op)
    on_integers, on_floats = _REDUCTIONS[op.choice("op", _REDUCTIONS)]
    require_kind(op, type, (INTEGERS if on_integers else ()) + (FLOATS if on_floats else ()))
    return on_floats if type.scalar.kind == "float" else on_integers


def _lower_all_reduce(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    has_body = bool(op.regions[0])
    op.require(has_body != ("op" in op.attrs), "needs either a kind of reduction or a body")
    if "op" in op.attrs:
        attr = Reduction("Workgroup", _reduction(op))
        return each(lowering, lambda b, value: b.effect("reduce", value.type, (value,), attr), args)
    b = lowering.b
    type = _value_type(op)
    ids = ir.I64 if lowering.target.api == "opencl" else ir.I32
    op.require(type.kind != "vector", "with a body works on scalars")

    def combine(x: Value, y: Value) -> Value:
        return lowering.flat_region(op, op.regions[0], [type, type], [x, y], "gpu.yield", [type])[0]

    index = workgroups.invocation_index(b, ids)
    count = workgroups.invocation_count(b, ids)
    return workgroups.reduce_workgroup(b, args[0], index, count, combine)


def _power_of_two(op: Operation, name: str, default: int | None = None) -> int:
    number = op.attribute(name, int, default)
    op.require(number in SUBGROUP_SIZES, f"needs a power of two up to 128 as '{name}'")
    return number


def _lower_subgroup_reduce(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    reduction = _reduction(op)
    stride = _power_of_two(op, "cluster_stride", 1)
    size = _power_of_two(op, "cluster_size") if "cluster_size" in op.attrs or stride > 1 else 0

    op.require(size * stride in (0, *SUBGROUP_SIZES), "has clusters that span more than 128 lanes")

    def reduce(b: Builder, value: Value) -> Value:
        if stride == 1:
            return b.effect("reduce", value.type, (value,), Reduction("Subgroup", reduction, "Reduce", size))
        _needs_lanes(b, constant(ir.I32, size * stride))
        for bit in range(size.bit_length() - 1):  # SPIR-V's clusters are contiguous, so this is a butterfly
            value = compound.combine(b, reduction, value, _shuffle(b, value, b("xor", _lane(b), stride << bit)))
        return value

    return each(lowering, reduce, args)


def _lane_operands(count: int) -> tuple[SourceType, ...]:
    """The types after the first of `count` operands: none, or an offset and a width."""
    return () if count == 1 else (I32, I32)


def _from_lane(source: Callable[[Builder, Operation, list[Any]], tuple[Value, Value]]) -> Callable[..., Any]:
    """The lowering of an op that reads another lane.

    `source` gives the lane, and whether that is valid. An invalid one gives the invocation's own value.
    """

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = _value_type(op, others=_lane_operands(len(args)))
        op.require_types(op.results, [type, I1], "its results")
        lane, valid = source(lowering.b, op, args)
        lane = lowering.b.select(valid, lane, _lane(lowering.b))
        return each(lowering, lambda b, value: _shuffle(b, value, lane), args[:1]), valid

    return lower


def _parse_shuffle(p: Parser, op: Operation) -> forms.Types:
    op.attrs["mode"] = p.keyword(_SHUFFLES, "xor, down, up or idx")
    uses = p.uses()
    type = p.trailing_type(op)
    op.operands = p.resolve_all(uses, [type, I32, I32])
    return type, I1


def _shuffled_lane(b: Builder, op: Operation, args: list[Any]) -> tuple[Value, Value]:
    step = _SHUFFLES[op.choice("mode", _SHUFFLES)]
    lane = b(step, _lane(b), args[1]) if step else args[1]
    _, offset, width = args
    stays_near = step == "xor" and offset.op == width.op == "const" and width.literal.bit_count() == 1
    _needs_lanes(b, constant(ir.I32, min(offset.literal + 1, width.literal)) if stays_near else width)
    return lane, b("ult", lane, width)


def _parse_rotate(p: Parser, op: Operation) -> forms.Types:
    """The offset and the width are operands up to LLVM 21, and attributes since."""
    uses = p.uses()
    if len(uses) == 1:
        for name in ("offset", "width"):
            p.expect(",")
            op.attrs[name] = p.integer()
    type = p.trailing_type(op)
    op.operands = p.resolve_all(uses, [type, *_lane_operands(len(uses))])
    return type, I1


def _rotated_lane(b: Builder, op: Operation, args: list[Any]) -> tuple[Value, Value]:
    if len(args) == 3:
        _, offset, width = args
    else:
        offset = constant(ir.I32, op.attribute("offset", int))
        width = constant(ir.I32, op.attribute("width", int))
    _needs_lanes(b, width)
    return b("and", b("add", _lane(b), offset), b("sub", width, 1)), b("ult", _lane(b), width)


def _parse_broadcast(p: Parser, op: Operation) -> forms.Types:
    uses = [p.use()]
    p.expect(",")
    op.attrs["broadcast_type"] = p.keyword(_BROADCASTS, "first_active_lane or specific_lane")
    uses += p.uses()
    type = p.trailing_type(op)
    op.operands = p.resolve_all(uses, [type] if len(uses) == 1 else [type, I32])
    return (type,)


def _lower_broadcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b = lowering.b
    specific = op.choice("broadcast_type", _BROADCASTS) == "specific_lane"
    _value_type(op, (I32,) if specific else ())
    if specific:
        _needs_lanes(b, b("add", args[1], 1))
    lane = args[1] if specific else b.effect("reduce", ir.I32, (_lane(b),), Reduction("Subgroup", "umin"))
    return each(lowering, lambda b, value: _shuffle(b, value, lane), args[:1])


RULES = {
    "barrier": Rule(_parse_barrier, _lower_barrier, results=0).reading("scope address_spaces"),
    "ballot": Rule(_parse_ballot, _lower_ballot, 1),
    "all_reduce": Rule(_parse_reduction, _lower_all_reduce, 1, regions=1).reading("op"),
    "subgroup_reduce": Rule(_parse_reduction, _lower_subgroup_reduce, 1).reading("op cluster_size cluster_stride"),
    "shuffle": Rule(_parse_shuffle, _from_lane(_shuffled_lane), 3, 2).reading("mode"),
    "rotate": Rule(_parse_rotate, _from_lane(_rotated_lane), ANY, 2).reading("offset width"),
    "subgroup_broadcast": Rule(_parse_broadcast, _lower_broadcast).reading("broadcast_type"),
    "yield": YIELD,
}
