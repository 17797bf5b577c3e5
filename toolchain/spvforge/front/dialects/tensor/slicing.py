"""Ops that take a slice of a tensor, replace one, pad a tensor or join several."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.memref import views
from spvforge.front.dialects.memref.access import mixed_values
from spvforge.front.lower import slices, tensor_checks, tensors
from spvforge.front.lower.bodies import region_body
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.parallel_loops import HostLoops
from spvforge.front.lower.slices import Slice
from spvforge.front.lower.tensor_checks import agreed_shape, ranked, require_sizes, stated_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value
from spvforge.tensors import build

SLICE_ATTRIBUTES = " ".join(views.SLICE_PARTS)


def _require_alike(op: Operation, values: Sequence[SourceValue]) -> None:
    op.require(len({ranked(op, value.type).element for value in values}) == 1, "cannot change the element type")


def _checked_slice(lowering: Lowering, op: Operation, whole: Tensor, dynamic: Sequence[Sequence[SourceValue]]) -> Slice:
    """The op's slice, which must lie inside `whole` unless it is empty."""
    b, rank = lowering.b, len(whole.sizes)
    slice = Slice(*(mixed_values(lowering, op, name, group) for name, group in zip(views.SLICE_PARTS, dynamic)))
    op.require(all(len(part) == rank for part in slice), f"needs {rank} offsets, sizes and strides")
    require_sizes(lowering, op, slice.sizes)
    inside = []
    for numbers in zip(whole.sizes, *slice):
        limit, offset, size, stride = (b.resize(number, ir.I64, signed=True) for number in numbers)
        last = b("add", offset, b("mul", b("sub", size, 1), stride))
        inside += [b("ult", offset, limit), b("ult", last, limit)]
    has_elements = build.all_of(b, [b("ne", size, 0) for size in slice.sizes])
    fits = b("or", build.all_of(b, inside), b.not_(has_elements))
    tensors.require(lowering, op, fits, "has a slice that does not lie inside its tensor")
    return slice


def _kept_dimensions(op: Operation, piece: SourceType) -> list[int]:
    kept = views.kept_dimensions(op, piece)
    op.require(len(kept) == len(piece.shape), f"has sizes that do not match the rank of {piece}")
    return kept


