"""Inlines the calls that a target could not make.

Afterwards every internal function is self-contained: it takes and gives no pointer, and uses no builtin, global or
collective op. So only kernels and exported functions have an interface, and only they can hold a barrier.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Global, Module, Nest, Value, instructions_in, operands_in
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.rewriter import Rewriter

_NEEDS_KERNEL = COLLECTIVE | {"builtin", "global", "fence"}


class Inline(Rewriter):
    def __init__(self, module: Module, everything: bool = False) -> None:
        super().__init__(module)
        self.everything = everything

    def applies(self, function: Function) -> bool:
        return False

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "call":
            return super().nest(old, args)
        callee = self.function(old.attr)
        signature = [*(param.type for param in callee.block.params), *callee.result_types]
        needed = self.everything or callee.ops & _NEEDS_KERNEL or any(type.kind == "pointer" for type in signature)
        if callee.linkage == "import" or not needed:
            return self.b.call(callee, args)
        self.b.count(sum(1 for _ in instructions_in(callee.block)))
        if any(type.kind == "pointer" for type in callee.result_types):
            # Memory that the callee allocates may outlive the call, so each call needs its own.
            for value in operands_in(callee.block):
                if value.op == "variable" or (value.op == "global" and value.attr == Global()):
                    self.values[value] = Value(value.op, value.type, value.args, value.attr, value.at)
        return self.inline(callee.block, args)
