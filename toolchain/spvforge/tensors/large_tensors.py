"""Cuts a tensor that is too large for one of Vulkan's storage buffers into pieces, such as a vocabulary's embeddings.

    %t = generate 1000 { (%i) yield f(%i) }        %a = generate 500 { (%i) yield f(%i) }
    element %t, %j                           ->    %b = generate 500 { (%i) yield f(%i + 500) }
                                                   if %j < 500 { element %a, %j } { element %b, %j - 500 }

A read then chooses its piece. This takes weights and a `generate` of static sizes, where only `element` uses them.
Needs fusion, so that only tensors that get a buffer are left.
"""

from math import prod
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Span
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Generated, Nest, Value, instructions_in
from spvforge.tensors import build
from spvforge.tensors.costs import ceil_divide
from spvforge.tensors.dataflow import has_effects
from spvforge.tensors.rewriter import TensorRewriter

MOST_BYTES = 1 << 27  # all that Vulkan promises, and all that lavapipe has
_MOST_PIECES = 8  # each is a binding; a still larger tensor needs a device with a higher limit


class _Cut(NamedTuple):
    """Each piece but the last has `step` of the `size` positions along `dimension`."""

    dimension: int
    size: int
    step: int

    def parts(self) -> list[tuple[int, int]]:
        """The start and the length of each piece."""
        return [(start, min(self.step, self.size - start)) for start in range(0, self.size, self.step)]


def _cut(sizes: list[int], element_bytes: int) -> _Cut | None:
    """How to cut a tensor, if it must and can be: along the longest dimension, into equal pieces."""
    if prod(sizes) * element_bytes <= MOST_BYTES:
        return None
    size = max(sizes)
    longest = MOST_BYTES // (prod(sizes) // size * element_bytes)
    if longest * _MOST_PIECES < size:
        return None
    count = ceil_divide(size, longest)
    return _Cut(sizes.index(size), size, ceil_divide(size, count))


def _bytes_of(tensor: Value) -> int:
    return types.size_of(types.held_as(tensor.type.element))


def _cuts(function: Function) -> dict[Value, _Cut]:
    """The cut of each large tensor. Weights are cut as one long row, since that is how their file holds them."""
    code = list(instructions_in(function.block))
    blocks = [function.block, *(block for value in code if isinstance(value, Nest) for block in value.blocks)]
    needed_whole = {used for value in code if value.op != "element" for used in value.args}
    needed_whole.update(used for block in blocks for used in block.exit.args)
    cuts = {}
    for tensor in {value.args[0] for value in code if value.op == "element"} - needed_whole:
        # A generate with an effect is never dropped, so its pieces would repeat that.
        is_made = isinstance(tensor, Generated) and not has_effects(tensor.nest.blocks[0].body)
        if not is_made and not (tensor.op == "stored" and tensor.args[0].op == "weights"):
            continue
        if all(size.op == "const" for size in build.sizes_of(tensor)):
            sizes = [size.literal for size in build.sizes_of(tensor)]
            if cut := _cut(sizes if is_made else [prod(sizes)], _bytes_of(tensor)):
                cuts[tensor] = cut
    return cuts


class LargeTensors(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None and bool(_cuts(function))

    def body(self, old: Function, params: Values) -> Values:
        self._cuts = _cuts(old)
        self._pieces: dict[Value, list[Value]] = {}
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        """Makes the pieces beside the whole tensor, which is dropped once nothing reads it."""
        for number, result in enumerate(old.results):
            if cut := self._cuts.get(result):
                self._pieces[result] = [self._generated(old, number, args, cut, *part) for part in cut.parts()]
        return super().nest(old, args)

    def _generated(self, old: Nest, number: int, sizes: Values, cut: _Cut, start: int, length: int) -> Value:
        def body(indices: list[Value]) -> Values:
            moved = self.b("add", indices[cut.dimension], start)
            return [self.inline(old.blocks[0], build.replaced(indices, cut.dimension, moved))[number]]

        return self.generate(build.replaced(sizes, cut.dimension, self.index(length)), body)[0]

    def _stored(self, old: Value, start: int, length: int) -> Value:
        weights, width = old.args[0], _bytes_of(old)
        span = Span(weights.attribute(Span).offset + start * width, length * width)
        return build.stored(
            self.b, self.b.pure("weights", weights.type, (), span), old.type.element, [self.index(length)]
        )

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old in self._cuts:
            self._pieces[old] = [self._stored(old, *part) for part in self._cuts[old].parts()]
        elif old.op == "element" and (tensor := old.args[0]) in self._cuts:
            indices: Values = args[1:]
            if tensor.op == "stored":
                indices = [build.linearize(self.b, indices, build.sizes_of(args[0]), self.index_type)]
            return self._read(self._pieces[tensor], self._cuts[tensor], indices)
        return super().instruction(old, args)

    def _read(self, pieces: list[Value], cut: _Cut, indices: Values) -> Value:
        """Reads from the piece that has the element. The indices count from the start of the first of `pieces`."""
        b, index = self.b, indices[cut.dimension]
        if len(pieces) == 1:
            return self.element(pieces[0], indices)

        def in_later() -> Values:
            return [self._read(pieces[1:], cut, build.replaced(indices, cut.dimension, b("sub", index, cut.step)))]

        return b.if_(b("ult", index, cut.step), lambda: [self.element(pieces[0], indices)], in_later)[0]
