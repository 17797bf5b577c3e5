"""Gives each tensor a buffer, and has a schedule make a kernel of each `generate` and `parallel`.

    %t = generate %n { (%i)                  %t = new_buffer %n
      yield fneg(element %x, %i)       ->    launch { ... store (access %t, %i), fneg(load (access %x, %i)) }
    }

Needs `fuse` and `setup`. Afterwards there is no tensor, fold or update: only host code and `launch` nests.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Module, Nest, Value
from spvforge.ir.types import I32, I64, Type
from spvforge.tensors import build
from spvforge.tensors.indices import Sum
from spvforge.tensors.rewriter import TensorRewriter


class Space(NamedTuple):
    """A kernel to be: `block` runs for all indices below `sizes`. What it yields goes to `outputs`."""

    sizes: Values  # in the new function, as are the outputs
    block: Block  # of the old function
    outputs: Values


class Schedule(Protocol):
    def __call__(self, code: "Bufferize", space: Space, /) -> None:
        """Builds the launches, with `code` to copy the block or parts of it into them."""


class Bufferize(TensorRewriter):
    """The pass, and what the schedules build their kernels with.

    A tensor's new form is a `stored`, which is only taken apart again.
    """

    def __init__(self, module: Module, schedule: Schedule) -> None:
        super().__init__(module)
        self.schedule = schedule
        self.origins: dict[Block, Values] = {}  # for a block of which a kernel runs a part: where that part starts
        self.starts: dict[Value, Sum] = {}  # for a tensor of which only a part is held: that part's position
        self.row_lengths: dict[Value, int] = {}  # for an address that is read, its tensor's last size if that is static

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        b = self.b
        if old.op == "generate":
            return self._generate(old, args)
        if old.op == "parallel":
            self._run(Space(args, old.blocks[0], ()))
            return ()
        if old.op == "update":
            copies = [
                b.effect("unique", buffer.type, (buffer, length))
                for buffer, length in zip(args, args[len(old.results) :])
            ]
            self.inline(old.blocks[0], copies)
            return copies
        return super().nest(old, args)

    def _generate(self, old: Nest, sizes: Values) -> Values:
        block = old.blocks[0]
        if same := self._reshaped(old, sizes):
            return [same]
        outputs = [self.new_tensor(result.type.element, sizes) for result in old.results]
        if block.body or any(value.op != "undef" for value in block.exit.args):
            self._run(Space(sizes, block, outputs))
        return outputs

    def _run(self, space: Space) -> None:
        if not any(size.is_literal(0) for size in space.sizes):
            self.schedule(self, space)

    def _reshaped(self, old: Nest, sizes: Values) -> Value | None:
        """The result in its source's buffer, if it has the same elements in the same order."""
        block = old.blocks[0]
        read = block.exit.args[0] if len(block.exit.args) == 1 else None
        if not read or read.op != "element" or read not in block.body:
            return None
        if any(value is not read and value.op not in ("add", "mul", "index_div", "index_mod") for value in block.body):
            return None
        source, positions = self.value(read.args[0]), []

        def compare(indices: list[Value]) -> Values:
            self.evaluate(block, indices, [value for value in block.body if value is not read])
            for at, shape in ((indices, sizes), (self.operands(read.args[1:]), build.sizes_of(source))):
                positions.append(self.indices.of(build.linearize(self.b, at, shape, self.index_type)))
            return ()

        self.generate(sizes, compare)  # has no results, so it is dropped
        counts = [build.product(self.b, shape, I64) for shape in (sizes, build.sizes_of(source))]
        is_same = positions[0] == positions[1] and counts[0] is counts[1]
        return build.stored(self.b, source.args[0], read.type, sizes) if is_same else None

    def new_tensor(self, element_type: Type, sizes: Values) -> Value:
        return build.stored(self.b, build.new_buffer(self.b, element_type, self.count(sizes)), element_type, sizes)

    def count(self, sizes: Values) -> Value:
        """The product of the sizes as an i64, after a check that an index can hold it."""
        return build.checked_count(self.b, sizes, self.index_type)

    # What schedules build their kernels with

    def id(self, name: str, dimension: int = 0) -> Value:
        """A builtin, as an index."""
        return self.b.resize(
            self.b.builtin(name, dimension, I64 if self.target.api == "opencl" else I32), self.index_type
        )

    def moved(self, block: Block, indices: Values) -> Values:
        """Indices that count from the block's origin, as indices of its whole space."""
        return (
            [self.b("add", *pair) for pair in zip(self.origins[block], indices)] if block in self.origins else indices
        )

    def evaluate(self, block: Block, indices: Values, code: Iterable[Value] | None = None) -> None:
        """Copies the block's instructions, or those in `code`, for the element at `indices`."""
        self.values.update(zip(block.params, self.moved(block, indices)))
        self.copy(block.body if code is None else code)

    def finish(self, space: Space, indices: Values) -> None:
        """Stores what the block, as it was last evaluated, yields."""
        for output, value in zip(space.outputs, self.operands(space.block.exit.args)):
            self.b.store(self.address(output, self.moved(space.block, indices)), build.to_memory(self.b, value))

    def in_loops(self, space: Space) -> None:
        """Computes one element after another, where the builder stands."""

        def element(indices: list[Value], _: Values) -> None:
            self.evaluate(space.block, indices)
            self.finish(space, indices)

        self.loops(space.sizes, (), element)

    def position(self, tensor: Value, indices: Values) -> Sum:
        """Where an element lies in the tensor's buffer."""
        sizes = build.sizes_of(tensor)
        if any(size.op != "const" for size in sizes[1:]):  # A product with such a size hides what is in the index.
            indices = [self.indices.simplified(self.b, index) for index in indices]
        whole = self.indices.of(build.linearize(self.b, indices, sizes, self.index_type))
        return self.indices.add(whole, self.starts[tensor], -1) if tensor in self.starts else whole

    def address(self, tensor: Value, indices: Values) -> Value:
        return self.b.access(
            tensor.args[0], self.indices.value(self.b, self.position(tensor, indices), self.index_type)
        )

    def element(self, tensor: Value, indices: Values) -> Value:
        address, sizes = self.address(tensor, indices), build.sizes_of(tensor)
        if sizes and sizes[-1].op == "const":
            self.row_lengths[address] = sizes[-1].literal
        return build.from_memory(self.b, self.b.load(address), tensor.type.element)

    def fold(self, extents: Values, initial: Values, step: Callable[[list[Value], list[Value]], Values]) -> list[Value]:
        return self.loops(extents, initial, step)