def _lower_extract_slice(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    source, *dynamic = op.segments(op.operands, 4)
    op.require(len(source) == 1, "needs one tensor")
    _require_alike(op, [*source, *op.results])
    slice, kept = _checked_slice(lowering, op, args[0], dynamic), _kept_dimensions(op, op.results[0].type)
    sizes = stated_shape(lowering, op, [slice.sizes[i] for i in kept], op.results[0].type.shape)
    zero = lowering.types.index_constant(0)

    def origin(indices: list[Value]) -> list[Value]:
        given = dict(zip(kept, indices))
        return slice.place(lowering.b, [given.get(i, zero) for i in range(len(slice.sizes))])

    return tensors.rearranged(lowering, args[0], sizes, origin)


def parse_insert_slice(p: Parser, op: Operation) -> forms.Types:
    uses = [p.use()]
    p.expect("into")
    uses.append(p.use())
    groups = [forms.mixed_list(p, op, name) for name in views.SLICE_PARTS]
    op.attrs["operandSegmentSizes"] = (1, 1, *map(len, groups))
    piece = p.trailing_type(op)
    p.expect("into")
    target = p.type()
    op.operands = p.resolve_all(uses, [piece, target]) + [value for group in groups for value in group]
    return (target,)


def piece_and_slice(lowering: Lowering, op: Operation, whole: Tensor) -> tuple[Tensor, Slice]:
    """What an insertion puts into `whole`, with the rank of that, and where."""
    pieces, targets, *dynamic = op.segments(op.operands, 5)
    op.require(len(pieces) == len(targets) == 1, "needs a source and a destination")
    _require_alike(op, [*pieces, *targets])
    slice, kept = _checked_slice(lowering, op, whole, dynamic), _kept_dimensions(op, pieces[0].type)
    piece: Tensor = pieces[0].lowered
    agreed_shape(
        lowering, op, [piece.sizes, [slice.sizes[i] for i in kept]], "has a source that does not fit its slice"
    )
    if len(kept) < len(slice.sizes):
        piece = tensors.rearranged(lowering, piece, slice.sizes, lambda indices: [indices[i] for i in kept])
    return piece, slice


def _lower_insert_slice(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    op.require(len(args) >= 2, "needs a source and a destination")
    op.require_types(op.results, [op.operands[1].type], "its result")
    piece, slice = piece_and_slice(lowering, op, args[1])
    return slices.inserted(lowering, piece, args[1], slice)


def _parse_parallel_insert(p: Parser, op: Operation) -> forms.Types:
    parse_insert_slice(p, op)
    return ()


def _lower_parallel_insert(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    draft = lowering.states[HostLoops].outputs.get(op.operands[1]) if len(args) >= 2 else None
    if draft is None:
        raise op.error("must be in an 'scf.forall.in_parallel', and insert into one of that loop's shared_outs")
    piece, slice = piece_and_slice(lowering, op, args[1])
    tensors.parallel(lowering, slice.sizes, lambda at: draft.store(slice.place(b, at), piece.read(b, at)))


def _parse_pad(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    p.accept("nofold")
    groups = []
    for side in ("low", "high"):
        p.expect(side)
        groups.append(forms.mixed_list(p, op, f"static_{side}"))
    op.regions = [p.region()]
    return views.parse_after_parts(p, op, source, groups)


def _lower_pad(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    """A negative amount cuts."""
    b = lowering.b
    sources, dynamic_low, dynamic_high = op.segments(op.operands, 3)
    op.require(len(sources) == 1, "needs one tensor")
    _require_alike(op, [*sources, *op.results])
    source, rank = args[0], len(args[0].sizes)
    low = mixed_values(lowering, op, "static_low", dynamic_low)
    high = mixed_values(lowering, op, "static_high", dynamic_high)
    op.require(len(low) == len(high) == rank, f"needs {rank} amounts for each side")
    padded = [b("add", size, b("add", before, after)) for size, before, after in zip(source.sizes, low, high)]
    sizes = stated_shape(lowering, op, padded, op.results[0].type.shape)
    require_sizes(lowering, op, [size for size, before in zip(sizes, source.sizes) if size is not before])
    padding = region_body(lowering, op, [INDEX] * rank, "tensor.yield", [source.element])
    slice = Slice(low, source.sizes, [lowering.types.index_constant(1)] * rank)
    return slices.overlaid(lowering, source, slice, sizes, lambda indices: padding(indices)[0])


def _parse_concat(p: Parser, op: Operation) -> forms.Types:
    op.attrs["dim"] = forms.keyword_number(p, "dim")
    return forms.functional_type(p, op, p.uses())


def _lower_concat(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    op.require(args, "needs a tensor")
    _require_alike(op, [*op.operands, *op.results])
    shape = op.results[0].type.shape
    along = tensor_checks.dimension(op, "dim", len(shape))
    op.require(all(len(piece.sizes) == len(shape) for piece in args), "needs tensors of one rank")
    message = "has operands that differ in another dimension than the joined one"
    pieces = tensor_checks.joinable(lowering, op, args, along, message)
    joined = slices.concatenated(lowering, pieces, along)
    return joined._replace(sizes=stated_shape(lowering, op, joined.sizes, shape))


RULES = {
    "extract_slice": Rule(views.parse_slice, _lower_extract_slice).reading(SLICE_ATTRIBUTES),
    "insert_slice": Rule(parse_insert_slice, _lower_insert_slice).reading(SLICE_ATTRIBUTES),
    "parallel_insert_slice": Rule(_parse_parallel_insert, _lower_parallel_insert, results=0).reading(SLICE_ATTRIBUTES),
    "pad": Rule(_parse_pad, _lower_pad, regions=1).reading("static_low static_high"),
    "concat": Rule(_parse_concat, _lower_concat).reading("dim"),
}
