"""Lets the blocks of a graph use each other's tensors, though control flow can carry only buffers.

    %t = generate %n { ... }      ->      %made = generate %n { ... }
                                          %t = stored (buffer_of %made), %n

Each new tensor is taken apart into its buffer and put together again, and `structure` repeats the second step in each
block that reads it. Wherever the two steps end up seeing each other, the next pass over tensors cancels them.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value
from spvforge.ir.rewriter import Rewriter
from spvforge.tensors import build


class TensorsInGraphs(Rewriter):
    def applies(self, function: Function) -> bool:
        return {"graph", "generate"} <= function.ops

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        b, results = self.b, super().nest(old, args)
        if old.op != "generate":
            return results
        return [b.pure("stored", tensor.type, (build.buffer_of(b, tensor), *args)) for tensor in results]
