"""What a structured op's maps say: how long its loops are, where it reads, and which loops write apart."""

from collections.abc import Sequence
from functools import partial

from spvforge.front.dialects.linalg.structured import Operand, Structured
from spvforge.front.lower import tensors
from spvforge.front.lower.layout_maps import inputs_of, parts_of
from spvforge.front.lower.layouts import CONSTANT_TERM, linear_terms
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_size
from spvforge.front.syntax.affine import Binary, Expression, Input
from spvforge.front.syntax.types import I1
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


def evaluate(lowering: Lowering, expression: Expression, indices: Values) -> Value:
    b = lowering.b
    if isinstance(expression, int):
        return lowering.types.index_constant(expression)
    if isinstance(expression, Input):
        return indices[expression.number]
    left, right = (evaluate(lowering, side, indices) for side in (expression.left, expression.right))
    match expression.operator:
        case "+":
            return b("add", left, right)
        case "*":
            return b("mul", left, right)
        case "floordiv" if _is_never_negative(expression.left):
            return build.divide(b, left, right)
        case "floordiv":
            return compound.floor_divide(b, left, right)
        case "mod" if _is_never_negative(expression.left):
            return build.modulo(b, left, right)
        case "mod":
            return compound.modulo(b, left, right)
    return compound.ceil_divide(b, left, right)


def _is_never_negative(expression: Expression) -> bool:
    if isinstance(expression, Binary):
        return _is_never_negative(expression.left) and _is_never_negative(expression.right)
    return isinstance(expression, Input) or expression >= 0


def _is_affine(expression: Expression) -> bool:
    if not isinstance(expression, Binary):
        return True
    operator, left, right = expression
    if operator == "*" and inputs_of(left) and inputs_of(right):
        return False
    has_divisor = operator in ("+", "*") or (isinstance(right, int) and right > 0)
    return has_divisor and _is_affine(left) and _is_affine(right)


def place(lowering: Lowering, operand: Operand, indices: Values) -> list[Value]:
    return [evaluate(lowering, result, indices) for result in operand.map]


def loop_extents(lowering: Lowering, nest: Structured) -> list[Value]:
    """The length of each loop. It also checks that every access of the loops is in range."""
    op = nest.op
    candidates: list[list[Value]] = [[] for _ in range(nest.rank)]
    stated: list[set[int | None]] = [set() for _ in range(nest.rank)]
    for operand in nest.operands:
        for position, result in enumerate(operand.map):
            op.require(_is_affine(result), "needs affine maps, whose divisors are positive numbers")
            if isinstance(result, Input):
                candidates[result.number].append(operand.value.sizes[position])
                stated[result.number].add(operand.type.shape[position])
    extents = []
    for loop, sizes in enumerate(candidates):
        message = f"has operands whose sizes differ along loop {loop}"
        op.require(sizes, f"has no operand that gives the length of loop {loop}")
        op.require(len(stated[loop] - {None}) <= 1, message)
        extents.append(agreed_size(lowering, op, sizes, message))
    for number, operand in enumerate(nest.operands):
        is_read_anyway = number >= len(nest.inputs) and operand.is_plain  # as a reduction's first total
        _require_in_range(lowering, nest, number, extents, operand.dimensions if is_read_anyway else range(nest.rank))
    return extents


def _require_in_range(lowering: Lowering, nest: Structured, number: int, extents: Values, loops: Sequence[int]) -> None:
    """Checks that the loops stay inside the operand `number`, unless one of `loops` is empty."""
    b, operand = lowering.b, nest.operands[number]
    inside = [
        _stays_below(lowering, result, operand.value.sizes[position], extents)
        for position, result in enumerate(operand.map)
        if not isinstance(result, Input)
    ]
    if inside:
        runs = build.all_of(b, [b("ne", extents[loop], 0) for loop in loops])
        holds = b("or", build.all_of(b, inside), b.not_(runs))
        tensors.require(lowering, nest.op, holds, f"has loops that reach outside its operand {number}")


def _stays_below(lowering: Lowering, expression: Expression, size: Value, extents: Values) -> Value:
    b, terms = lowering.b, linear_terms(expression, len(extents))
    if terms is None:
        return _all_below(lowering, expression, size, extents) if lowering.on_host else constant(ir.BOOL, 1)
    wide = partial(b.resize, type=ir.I64, signed=True)
    low = high = wide(lowering.types.index_constant(terms.pop(CONSTANT_TERM, 0) or 0))
    for loop, factor in terms.items():
        reach = b("mul", b("sub", wide(extents[loop]), 1), wide(lowering.types.index_constant(factor or 0)))
        if factor and factor > 0:
            high = b("add", high, reach)
        else:
            low = b("add", low, reach)
    return b("and", b("sge", low, 0), b("slt", high, wide(size)))


def _all_below(lowering: Lowering, expression: Expression, size: Value, extents: Values) -> Value:
    """Builds whether an expression that divides stays below `size`.

    Unless it only grows, its extremes may lie anywhere, so a kernel tries all indices.
    """
    b, one = lowering.b, lowering.types.index_constant(1)
    if _is_never_negative(expression):
        most = _upper_bound(lowering, expression, [b("sub", extent, 1) for extent in extents])
        holds = b("slt", most, size)
        is_exact = not any(isinstance(part, Binary) and part.operator == "mod" for part in parts_of(expression))
        if is_exact or holds.is_literal(1):
            return holds
    visited = [extent if loop in inputs_of(expression) else one for loop, extent in enumerate(extents)]

    def step(indices: list[Value], so_far: list[Value]) -> Values:
        return [b("and", so_far[0], b("ult", evaluate(lowering, expression, indices), size))]

    def all_hold(_: Values) -> Values:
        return tensors.fold(lowering, visited, [I1], [constant(ir.BOOL, 1)], step)

    verdict: Value = tensors.make_all(lowering, [I1], (), all_hold)[0].read(b, ())
    return verdict


def _upper_bound(lowering: Lowering, expression: Expression, last: Values) -> Value:
    """An upper bound of an expression that is never negative, for indices up to `last`."""
    if not isinstance(expression, Binary):
        return evaluate(lowering, expression, last)
    left, right = (_upper_bound(lowering, side, last) for side in (expression.left, expression.right))
    if expression.operator == "mod":
        return lowering.b("smin", left, lowering.b("sub", right, 1))
    return evaluate(lowering, Binary(expression.operator, Input(0), Input(1)), [left, right])


def separating_loops(output: Operand, extents: Values) -> set[int]:
    """The loops whose index follows from the element that is written, so that no two of their steps collide."""
    known = {loop for loop, extent in enumerate(extents) if extent.is_literal(1)}
    sums = [terms for result in output.map if (terms := linear_terms(result, len(extents))) is not None]
    for _ in extents:
        for terms in sums:
            unknown = {loop: abs(n) for loop, n in terms.items() if n and loop != CONSTANT_TERM and loop not in known}
            widest = max(unknown, key=unknown.__getitem__, default=None)
            if widest is not None and _leads(widest, unknown, extents):
                known.add(widest)
    return known


def _leads(loop: int, factors: dict[int, int], extents: Values) -> bool:
    """Whether one step of the loop moves a sum further than all its other terms can."""
    others = [(extents[other], factor) for other, factor in factors.items() if other != loop]
    if any(extent.op != "const" for extent, _ in others):
        return False
    return sum((extent.literal - 1) * factor for extent, factor in others) < factors[loop]
