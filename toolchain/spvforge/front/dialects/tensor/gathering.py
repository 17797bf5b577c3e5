"""Ops that read or write slices at the coordinates that another tensor lists."""

from typing import Any, NamedTuple

from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_shape, agreed_size, ranked, stated_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import UNIT
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value


class _Lookup(NamedTuple):
    """The slices have the leading dimensions of `coordinates`, and then the dimensions `kept` of `whole`."""

    whole: Tensor
    coordinates: Tensor
    indexed: tuple[int, ...]
    kept: list[int]

    def sizes(self, one: Value) -> list[Value]:
        return [*self.coordinates.sizes[:-1], *(one if i in self.indexed else self.whole.sizes[i] for i in self.kept)]

    def place(self, lowering: Lowering, indices: Values) -> list[Value]:
        b, types, batch = lowering.b, lowering.types, len(self.coordinates.sizes) - 1
        place = dict(zip(self.kept, indices[batch:]))
        for number, dimension in enumerate(self.indexed):
            coordinate = self.coordinates.read(b, [*indices[:batch], types.index_constant(number)])
            place[dimension] = b.resize(coordinate, types.index, signed=True)
        return [place[i] for i in range(len(self.whole.sizes))]


def _lookup(
    lowering: Lowering, op: Operation, name: str, whole: SourceValue, coordinates: SourceValue, pieces: SourceType
) -> _Lookup:
    rank, type = len(ranked(op, whole.type).shape), ranked(op, coordinates.type)
    op.require(type.shape and type.element.kind in ("int", "index"), "needs rows of integers as its coordinates")
    op.require(ranked(op, pieces).element is whole.type.element, "cannot change the element type")
    indexed = tensor_checks.dimensions(op, name, rank)
    depths = [coordinates.lowered.sizes[-1], lowering.types.index_constant(len(indexed))]
    agreed_size(lowering, op, depths, f"needs a coordinate for each of '{name}'")
    keeps_all = len(pieces.shape) == len(type.shape) - 1 + rank
    kept = [i for i in range(rank) if keeps_all or i not in indexed]
    return _Lookup(whole.lowered, coordinates.lowered, indexed, kept)


def _parse_after(p: Parser, op: Operation, uses: list[int], name: str) -> forms.Types:
    """`%whole[%coordinates] name([0, 1]) unique {attributes} : function type`"""
    uses += [p.use(), *p.uses_in("[")]
    p.expect(name)
    p.expect("(")
    op.attrs[name] = tuple(p.bracketed("[", p.integer))
    p.expect(")")
    if p.accept("unique"):
        op.attrs["unique"] = UNIT
    return forms.functional_type(p, op, uses)


def _lower_gather(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    type = op.results[0].type
    lookup = _lookup(lowering, op, "gather_dims", op.operands[0], op.operands[1], type)
    sizes = stated_shape(lowering, op, lookup.sizes(lowering.types.index_constant(1)), type.shape)
    return tensors.rearranged(lowering, lookup.whole, sizes, lambda indices: lookup.place(lowering, indices))


def _parse_scatter(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    p.expect("into")
    return _parse_after(p, op, [source], "scatter_dims")


def _lower_scatter(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    op.require("unique" in op.attrs, "needs 'unique', since it does not say what colliding coordinates mean")
    op.require_types(op.results, [op.operands[1].type], "its result")
    lookup, source = _lookup(lowering, op, "scatter_dims", op.operands[1], op.operands[2], op.operands[0].type), args[0]
    shapes = [source.sizes, lookup.sizes(lowering.types.index_constant(1))]
    sizes = agreed_shape(lowering, op, shapes, "has a source that does not fit its slices")

    def change(drafts: list[tensors.Draft]) -> None:
        tensors.parallel(
            lowering, sizes, lambda at: drafts[0].store(lookup.place(lowering, at), source.read(lowering.b, at))
        )

    return tensors.update(lowering, [lookup.whole], change)[0]


RULES = {
    "gather": Rule(lambda p, op: _parse_after(p, op, [], "gather_dims"), _lower_gather, 2).reading(
        "gather_dims unique"
    ),
    "scatter": Rule(_parse_scatter, _lower_scatter, 3).reading("scatter_dims unique"),
}
