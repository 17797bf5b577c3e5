"""Expands the float ops that Vulkan has no instruction for, or whose instruction is too loosely specified.

The expansions rest only on what "Precision and Operation of SPIR-V Instructions" in the Vulkan specification makes
exact, or bounds by a few ULP. Each becomes one function of the module, which drivers inline.

Needs `half_floats`. Afterwards an op of `_EXPANDED` is left only where `_NATIVE` has it, or `afn` allows it.
"""

from collections.abc import Callable
from importlib import import_module

from spvforge.ir.builder import Builder
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Function, Module, Value
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16, F32, F64, Type

# Each module has a function named after each of its ops, and is imported when one is first used.
_MODULES = {
    "exponential": "exp exp2 expm1 sinh cosh tanh",
    "logarithmic": "log log2 log10 log1p asinh acosh atanh",
    "powers": "pow cbrt",
    "trigonometric": "sin cos tan",
    "inverse_trigonometric": "asin acos atan atan2",
    "error_function": "erf erfc",
    "rounding": "round roundeven ftrunc frem",
}
_EXPANDED = {op: module for module, ops in _MODULES.items() for op in ops.split()}
_NATIVE = {F16: {"roundeven", "ftrunc"}, F32: {"roundeven", "ftrunc", "exp", "exp2", "fma"}, F64: {"fma"}}
_APPROXIMATE = frozenset("fma exp exp2 log log2 sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh".split())
# These keep a guard under `afn`, which allows a rougher value but not a NaN in place of one.
_GUARDED = frozenset({"tanh", "pow", "log10"})


def _formula(op: str, name: str) -> Callable[..., Term]:
    formula: Callable[..., Term] = getattr(import_module(f"{__name__}.{_EXPANDED[op]}"), name)
    return formula


class VulkanMath(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._expansions: dict[tuple[str, Type], Function] = {}

    def applies(self, function: Function) -> bool:
        used = function.ops & {*_EXPANDED, "fma"}
        return any(used - native for type, native in _NATIVE.items() if type in function.types)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, old.type
        if op not in _EXPANDED and op != "fma":
            return super().instruction(old, args)
        approximate = type is not F64 and "afn" in (old.attr or "")
        if op in _NATIVE[type] or (approximate and op in _APPROXIMATE):
            return super().instruction(old, args)
        # Even Exp may be off by 23 ULP in f16.
        wide = [arg if type is F64 else b.convert("fpext", arg, F32) for arg in args]
        return b.convert("fptrunc", self._expand(op, wide, approximate), type)

    def _expand(self, op: str, args: list[Value], approximate: bool) -> Value:
        b, type = self.b, args[0].type
        if op == "fma":
            from spvforge.passes.numbers.half_floats import fused_to_odd

            return fused_to_odd(b, *args)
        if op in _NATIVE[type]:
            return b(op, *args)
        if op == "pow":
            from spvforge.passes.math.powers import constant_power

            if (simple := constant_power(Term(b, args[0]), args[1])) is not None:
                return simple.value
        name = f"approximate_{op}" if approximate and op in _GUARDED else op
        if (name, type) not in self._expansions:
            inner = Builder(Function(f"{name}_{type}", [type] * len(args), [type], at=b.at))
            result = _formula(op, name)(*(Term(inner, param) for param in inner.function.block.params))
            self._expansions[name, type] = inner.finish([result.value])
        return b.call(self._expansions[name, type], args)[0]
