"""Copies what a contraction reads in vectors into panels, which its tiles then read from start to end.

    generate %m, %n { (%i, %j) fold %k { (%p, %t) ... element %b, %j, %p } }
becomes
    %panels = generate ceil(%n / 16), %k, 16 { (%q, %p, %l) yield element %b, %q * 16 + %l, %p, or 0 past %n }
    generate %m, %n { (%i, %j) fold %k { (%p, %t) ... element %panels, %j / 16, %p, %j % 16 } }

See Goto and van de Geijn, "Anatomy of high-performance matrix multiplication" (2008). Runs before `setup`, so weights
are packed once.
"""

from collections.abc import Hashable, Sequence

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Nest, Value, constant
from spvforge.tensors import build
from spvforge.tensors.accesses import Accesses, Read
from spvforge.tensors.folds import folds_of
from spvforge.tensors.rewriter import TensorRewriter
from spvforge.tensors.schedules.cpu import plans
from spvforge.tensors.schedules.cpu.lanes import can_widen
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.setup import known_at_setup


class Packing(TensorRewriter):
    def __init__(self, module: Module, registers: Registers) -> None:
        super().__init__(module)
        self._registers = registers

    def applies(self, function: Function) -> bool:
        return "fold" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._constants = known_at_setup(old)
        self._known: dict[Hashable, tuple[list[Value], Value]] = {}  # holding a block's code keeps its id unique
        self._packed: dict[Value, tuple[Value, list[Value], Value]] = {}  # by read: its panels, their loops, the lanes'
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "generate" and old.args and folds_of(old.blocks[0]):
            self._pack(Accesses(old.blocks[0], old.args))
        return super().nest(old, args)

    def _pack(self, accesses: Accesses) -> None:
        *others, lane_loop = accesses.block.params
        if not plans.is_tiled(accesses) or not can_widen(accesses.block.body, [lane_loop]):
            return
        (fold,) = accesses.folds
        if any(extent in accesses.block.body for extent in fold.extents):
            return
        if plans.goes_along(accesses, self._constants, self._registers):
            return
        width = plans.tile_for(accesses, lane_loop, self._registers).width
        for read in plans.reads_to_pack(accesses, lane_loop, self._constants):
            loops = [loop for loop in (*others, lane_loop, *fold.indices) if loop in read.steps]
            key = (id(self.b.body), width, self._content(accesses, read, loops, lane_loop))
            if key not in self._known:
                self._known[key] = (self.b.body, self._panels(accesses, read, loops, width))
            self._packed[read.element] = (self._known[key][1], loops, lane_loop)

    def _content(self, accesses: Accesses, read: Read, loops: Sequence[Value], lane_loop: Value) -> Hashable:
        """A key that is equal for reads with equal panels, as in the steps of an unrolled recurrent network."""
        is_static = all(size.op == "const" for size in build.sizes_of(read.tensor))
        if not is_static or not accesses.indices.is_affine(read.position):
            return read.element
        walk = tuple((self.value(accesses.sizes[loop]), read.steps[loop], loop is lane_loop) for loop in loops)
        return self.value(read.tensor), read.position.offset, walk

    def _panels(self, accesses: Accesses, read: Read, loops: Sequence[Value], width: int) -> Value:
        b, lane_loop = self.b, accesses.block.params[-1]
        sizes = {loop: self.value(accesses.sizes[loop]) for loop in loops}
        length = sizes[lane_loop]
        sizes[lane_loop] = self.pieces(length, width)

        def element(at: list[Value]) -> Values:
            indices = dict.fromkeys(accesses.sizes, self.index(0)) | dict(zip(loops, at))
            indices[lane_loop] = b("add", b("mul", indices[lane_loop], width), at[-1])

            def original() -> Values:
                self.values.update(indices)
                self.copy([*plans.index_code(accesses, accesses.folds[0], read), read.element])
                return [self.value(read.element)]

            if length.op == "const" and length.literal % width == 0:
                return original()
            return b.if_(b("slt", indices[lane_loop], length), original, lambda: [constant(read.element.type, 0)])

        return self.generate([*sizes.values(), self.index(width)], element)[0]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old not in self._packed:
            return super().instruction(old, args)
        panels, loops, lane_loop = self._packed[old]
        index, width = self.value(lane_loop), build.sizes_of(panels)[-1]
        at = [build.divide(self.b, index, width) if loop is lane_loop else self.value(loop) for loop in loops]
        return self.element(panels, [*at, build.modulo(self.b, index, width)])
