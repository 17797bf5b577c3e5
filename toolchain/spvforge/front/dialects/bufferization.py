"""The bufferization dialect. A tensor never shares memory with a memref that can be written, so conversions copy."""

from dataclasses import dataclass, field
from typing import Any

from spvforge.front.dialects.memref.access import may_be_equal, memref_operand
from spvforge.front.dialects.tensor.elements import result_sizes
from spvforge.front.lower import buffers, destinations, tensors
from spvforge.front.lower.converter import MemRef, unknowns
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.layouts import static_layout
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.tensor_checks import agreed_shape, ranked, stated_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import UNIT
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import I1, INDEX, SourceType, memref_type, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.nodes import constant

_FLAGS = ("restrict", "writable", "read_only")


@dataclass
class _Origins:
    """The memref of each tensor that `to_tensor` has called writable."""

    memrefs: dict[SourceValue, MemRef] = field(default_factory=dict)


def _parse_flags(p: Parser, op: Operation) -> None:
    while p.peek() in _FLAGS:
        op.attrs[p.take()] = UNIT


def _require_alike(op: Operation, first: SourceType, second: SourceType) -> None:
    fits = first.element is second.element and may_be_equal(first.shape, second.shape)
    op.require(fits, f"cannot convert {first} to {second}")


def _parse_conversion(p: Parser, op: Operation) -> forms.Types:
    """Until LLVM 19 the form has only the memref's type."""
    use = p.use()
    _parse_flags(p, op)
    source = p.trailing_type(op)
    if p.accept("to"):
        result = p.type()
    else:
        op.require(source.kind == "memref", f"needs a ranked memref, not {source}")
        tensor = tensor_type(source.shape, source.element)
        source, result = (source, tensor) if op.name.endswith("to_tensor") else (tensor, source)
    op.operands = [p.resolve(use, source)]
    return (result,)


def _lower_to_tensor(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    type = ranked(op, op.results[0].type)
    _require_alike(op, memref_operand(op, op.operands), type)
    if "writable" in op.attrs:
        lowering.states[_Origins].memrefs[op.results[0]] = args[0]
    sizes = stated_shape(lowering, op, args[0].sizes, type.shape)
    return destinations.snapshot(lowering, type.element, args[0]._replace(sizes=sizes))


def _allows_row_major(type: SourceType) -> bool:
    strides, offset = static_layout(type)
    packed = static_layout(memref_type(type.shape, type.element)).strides
    return not offset and all(
        size == 1 or own in (None, other) for size, own, other in zip(type.shape, strides, packed)
    )


def _new_memref(lowering: Lowering, op: Operation, contents: Tensor) -> MemRef:
    type = memref_operand(op, op.results)
    sizes = stated_shape(lowering, op, contents.sizes, type.shape)
    if unknowns(type):
        op.require(_allows_row_major(type), f"cannot choose a layout for {type}")
        type = memref_type(type.shape, type.element)
    memref = buffers.allocate(lowering, type, [size for size, stated in zip(sizes, type.shape) if stated is None])
    destinations.write(lowering, contents._replace(sizes=sizes), memref)
    return memref


def _lower_to_buffer(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    _require_alike(op, ranked(op, op.operands[0].type), memref_operand(op, op.results))
    return _new_memref(lowering, op, args[0])


def _lower_clone(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    type = memref_operand(op, op.operands)
    _require_alike(op, type, memref_operand(op, op.results))
    return _new_memref(lowering, op, destinations.viewed(lowering, type.element, args[0]))


def _parse_alloc_tensor(p: Parser, op: Operation) -> forms.Types:
    sizes = p.resolve_all(p.uses_in("("), INDEX)
    copied = p.uses_in("(") if p.accept("copy") else []
    hints = []
    if p.accept("size_hint"):
        p.expect("=")
        hints = [p.resolve(p.use(), INDEX)]
    type = p.trailing_type(op)
    op.operands = sizes + p.resolve_all(copied, type) + hints
    op.attrs["operandSegmentSizes"] = (len(sizes), len(copied), len(hints))
    return (type,)


def _lower_alloc_tensor(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    sizes, copied, _ = op.segments(op.operands, 3)
    type = ranked(op, op.results[0].type)
    if copied:
        op.require_types([*sizes, *copied], [type], "what it copies")
        return args[0]
    return tensors.empty(lowering, type.element, result_sizes(lowering, op, sizes))


def _parse_materialize(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    p.expect("in")
    _parse_flags(p, op)
    return forms.functional_type(p, op, [source, p.use()])


def _lower_materialize(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    source, target = op.operands
    shapes = [destinations.sizes(op, operand) for operand in op.operands]
    _require_alike(op, ranked(op, source.type), target.type)
    contents = args[0]._replace(sizes=agreed_shape(lowering, op, shapes, "has a destination of another shape"))
    contents = destinations.kept(lowering, contents)  # in a kernel it may still have to read the destination
    destinations.deliver(lowering, op, [target], [contents])
    if origin := lowering.states[_Origins].memrefs.get(target):
        destinations.write(lowering, contents, origin)


def _parse_dealloc_tensor(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    return ()


def _parse_dealloc(p: Parser, op: Operation) -> forms.Types:
    """`(%a : type) if (%condition) retain (%b : type)`"""

    def memrefs() -> list[SourceValue]:
        p.expect("(")
        values = p.typed_uses()
        p.expect(")")
        return values

    if p.peek() == "(":
        op.operands = memrefs()
        p.expect("if")
        op.operands += p.resolve_all(p.uses_in("("), I1)
    retained = memrefs() if p.accept("retain") else []
    op.operands += retained
    p.attribute_dictionary(op.attrs)
    return [I1] * len(retained)


def _lower_dealloc(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """Memory is freed with its last reference, so the source is never told that it owns any."""
    op.require_types(op.results, [I1] * len(op.results), "its results")
    set_results(op, [constant(ir.BOOL, 0)] * len(op.results))


_TO_BUFFER = Rule(_parse_conversion, _lower_to_buffer, 1, makes_a_program=True)
RULES = {
    "to_tensor": Rule(_parse_conversion, _lower_to_tensor, 1).reading("writable"),
    "to_buffer": _TO_BUFFER,
    "to_memref": _TO_BUFFER,  # until LLVM 20
    "clone": Rule(forms.conversion, _lower_clone, 1),
    "alloc_tensor": Rule(_parse_alloc_tensor, _lower_alloc_tensor),
    "materialize_in_destination": Rule(_parse_materialize, _lower_materialize, 2, ANY).reading("writable"),
    "dealloc_tensor": Rule(_parse_dealloc_tensor, lambda *_: None, 1, 0),
    "dealloc": Rule(_parse_dealloc, _lower_dealloc, ANY, ANY),
}

DIALECT = Dialect(
    RULES, ignored=dict.fromkeys(("restrict", "read_only", "memory_space"), "Meant for upstream's own lowering.")
)
