"""Expands the float ops that Vulkan has no instruction for, or whose instruction is too loosely specified.

    %1: f32 = round %0    becomes    %1: f32 = call @round_f32 %0

The expansions rest only on what "Precision and Operation of SPIR-V Instructions" in the Vulkan specification makes
exact, or bounds by a few ULP. Each becomes one function of the module, which drivers inline.

Needs `half_floats`. Afterwards an op of `FORMULAS` is left only where `_NATIVE` has it, or `afn` allows it.
"""

from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Function, Module, Value
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16, F32, F64, Type
from spvforge.passes.math import exponential, logarithmic, powers
from spvforge.passes.math.formulas import FORMULAS, Formula, as_function
from spvforge.passes.numbers.half_floats import fused_to_odd

_NATIVE = {F16: {"roundeven", "ftrunc"}, F32: {"roundeven", "ftrunc", "exp", "exp2", "fma"}, F64: {"fma"}}
_APPROXIMATE = frozenset("fma exp exp2 log log2 sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh".split())
# These keep a guard under `afn`, which allows a rougher value but not a NaN in place of one.
_GUARDED: dict[str, Formula] = {
    "tanh": exponential.approximate_tanh,
    "pow": powers.approximate_pow,
    "log10": logarithmic.approximate_log10,
}


class VulkanMath(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._expansions: dict[tuple[str, Type], Function] = {}

    def applies(self, function: Function) -> bool:
        used = function.ops & {*FORMULAS, "fma"} if self.target.api == "vulkan" else set()
        return any(used - native for type, native in _NATIVE.items() if type in function.types)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, old.type
        if op not in FORMULAS and op != "fma":
            return super().instruction(old, args)
        approximate = type is not F64 and old.fastmath.afn
        if op in _NATIVE[type] or (approximate and op in _APPROXIMATE):
            return super().instruction(old, args)
        # Even Exp may be off by 23 ULP in f16.
        flags = old.fastmath if approximate else None
        wide = [arg if type is F64 else b.convert("fpext", arg, F32, flags) for arg in args]
        return b.convert("fptrunc", self._expand(op, wide, approximate), type, flags)

    def _expand(self, op: str, args: list[Value], approximate: bool) -> Value:
        b, type = self.b, args[0].type
        if op == "fma":
            return fused_to_odd(b, *args)
        if op in _NATIVE[type]:
            return b(op, *args)
        if op == "pow" and (simple := powers.constant_power(Term(b, args[0]), args[1])) is not None:
            return simple.value
        formula = _GUARDED[op] if approximate and op in _GUARDED else FORMULAS[op]
        name = formula.__name__
        if (name, type) not in self._expansions:
            self._expansions[name, type] = as_function(formula, type, len(args), b.at)
        return b.call(self._expansions[name, type], args)[0]
