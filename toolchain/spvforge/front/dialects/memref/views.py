"""Ops that give another view of the same memory. None moves data: each works out an offset, sizes and strides."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from spvforge import limits
from spvforge.front.dialects.memref.access import any_memref, may_be_equal, memref_operand, mixed_values, ranked
from spvforge.front.lower import memory, tensors
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.layouts import layout_map, static_layout, strided_layout
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.lower.unranked import Unranked, any_rank
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap, parse_map
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import I8, INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

SLICE_PARTS = ("static_offsets", "static_sizes", "static_strides")


def _parse_types(p: Parser, op: Operation, source: int, rest: Sequence[SourceValue], word: str = "to") -> forms.Types:
    """`{attributes} : type to type`, which ends the form of an op whose operands are `source` and `rest`."""
    op.operands = [p.resolve(source, p.trailing_type(op)), *rest]
    p.expect(word)
    return (p.type(),)


def parse_after_parts(p: Parser, op: Operation, source: int, groups: Sequence[list[SourceValue]]) -> forms.Types:
    """`groups` has the dynamic offsets, sizes and strides."""
    op.attrs["operandSegmentSizes"] = (1, *map(len, groups))
    return _parse_types(p, op, source, [value for group in groups for value in group])


def _any_source_and_result(op: Operation) -> tuple[SourceType, SourceType]:
    op.require(op.operands and op.results, "needs a memref")
    source, result = any_memref(op, op.operands[0].type), any_memref(op, op.results[0].type)
    op.require(source.element is result.element, "cannot change the element type")
    return source, result


def _source_and_result(op: Operation) -> tuple[SourceType, SourceType]:
    source, result = _any_source_and_result(op)
    return ranked(op, source), ranked(op, result)


def _strided_source_and_result(op: Operation) -> tuple[SourceType, SourceType]:
    """Only a cast and `reinterpret_cast` take a source with another layout, as in MLIR."""
    source, result = _source_and_result(op)
    strided_layout(source)
    return source, result


def _offsets_sizes_strides(lowering: Lowering, op: Operation) -> list[tuple[Value, ...]]:
    source, *groups = op.segments(op.operands, 4)
    op.require(len(source) == 1, "needs one memref")
    return [mixed_values(lowering, op, name, group) for name, group in zip(SLICE_PARTS, groups)]


def _as_stated(lowering: Lowering, type: SourceType, view: MemRef) -> MemRef:
    """`view`, with the sizes and strides that `type` states as constants."""
    flat = lowering.types.flat_indices(type, view)
    return lowering.types.from_flat(type, view.base, iter(flat))


def _checked(lowering: Lowering, op: Operation, view: MemRef, may_refine: bool = False) -> MemRef:
    """`view` as the op's result. The stride of a dimension with one element means nothing, so it may differ.

    With `may_refine`, the type may state a number that `view` knows only at run time.
    """
    type = op.results[0].type
    strided_layout(type)
    op.require(len(view.sizes) == len(view.strides) == len(type.shape), f"does not match the rank of {type}")
    stated = _as_stated(lowering, type, view)
    pairs = list(zip(view.sizes, stated.sizes))
    if 0 not in type.shape:
        pairs += (pair for size, pair in zip(type.shape, zip(view.strides, stated.strides)) if size != 1)
    differing = [given for given, known in pairs if given is not known]
    op.require(all(given.op != "const" for given in differing), f"has sizes or strides that {type} contradicts")
    advice = "write ? for each, in a strided<...> layout"
    op.require(may_refine or not differing, f"has sizes or strides that are not static, as {type} has them; {advice}")
    return stated


def _cast_unranked(lowering: Lowering, op: Operation, given: MemRef | Unranked) -> MemRef | Unranked:
    source, result = _any_source_and_result(op)
    strided_layout(source)
    unranked = any_rank(given)
    if result.kind != "memref":
        return unranked
    strided_layout(result)
    rank = len(result.shape)
    if lowering.on_host:
        tensors.require(lowering, op, lowering.b("eq", unranked.rank, rank), f"needs a source of rank {rank}")
    return _as_stated(lowering, result, unranked.with_rank(rank))


def _lower_cast(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef | Unranked:
    """Also changes the memory space, since a base knows the space that it really is in."""
    if "unranked_memref" in (op.operands[0].type.kind, op.results[0].type.kind):
        return _cast_unranked(lowering, op, args[0])
    source, result = _source_and_result(op)
    if layout_map(source) or layout_map(result):
        fits = layout_map(source) == layout_map(result) and may_be_equal(source.shape, result.shape)
        op.require(fits, f"cannot convert {source} to {result}")
        return _as_stated(lowering, result, args[0])
    before = static_layout(source)
    after = static_layout(result)
    fits = may_be_equal((*source.shape, before.offset), (*result.shape, after.offset))
    for old, new, old_size, new_size in zip(before.strides, after.strides, source.shape, result.shape):
        if 1 not in (old_size, new_size) and not may_be_equal([old], [new]):
            fits = False
    op.require(fits, f"cannot convert {source} to {result}")
    return _as_stated(lowering, result, args[0])


def _parse_reinterpret_cast(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    groups = []
    for before, word, name in zip(("to", ",", ","), ("offset", "sizes", "strides"), SLICE_PARTS):
        for token in (before, word, ":"):
            p.expect(token)
        groups.append(forms.mixed_list(p, op, name))
    return parse_after_parts(p, op, source, groups)


def _lower_reinterpret_cast(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    """The operands decide. Some pipelines leave a dynamic offset out of the result's type."""
    ranked(op, _any_source_and_result(op)[1])
    offsets, sizes, strides = _offsets_sizes_strides(lowering, op)
    op.require(len(offsets) == 1, "needs one offset")
    view = MemRef(any_rank(args[0]).memref.base, offsets[0], sizes, strides)
    _checked(lowering, op, view, may_refine=True)  # as LLVM 17 to 19 allow
    return view


