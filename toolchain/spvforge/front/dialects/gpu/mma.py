"""The `gpu.subgroup_mma_*` ops. A matrix is one value of the IR."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.memref.access import check_access, parse_access
from spvforge.front.lower import matrices, memory
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType, intern
from spvforge.ir import types as ir
from spvforge.ir.attributes import Signs
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant

_USES = {"AOp": "A", "BOp": "B", "COp": "Accumulator"}


def _binary(op: str) -> Callable[..., Value]:
    return lambda b, x, y: compound.combine(b, op, x, y) if op in ("minimum", "maximum") else b(op, x, y)


# In the order of their numbers in the generic form: the kind of scalar, the number of operands, and the formula.
_ELEMENTWISE: dict[str, tuple[str, int, Callable[..., Value] | None]] = {
    "addf": ("float", 2, _binary("fadd")),
    "mulf": ("float", 2, _binary("fmul")),
    "subf": ("float", 2, _binary("fsub")),
    "maxf": ("float", 2, _binary("maximum")),
    "minf": ("float", 2, _binary("minimum")),
    "divf": ("float", 2, _binary("fdiv")),
    "addi": ("int", 2, _binary("add")),
    "muli": ("int", 2, _binary("mul")),
    "subi": ("int", 2, _binary("sub")),
    "divs": ("int", 2, _binary("sdiv")),
    "divu": ("int", 2, _binary("udiv")),
    "negatef": ("float", 1, lambda b, x: b("fneg", x)),
    "negates": ("int", 1, lambda b, x: b("sub", 0, x)),
    "extf": ("float", 1, None),
    "truncf": ("float", 1, None),
}


def parse_type(p: Parser) -> SourceType:
    """Reads the rest of `!gpu.mma_matrix<16x16xf16, "AOp">`."""
    at, sizes, element = p.at, p.dimensions(), p.type()
    p.expect(",")
    use = p.string()
    p.expect(">")
    if len(sizes) != 2 or not all(map(str.isdigit, sizes)) or use not in _USES:
        raise SourceError('a matrix needs two fixed sizes, and "AOp", "BOp" or "COp"', at)
    rows, columns = map(int, sizes)
    name = f'!gpu.mma_matrix<{rows}x{columns}x{element}, "{use}">'
    return intern("gpu", name, payload=(element, rows, columns, _USES[use]))


def ir_type(types: Converter, type: SourceType) -> ir.Type:
    element, rows, columns, use = type.payload
    return matrices.checked_type(types.scalar(element), rows, columns, use)


def _element(op: Operation, type: SourceType) -> SourceType:
    op.require(type.name.startswith("!gpu.mma_matrix"), f"needs a !gpu.mma_matrix, not {type}")
    element: SourceType = type.payload[0]
    return element


def _matrix(lowering: Lowering, op: Operation, value: SourceValue) -> ir.Type:
    _element(op, value.type)
    return ir_type(lowering.types, value.type)


def _parse_load(p: Parser, op: Operation) -> forms.Types:
    parse_access(p, op)
    p.expect("->")
    return (p.type(),)


def _parse_store(p: Parser, op: Operation) -> forms.Types:
    matrix = p.use()
    p.expect(",")
    memref, indices = p.use(), p.uses_in("[")
    types = forms.trailing_types(p, op)
    op.operands = [*p.resolve_all([matrix, memref], types), *p.resolve_all(indices, INDEX)]
    return ()


def _place(
    lowering: Lowering, op: Operation, type: ir.Type, place: list[SourceValue]
) -> tuple[Value, Callable[[Value], Value]]:
    """The stride, and the address at an offset, both in scalars. `leadDimension` counts the memref's elements."""
    b, element = lowering.b, check_access(op, place)
    memref, *indices = (value.lowered for value in place)
    scalar, count = lowering.types.stored(element)
    op.require(scalar is type.element, f"cannot have a matrix of {type.element} in {place[0].type}")
    has_rows = not memref.map and all(last.is_literal(1) for last in memref.strides[-1:])
    op.require(has_rows, "needs a memref whose last dimension has a stride of 1")
    stride = op.attribute("leadDimension", int) * count
    op.require(0 <= stride < 1 << 31, "needs a 'leadDimension' of 0 to 2³¹ scalars")
    start = b("mul", memory.position(b, memref, indices), count)
    return constant(ir.I32, stride), lambda offset: b.access(memref.base, b("add", start, b.resize(offset, start.type)))


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b, type = lowering.b, _matrix(lowering, op, op.results[0])
    stride, address = _place(lowering, op, type, op.operands)
    return matrices.read(b, type, stride, "transpose" in op.attrs, lambda offset: b.load(address(offset)))


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(args, "needs a matrix to store")
    b = lowering.b
    stride, address = _place(lowering, op, _matrix(lowering, op, op.operands[0]), op.operands[1:])
    matrices.write(b, args[0], stride, "transpose" in op.attrs, lambda offset, x: b.store(address(offset), x))


