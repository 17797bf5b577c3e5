"""Keeps the code for one kind of device, where an algorithm has a way for each. Afterwards there is no `on_cpu`.

if on_cpu { %a = ... } { %b = ... }      ->      %a = ...      for the CPU
"""

from spvforge.ir.nodes import Function, Module, Value, constant
from spvforge.ir.types import BOOL
from spvforge.tensors.rewriter import TensorRewriter


class OneDevice(TensorRewriter):
    def __init__(self, module: Module, is_cpu: bool) -> None:
        super().__init__(module)
        self._is_cpu = is_cpu

    def applies(self, function: Function) -> bool:
        return "on_cpu" in function.ops

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return constant(BOOL, self._is_cpu) if old.op == "on_cpu" else super().instruction(old, args)
