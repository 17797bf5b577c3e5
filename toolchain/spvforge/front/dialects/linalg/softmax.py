"""Softmax, as two reductions and the maps between them. Fusion makes one kernel of those."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.dialects.linalg.structured import parse_operands, parse_results
from spvforge.front.lower import destinations, memory, tensor_checks, tensors
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import F32, SourceType
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number
from spvforge.tensors.build import replaced, without


def working_type(element: SourceType) -> SourceType:
    """The type to compute in: at least `f32`, since a sum of half floats would soon stop growing."""
    return F32 if element.bits < 32 else element


def softmax(lowering: Lowering, source: Tensor, dimension: int, allows_empty_rows: bool = False) -> Tensor:
    """Softmax along `dimension`. With `allows_empty_rows`, a row of minus infinities gives zeros, and not NaN."""
    b, working = lowering.b, working_type(source.element)
    scalar = lowering.types.scalar(working)

    def reduced(read: Callable[[Values], Value], combiner: str, initial: float) -> Tensor:
        def total(outer: list[Value]) -> Any:
            def step(inner: list[Value], totals: list[Value]) -> Values:
                return [
                    compound.combine(b, combiner, totals[0], read([*outer[:dimension], *inner, *outer[dimension:]]))
                ]

            return tensors.fold(lowering, [source.sizes[dimension]], [working], [number(scalar, initial)], step)[0]

        return destinations.kept(lowering, tensors.make(lowering, working, without(source.sizes, dimension), total))

    def widened(indices: Values) -> Value:
        return b.convert("fpext", source.read(b, indices), scalar)

    def exponential(indices: list[Value]) -> Value:
        most = maxima.read(b, without(indices, dimension))
        shift = b.select(b("foeq", most, -math.inf), 0, most) if allows_empty_rows else most
        return b("exp", b("fsub", widened(indices), shift))

    def quotient(indices: list[Value]) -> Value:
        total = sums.read(b, without(indices, dimension))
        divisor = b.select(b("foeq", total, 0), 1, total) if allows_empty_rows else total
        return b.convert(
            "fptrunc", b("fdiv", exponentials.read(b, indices), divisor), lowering.types.scalar(source.element)
        )

    maxima = reduced(widened, "maxnum", -math.inf)
    exponentials = tensors.make(lowering, working, source.sizes, exponential)
    sums = reduced(lambda indices: exponentials.read(b, indices), "fadd", 0)
    return tensors.make(lowering, source.element, source.sizes, quotient)


def _write_row(lowering: Lowering, source: Tensor, target: MemRef, dimension: int, row: list[Value]) -> None:
    """Writes one row, inside a kernel. Its maximum and sum come first, so source and target may be one memory."""
    b, length = lowering.b, [source.sizes[dimension]]

    def place(at: list[Value]) -> list[Value]:
        return replaced(row, dimension, at[0])

    def store(at: list[Value]) -> None:
        memory.store_at(b, result.read(b, at), target, place(at))

    result = softmax(lowering, tensors.rearranged(lowering, source, length, place), 0)
    tensors.parallel(lowering, length, store)


def _parse(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    op.attrs["dimension"] = forms.keyword_number(p, "dimension")
    parse_operands(p, op)
    op.require(op.attrs["operandSegmentSizes"] == (1, 1), "needs one input and one output")
    return parse_results(p)


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    source, target = destinations.contents(lowering, op, op.operands[0]), op.operands[1]
    shapes = [source.sizes, destinations.sizes(op, target)]
    op.require(source.element.kind == "float" and target.type.element is source.element, "needs floats of one type")
    sizes = tensor_checks.agreed_shape(lowering, op, shapes, "has an input and an output of different shapes")
    dimension = tensor_checks.dimension(op, "dimension", len(sizes))
    if lowering.on_host or op.results or target.type.kind == "tensor":
        destinations.deliver(lowering, op, [target], [softmax(lowering, source._replace(sizes=sizes), dimension)])
    else:
        rows = replaced(sizes, dimension, lowering.types.index_constant(1))
        tensors.parallel(lowering, rows, partial(_write_row, lowering, source, target.lowered, dimension))


RULES = {"softmax": Rule(_parse, _lower, 2, ANY).reading("dimension")}