def _parse_compute(p: Parser, op: Operation) -> forms.Types:
    uses, factors = p.uses(), forms.trailing_types(p, op)
    p.expect("->")
    op.operands = p.resolve_all(uses, [*factors, p.type()])
    return (op.operands[-1].type,)


def _lower_compute(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    """`a_transpose` and `b_transpose` only repeat how the factors were loaded."""
    op.require_types(op.results, [op.operands[2].type], "its result")
    a, b, c = (not _element(op, operand.type).name.startswith("u") for operand in op.operands)
    signs = Signs(a, b, accumulator=c and (a or b), result=c and (a or b))
    return matrices.multiply(lowering, op, _matrix(lowering, op, op.results[0]), args, signs)


def _parse_constant(p: Parser, op: Operation) -> forms.Types:
    use, type = p.use(), p.trailing_type(op)
    op.operands = [p.resolve(use, _element(op, type))]
    return (type,)


def _lower_constant(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.operands, [_element(op, op.results[0].type)], "its operand")
    return matrices.splat(lowering.b, _matrix(lowering, op, op.results[0]), args[0])


def _parse_elementwise(p: Parser, op: Operation) -> forms.Types:
    op.attrs["opType"] = p.keyword(_ELEMENTWISE, "an elementwise operation")
    uses, type = p.uses(), p.trailing_type(op)
    op.require(type.kind == "function", "needs a function type")
    op.operands = p.resolve_all(uses, type.inputs)
    return type.outputs


def _lower_elementwise(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require(len(op.results) == 1, "has one result")
    b, name, type = lowering.b, op.choice("opType", _ELEMENTWISE), _matrix(lowering, op, op.results[0])
    kind, count, formula = _ELEMENTWISE[name]
    elements = [_matrix(lowering, op, operand).element for operand in op.operands]
    fits = len(args) == count and all(element.kind == kind for element in (*elements, type.element))
    op.require(fits, f"needs {count} of its matrices of {kind}s for {name}")
    if formula:
        op.require_types(op.operands, types_of(op.results) * count, "its operands")
        return matrices.mapped(b, op, type, args, partial(formula, b))
    return matrices.mapped(b, op, type, args, lambda x: compound.convert_float(b, x, type.element))


def _parse_thread_local(p: Parser, op: Operation) -> forms.Types:
    uses, indices, types = p.uses(), p.uses_in("["), forms.trailing_types(p, op)
    op.operands = [*p.resolve_all(uses, types), *p.resolve_all(indices, INDEX)]
    p.expect("->")
    return (p.type(),)


def _own_index(b: Builder, op: Operation, indices: list[SourceValue]) -> Value:
    op.require_types(indices, [INDEX], "its index")
    return b.resize(indices[0].lowered, ir.I32)


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    index = _own_index(lowering.b, op, op.operands[1:])
    op.require_types(op.results, [_element(op, op.operands[0].type)], "its result")
    return matrices.extract(lowering.b, args[0], index)


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    index, type = _own_index(lowering.b, op, op.operands[2:]), op.results[0].type
    op.require_types(op.operands[:2], [_element(op, type), type], "its operands")
    return matrices.insert(lowering.b, args[1], index, args[0])


RULES = {
    "subgroup_mma_load_matrix": Rule(_parse_load, _lower_load).reading("leadDimension transpose"),
    "subgroup_mma_store_matrix": Rule(_parse_store, _lower_store, results=0).reading("leadDimension transpose"),
    "subgroup_mma_compute": Rule(_parse_compute, _lower_compute, 3).reading("a_transpose b_transpose"),
    "subgroup_mma_constant_matrix": Rule(_parse_constant, _lower_constant, 1),
    "subgroup_mma_elementwise": Rule(_parse_elementwise, _lower_elementwise).reading("opType"),
    "subgroup_mma_extract_thread_local": Rule(_parse_thread_local, _lower_extract),
    "subgroup_mma_insert_thread_local": Rule(_parse_thread_local, _lower_insert),
}
