"""Cuts a grid into boxes where it may have more workgroups than Vulkan promises. Each box is a launch of its own.

    launch %n { ... WorkgroupId ... }      ->      for %start = 0 to %n step 65535 {
                                                     launch min(%n - %start, 65535) { ... WorkgroupId + %start ... }
                                                   }

The kernel adds its box's start to its ids, so it sees the whole grid.
"""

from spvforge.ir.attributes import Builtin
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Nest, Value, constant
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64

_MOST_GROUPS = 65_535


class Boxes(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._boxes: dict[int | None, tuple[Value, Value]] = {}  # by dimension: the box's start, and the whole extent

    def applies(self, function: Function) -> bool:
        return "launch" in function.ops

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "launch":
            self._launch(old, args, 0)
            return ()
        return super().nest(old, args)

    def _launch(self, old: Nest, args: tuple[Value, ...], dimension: int) -> None:
        b = self.b
        if dimension == 3:
            super().nest(old, args)
            return
        extent = args[dimension]
        if extent.op == "const" and extent.literal <= _MOST_GROUPS:
            self._launch(old, args, dimension + 1)
            return

        def box(wide_start: Value, _: Values) -> None:
            start = b.resize(wide_start, I32)
            self._boxes[dimension] = (start, extent)
            count = b("umin", b("sub", extent, start), _MOST_GROUPS)
            self._launch(old, (*args[:dimension], count, *args[dimension + 1 :]), dimension + 1)
            del self._boxes[dimension]

        b.for_((constant(I64, 0), b.resize(extent, I64), constant(I64, _MOST_GROUPS)), (), box)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        new = super().instruction(old, args)
        if not isinstance(old.attr, Builtin) or old.attr.dimension not in self._boxes:
            return new
        b, (name, dimension) = self.b, old.attr
        start, extent = (b.resize(value, new.type) for value in self._boxes[dimension])
        size = b.builtin("WorkgroupSize", dimension, new.type)
        match name:
            case "WorkgroupId":
                return b("add", new, start)
            case "GlobalInvocationId":
                return b("add", new, b("mul", start, size))
            case "NumWorkgroups":
                return extent
            case "GlobalSize":
                return b("mul", extent, size)
        return new
