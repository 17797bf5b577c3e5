"""`pack` and `unpack`, which cut a tensor into tiles and join them again. LLVM 21 moved them to `linalg`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge.front.dialects.memref.access import mixed_values
from spvforge.front.lower import destinations, slices, tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_shape
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build

_ATTRIBUTES = "outer_dims_perm inner_dims_pos static_inner_tiles"


class _Tiling(NamedTuple):
    """The packed tensor has the plain one's dimensions in `order`, and then one for each tile."""

    order: tuple[int, ...]
    tiles: dict[int, Value]  # by the plain tensor's dimension

    def packed(self, b: Builder, indices: Values) -> list[Value]:
        outer = [build.divide(b, indices[i], self.tiles[i]) if i in self.tiles else indices[i] for i in self.order]
        return outer + [build.modulo(b, indices[i], tile) for i, tile in self.tiles.items()]

    def plain(self, b: Builder, indices: Values) -> list[Value]:
        place = dict(zip(self.order, indices))
        for (i, tile), inner in zip(self.tiles.items(), indices[len(self.order) :]):
            place[i] = b("add", b("mul", place[i], tile), inner)
        return [place[i] for i in range(len(self.order))]

    def covered(self, b: Builder, packed: Values) -> list[Value]:
        """The sizes of the plain tensor with its padding."""
        outer = dict(zip(self.order, packed))
        return [b("mul", outer[i], self.tiles.get(i, 1)) for i in range(len(self.order))]


def _parse(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    padding = []
    if p.accept("padding_value"):
        p.expect("(")
        padding = p.typed_uses()
        p.expect(")")
    for name in ("outer_dims_perm", "inner_dims_pos"):
        if p.peek() == name:
            op.attrs[name] = forms.keyword_list(p, name)
    p.expect("inner_tiles")
    p.expect("=")
    tiles = forms.mixed_list(p, op, "static_inner_tiles")
    p.expect("into")
    target = p.use()
    op.operands = [p.resolve(source, p.trailing_type(op))]
    p.expect("->")
    op.operands += [p.resolve(target, p.type()), *padding, *tiles]
    op.attrs["operandSegmentSizes"] = (1, 1, len(padding), len(tiles))
    return destinations.result_types(op.operands[1:2])


def _checked_tiling(
    lowering: Lowering, op: Operation, plain: Values, packed: Values, dynamic: Sequence[SourceValue]
) -> _Tiling:
    b, rank = lowering.b, len(plain)
    op.require(op.operands[0].type.element is op.operands[1].type.element, "cannot change the element type")
    order = tensor_checks.dimensions(op, "outer_dims_perm", rank, ()) or tuple(range(rank))
    tiled = tensor_checks.dimensions(op, "inner_dims_pos", rank)
    tiles = mixed_values(lowering, op, "static_inner_tiles", dynamic)
    op.require(
        len(order) == rank and len(tiles) == len(tiled), "needs an order of all dimensions, and each tile's size"
    )
    op.require(len(packed) == rank + len(tiles), f"needs a packed operand of rank {rank + len(tiles)}")
    tiles = agreed_shape(lowering, op, [tiles, packed[rank:]], "has tiles of other sizes than its packed operand")
    tiling = _Tiling(order, dict(zip(tiled, tiles)))
    for i, (size, covered) in enumerate(zip(plain, tiling.covered(b, packed))):
        fits = b("sle" if i in tiled else "eq", size, covered)
        tensors.require(lowering, op, fits, "has a packed operand whose outer sizes do not match the other one")
    return tiling


def _lower_pack(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    sources, targets, padding, dynamic = op.segments(op.operands, 4)
    op.require(len(sources) == len(targets) == 1, "needs a source and a destination")
    source, sizes = destinations.contents(lowering, op, sources[0]), destinations.sizes(op, targets[0])
    tiling = _checked_tiling(lowering, op, source.sizes, sizes, dynamic)
    op.require_types(padding, [source.element] if padding else [], "its padding value")
    covered = tiling.covered(b, sizes)
    if not padding:
        agreed_shape(lowering, op, [source.sizes, covered], "needs a padding value, since its tiles are not all full")

    def element(indices: list[Value]) -> Any:
        at = tiling.plain(b, indices)
        inside = [
            b("slt", at[i], source.sizes[i]) for i in tiling.tiles if padding and covered[i] is not source.sizes[i]
        ]
        return slices.either(
            lowering, build.all_of(b, inside), source.element, lambda: source.read(b, at), lambda: args[2]
        )

    destinations.deliver(lowering, op, targets, [tensors.make(lowering, source.element, sizes, element)])


def _lower_unpack(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(len(args) >= 2, "needs a source and a destination")
    source, sizes = destinations.contents(lowering, op, op.operands[0]), destinations.sizes(op, op.operands[1])
    tiling = _checked_tiling(lowering, op, sizes, source.sizes, op.operands[2:])
    plain = tensors.rearranged(lowering, source, sizes, lambda indices: tiling.packed(lowering.b, indices))
    destinations.deliver(lowering, op, op.operands[1:2], [plain])


RULES = {
    "pack": Rule(_parse, _lower_pack, results=ANY).reading(_ATTRIBUTES),
    "unpack": Rule(_parse, _lower_unpack, results=ANY).reading(_ATTRIBUTES),
}