def parse_slice(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    groups = [forms.mixed_list(p, op, name) for name in SLICE_PARTS]
    return parse_after_parts(p, op, source, groups)


def kept_dimensions(op: Operation, slice: SourceType) -> list[int]:
    """Those of the op's sizes that the type of its slice has. It may leave out any of size 1."""
    kept: list[int] = []
    for i, size in enumerate(op.integers("static_sizes")):
        has_one_next = len(kept) < len(slice.shape) and slice.shape[len(kept)] == 1
        if size != 1 or has_one_next:
            kept.append(i)
    return kept


def _lower_subview(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    source, result = _strided_source_and_result(op)
    offsets, sizes, steps = _offsets_sizes_strides(lowering, op)
    rank = len(source.shape)
    b = lowering.b
    op.require(len(offsets) == len(sizes) == len(steps) == rank, f"needs {rank} offsets, sizes and strides")
    strides = [b("mul", stride, step) for stride, step in zip(args[0].strides, steps)]
    kept = kept_dimensions(op, result)
    offset = memory.position(b, args[0], offsets)
    view = MemRef(args[0].base, offset, tuple(sizes[i] for i in kept), tuple(strides[i] for i in kept))
    return _checked(lowering, op, view)


def parse_regrouping(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    op.attrs["reassociation"] = p.attribute()
    expands = op.name.endswith(".expand_shape") and p.accept("output_shape")
    return _parse_types(p, op, source, forms.mixed_list(p, op, "static_output_shape") if expands else (), "into")


def reassociation(op: Operation, collapsed: SourceType, expanded: SourceType) -> tuple[tuple[int, ...], ...]:
    """For each collapsed dimension, the expanded ones that make it up."""
    groups = op.attribute("reassociation", tuple)
    valid = len(groups) == len(collapsed.shape) and all(isinstance(group, tuple) and group for group in groups)
    if valid and groups:
        listed = [i for group in groups for i in group]
        valid = listed == list(range(len(expanded.shape))) and all(isinstance(i, int) for i in listed)
    elif valid:
        valid = all(size == 1 for size in expanded.shape)
    op.require(valid, f"needs groups that list the dimensions of {expanded} in order, one for each of {collapsed}")
    return groups


def _innermost_stride(b: Builder, memref: MemRef, group: Sequence[int]) -> Value:
    """The stride of the last dimension in `group` whose size is not 1. A layout may give the others any stride."""
    stride = memref.strides[group[0]]
    for i in group[1:]:
        stride = b.select(b("eq", memref.sizes[i], 1), stride, memref.strides[i])
    return stride


def _may_be_contiguous(type: SourceType, group: Sequence[int]) -> bool:
    """False if `type` itself shows a gap between the dimensions in `group`."""
    strides = static_layout(type).strides
    for outer, inner in pairwise(i for i in group if type.shape[i] != 1):
        step = strides[inner]
        size = type.shape[inner]
        if step and size and type.shape[outer] is not None and strides[outer] not in (None, step * size):
            return False
    return True


def _lower_collapse_shape(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    source, result = _strided_source_and_result(op)
    b = lowering.b
    memref = args[0]
    sizes = []
    strides = []
    for group in reassociation(op, result, source):
        sizes.append(reduce(partial(b.binary, "mul"), (memref.sizes[i] for i in group)))
        strides.append(_innermost_stride(b, memref, group) if source.layout else memref.strides[group[-1]])
        op.require(
            _may_be_contiguous(source, group), f"cannot merge dimensions of {source} that have gaps between them"
        )
    may_refine = source.layout is None or result.layout is not None
    return _checked(lowering, op, MemRef(memref.base, memref.offset, tuple(sizes), tuple(strides)), may_refine)


def expanded_sizes(
    lowering: Lowering, op: Operation, collapsed: Sequence[Value], groups: Sequence[Sequence[int]]
) -> list[Value]:
    b, result = lowering.b, op.results[0].type
    if "static_output_shape" in op.attrs:
        sizes = list(mixed_values(lowering, op, "static_output_shape", op.operands[1:]))
        op.require(len(sizes) == len(result.shape), f"does not match the rank of {result}")
        return sizes
    # Before LLVM 19, a group had at most one dynamic size, which was what the others left.
    sizes = [lowering.types.index_constant(1 if size is None else size) for size in result.shape]
    for whole, group in zip(collapsed, groups):
        dynamic = [i for i in group if result.shape[i] is None]
        op.require(len(dynamic) < 2, "needs 'output_shape' to split a dimension into several dynamic ones")
        for i in dynamic:
            sizes[i] = b("udiv", whole, reduce(partial(b.binary, "mul"), (sizes[j] for j in group)))
    return sizes


def _lower_expand_shape(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    source, result = _strided_source_and_result(op)
    b = lowering.b
    memref = args[0]
    index = lowering.types.index_constant
    groups = reassociation(op, source, result)
    sizes = expanded_sizes(lowering, op, memref.sizes, groups)
    strides = [index(1)] * len(sizes)
    for whole, stride, group in zip(source.shape, memref.strides, groups):
        product = index(1)
        for i in reversed(group):
            strides[i] = b("mul", stride, product)
            product = b("mul", product, sizes[i])
        if whole is not None and all(result.shape[i] is not None for i in group):
            op.require(product.is_literal(whole), f"cannot split {source} into {result}")
    may_refine = source.layout is None
    return _checked(lowering, op, MemRef(memref.base, memref.offset, tuple(sizes), tuple(strides)), may_refine)


def _parse_transpose(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    op.attrs["permutation"] = parse_map(p)
    return _parse_types(p, op, source, ())


def _lower_transpose(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    rank = len(_strided_source_and_result(op)[0].shape)
    memref = args[0]
    order = [i for i in op.attribute("permutation", AffineMap).picked_dimensions() or () if i is not None]
    op.require(sorted(order) == list(range(rank)), f"needs a permutation of {rank} dimensions")
    sizes, strides = (tuple(values[i] for i in order) for values in (memref.sizes, memref.strides))
    return _checked(lowering, op, MemRef(memref.base, memref.offset, sizes, strides))


def parse_reshape(p: Parser, op: Operation) -> forms.Types:
    uses = [p.use(), *p.uses_in("(")]
    type = p.trailing_type(op)
    op.require(len(type.inputs) == 2 and len(type.outputs) == 1, "needs the type (source, shape) -> result")
    op.operands = p.resolve_all(uses, type.inputs)
    return type.outputs


def _reshape_unranked(lowering: Lowering, op: Operation, memref: MemRef, shape: MemRef) -> Unranked:
    b, types, element = lowering.b, lowering.types, op.operands[1].type.element
    op.require(len(shape.sizes) == 1 and element.kind in ("int", "index"), "needs a row of integers as its shape")
    op.require(op.operands[0].type.layout is None, "needs memrefs with the row-major layout")
    (rank,) = shape.sizes
    most = min(rank.literal, limits.RANK) if rank.op == "const" else limits.CHOSEN_RANK
    tensors.require(lowering, op, b("ule", rank, most), f"may give a rank of at most {most}")

    def size(index: Value) -> list[Value]:
        held = memory.load(b, types, element, shape.base, memory.position(b, shape, [index]))
        return [b.resize(held, types.index, signed=True)]

    indices = [types.index_constant(i) for i in range(most)]
    sizes = [b.if_(b("ult", i, rank), partial(size, i), lambda: [types.index_constant(1)])[0] for i in indices]
    return Unranked(rank, MemRef(memref.base, memref.offset, tuple(sizes), types.row_major(b, sizes)))


def _lower_reshape(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef | Unranked:
    source, result = _any_source_and_result(op)
    b = lowering.b
    types = lowering.types
    shape = ranked(op, op.operands[1].type)
    if result.kind != "memref":
        return _reshape_unranked(lowering, op, any_rank(args[0]).memref, args[1])
    op.require(source.layout is None and result.layout is None, "needs memrefs with the row-major layout")
    fits = shape.shape == (len(result.shape),) and shape.element.kind in ("int", "index")
    op.require(fits, f"needs a memref of {len(result.shape)} integers as its shape")
    places = [memory.position(b, args[1], [types.index_constant(i)]) for i, n in enumerate(result.shape) if n is None]
    sizes = (
        b.resize(memory.load(b, types, shape.element, args[1].base, at), types.index, signed=True) for at in places
    )
    memref = any_rank(args[0]).memref
    return types.memref(b, result, memref.base, sizes)._replace(offset=memref.offset)


def _parse_view(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    return _parse_types(p, op, source, p.resolve_all(p.uses_in("[") + p.uses_in("["), INDEX))


def _lower_view(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    """`passes.memory.byte_views` decides how memory that has several element types is held."""
    source = memref_operand(op, op.operands)
    result = memref_operand(op, op.results)
    valid = source.element is I8 and len(source.shape) == 1 and source.layout is None and result.layout is None
    op.require(valid, "needs a row of i8 as its source, and the row-major layout in its result")
    op.require_types(op.operands[1:], [INDEX] * (1 + result.shape.count(None)), "its shift and dynamic sizes")
    b = lowering.b
    scalar = lowering.types.stored(result.element)[0]
    shift = b("add", args[0].offset, args[1])
    size = ir.size_of(scalar)
    op.require(shift.op != "const" or shift.literal % size == 0, f"needs a shift that is a multiple of {size} bytes")
    if lowering.on_host:
        tensors.require(
            lowering, op, b("eq", b("and", shift, size - 1), 0), f"needs a shift that is a multiple of {size} bytes"
        )
    # The shift moves the base, as upstream's does: a reinterpret_cast of the result counts from there.
    base = b.pure("view", ir.elements_pointer(scalar, 0, ir.GENERIC), (b.access(args[0].base, shift),))
    return lowering.types.memref(b, result, base, iter(args[2:]))


def _parse_metadata(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    p.expect("->")
    results = p.separated(p.type)
    p.attribute_dictionary(op.attrs)
    return results


def _lower_metadata(lowering: Lowering, op: Operation, args: list[Any]) -> list[Any]:
    source, base = _strided_source_and_result(op)
    op.require(not base.shape, "needs a memref of rank 0 as its first result")
    op.require_types(op.results[1:], [INDEX] * (1 + 2 * len(source.shape)), "its offset, sizes and strides")
    memref = args[0]
    zero = lowering.types.index_constant(0)
    return [MemRef(memref.base, zero, (), ()), memref.offset, *memref.sizes, *memref.strides]


def _parse_pointer(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    p.expect("->")
    result = p.type()
    p.attribute_dictionary(op.attrs)
    return (result,)


def _lower_pointer(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    """Upstream's deallocation compares these to tell buffers apart, and that is all that the number is good for."""
    any_memref(op, op.operands[0].type)
    op.require_types(op.results, [INDEX], "its result")
    op.require(lowering.on_host, "cannot be inside a kernel, where memory has no address")
    identity = lowering.b.pure("identity", ir.I64, (any_rank(args[0]).memref.base,))
    return lowering.b.resize(identity, lowering.types.index)


def _parse_assume_alignment(p: Parser, op: Operation) -> forms.Types:
    """It has a result since LLVM 21."""
    source = p.use()
    p.expect(",")
    op.attrs["alignment"] = p.integer()
    op.operands = [p.resolve(source, p.trailing_type(op))]
    has_result = p.tokens[op.at - 1] == "="
    return types_of(op.operands) if has_result else ()


def _parse_distinct_objects(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.resolve_all(p.uses(), forms.trailing_types(p, op))
    return types_of(op.operands)


def _lower_assumption(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """A promise about memrefs, which changes nothing here."""
    types = [ranked(op, operand.type) for operand in op.operands]
    op.require_types(op.results, types if op.results else (), "its results")
    set_results(op, args)


RULES = {
    "cast": Rule(forms.conversion, _lower_cast, 1),
    "memory_space_cast": Rule(forms.conversion, _lower_cast, 1),
    "reinterpret_cast": Rule(_parse_reinterpret_cast, _lower_reinterpret_cast).reading(
        "static_offsets static_sizes static_strides"
    ),
    "subview": Rule(parse_slice, _lower_subview).reading("static_offsets static_sizes static_strides"),
    "collapse_shape": Rule(parse_regrouping, _lower_collapse_shape, 1).reading("reassociation"),
    "expand_shape": Rule(parse_regrouping, _lower_expand_shape).reading("reassociation static_output_shape"),
    "transpose": Rule(_parse_transpose, _lower_transpose, 1).reading("permutation"),
    "reshape": Rule(parse_reshape, _lower_reshape, 2),
    "view": Rule(_parse_view, _lower_view),
    "extract_strided_metadata": Rule(_parse_metadata, _lower_metadata, 1, ANY),
    "extract_aligned_pointer_as_index": Rule(_parse_pointer, _lower_pointer, 1),
    "assume_alignment": Rule(_parse_assume_alignment, _lower_assumption, 1, ANY),
    "distinct_objects": Rule(_parse_distinct_objects, _lower_assumption, ANY, ANY),
}
