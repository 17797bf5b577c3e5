"""Inlines the calls that a target could not make.

    %1: f32 = call @get %pointer    becomes    %1: f32 = load %pointer
    %2: f32 = call @square %1                  %2: f32 = call @square %1

Afterwards every internal function is self-contained: it takes and gives no pointer, long vector or matrix, and uses no
builtin, global or collective op. So only kernels and exported functions have an interface, and only they can hold a
barrier.
"""

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Values
from spvforge.ir.nodes import (
    Function,
    Module,
    Nest,
    Value,
    all_functions,
    count_instructions,
    instructions_in,
    operands_in,
)
from spvforge.ir.ops import COLLECTIVE, MATRIX
from spvforge.ir.rewriter import Rewriter

_NEEDS_KERNEL = COLLECTIVE | MATRIX | {"builtin", "global", "fence", "needs_lanes"}


class Inline(Rewriter):
    def __init__(self, module: Module, everything: bool = False) -> None:
        super().__init__(module)
        self.bound: set[Function] = set()  # to a kernel, by what they or their callees use
        self.sizes: dict[Function, int] = {}  # of the functions to inline, with their own calls inlined
        if any(map(self.applies, module.functions)):
            self._choose(everything)

    def _choose(self, everything: bool) -> None:
        """Fills `sizes` before anything is built, so calls that would multiply without end are refused at once."""
        for function in all_functions(self.module):
            calls = [value for value in instructions_in(function.block) if value.op == "call"]
            inlined = [self.sizes[call.callee] for call in calls if call.callee in self.sizes]
            size = count_instructions(function.block) + sum(inlined)
            if inlined and size > limits.INSTRUCTIONS:
                message = f"this function grows past the limit of {limits.INSTRUCTIONS:,} instructions"
                raise SourceError(f"{message} when its calls are inlined", function.at)
            if function.linkage != "import" and (self._needs_its_caller(function, calls) or everything):
                self.sizes[function] = size

    def _needs_its_caller(self, function: Function, calls: list[Value]) -> bool:
        signature = [*(param.type for param in function.block.params), *function.result_types]
        if function.ops & _NEEDS_KERNEL or any(call.callee in self.bound for call in calls):
            self.bound.add(function)
        return function in self.bound or any(type.kind in ("pointer", "long", "matrix") for type in signature)

    def applies(self, function: Function) -> bool:
        return "call" in function.ops

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "call":
            return super().nest(old, args)
        callee = self.function(old.callee)
        if old.callee not in self.sizes:
            return self.b.call(callee, args)
        if any(type.kind == "pointer" for type in callee.result_types):
            # Memory that the callee allocates may outlive the call, so each call needs its own.
            for value in operands_in(callee.block):
                if value.op == "variable" or (value.op == "global" and value.attr == Global()):
                    self.values[value] = Value(value.op, value.type, value.args, value.attr, value.at)
        return self.inline(callee.block, args)
