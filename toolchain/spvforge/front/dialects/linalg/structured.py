"""What all structured ops are once their names are forgotten, and the pieces of their custom forms."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.front.lower import destinations
from spvforge.front.lower.layouts import CONSTANT_TERM, linear_terms
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap, Expression, Input
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir.nodes import Value

Payload = Callable[[list[Value], list[Any]], Sequence[Any]]  # from the loops' indices and each operand's element


class Operand(NamedTuple):
    type: SourceType
    value: Any  # a Tensor, a MemRef, or else the element itself
    map: tuple[Expression, ...]

    @property
    def dimensions(self) -> list[int]:
        """The loops that are results of its map."""
        return list(dict.fromkeys(result.number for result in self.map if isinstance(result, Input)))

    @property
    def is_plain(self) -> bool:
        """Whether each index is a loop's own, or a constant."""
        return all(isinstance(result, Input | int) for result in self.map)


class Structured(NamedTuple):
    op: Operation
    rank: int  # of the loop nest
    inputs: list[Operand]
    outputs: list[Operand]
    payload: Payload
    reductions: frozenset[int]  # the loops that the source does not call parallel

    @property
    def operands(self) -> list[Operand]:
        return self.inputs + self.outputs


def element_type(type: SourceType) -> SourceType:
    return type.element if type.kind in destinations.SHAPED else type


def rank_of(value: SourceValue) -> int:
    return len(value.type.shape) if value.type.kind in destinations.SHAPED else 0


def projection(rank: int, dimensions: Sequence[int]) -> AffineMap:
    return AffineMap(rank, 0, tuple(map(Input, dimensions)))


def stated_maps(op: Operation) -> list[AffineMap]:
    maps = op.attribute("indexing_maps", list)
    op.require(all(isinstance(map, AffineMap) for map in maps), "needs affine maps as 'indexing_maps'")
    return maps


def structured(
    op: Operation, inputs: int, maps: Sequence[AffineMap], payload: Payload, reductions: frozenset[int] | None = None
) -> Structured:
    """Checks the maps of an op that has that many inputs, and then its outputs.

    By default, the loops that no output has are reductions.
    """
    op.require(op.operands and len(maps) == len(op.operands), "needs operands, and an indexing map for each")
    rank, operands = maps[0].dimensions, []
    for number, (operand, map) in enumerate(zip(op.operands, maps)):
        is_valid = map.dimensions == rank and not map.symbols and map.equalities is None
        op.require(is_valid, f"needs maps of {rank} dimensions, without symbols")
        op.require(len(map.results) == rank_of(operand), f"needs rank {len(map.results)} in operand {number}")
        operands.append(Operand(operand.type, operand.lowered, tuple([_simplest(each, rank) for each in map.results])))
    outputs = operands[inputs:]
    kinds = {output.type.kind for output in outputs}
    op.require(
        kinds <= {"tensor"} or kinds == {"memref"}, "needs either ranked tensors or ranked memrefs as its outputs"
    )
    op.require_types(op.results, destinations.result_types(op.operands[inputs:]), "its results")
    if reductions is None:
        reductions = frozenset(range(rank)).difference(*(output.dimensions for output in outputs))
    return Structured(op, rank, operands[:inputs], outputs, payload, reductions)


def _simplest(expression: Expression, rank: int) -> Expression:
    """A loop or a constant, if the expression is one. MLIR reads `d0 * 1 + 0` as `d0`, which gives a loop's length."""
    if isinstance(expression, Input | int) or (terms := linear_terms(expression, rank)) is None:
        return expression
    offset = terms.pop(CONSTANT_TERM, 0) or 0
    used = [(dimension, factor) for dimension, factor in terms.items() if factor]
    if not used:
        return offset
    return Input(used[0][0]) if len(used) == 1 and used[0][1] == 1 and not offset else expression


def parse_operands(p: Parser, op: Operation) -> list[SourceValue]:
    """`<{properties}> {attributes} ins(%a : type) outs(%b : type)`. Gives the outputs."""
    if p.accept("<"):
        p.attribute_dictionary(op.attrs)
        p.expect(">")
    p.attribute_dictionary(op.attrs)
    inputs, outputs = _group(p, "ins"), _group(p, "outs")
    op.operands = inputs + outputs
    op.attrs["operandSegmentSizes"] = (len(inputs), len(outputs))
    return outputs


def _group(p: Parser, keyword: str) -> list[SourceValue]:
    if not p.accept(keyword):
        return []
    p.expect("(")
    operands = p.typed_uses()
    p.expect(")")
    return operands


def parse_results(p: Parser) -> forms.Types:
    """`-> type`, `-> (type, type)`, or nothing."""
    if not p.accept("->"):
        return ()
    return p.result_types() if p.peek() == "(" else p.separated(p.type)
