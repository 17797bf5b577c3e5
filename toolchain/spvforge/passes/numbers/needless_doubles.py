"""Removes the `f64` that a kernel can do without, so that it does not need Float64 for that.

Frameworks write their scalars as `f64`, and then narrow them or widen what they are compared with:

    %1: f64 = fpext %0
    %2: i1 = fogt %1, 0.1:f64    becomes    %2: i1 = foge %0, 0.1:f32

Needs `promote`. Afterwards a function that has `f64` has no float op on constants alone. Each result is exact, except
that of a function such as `exp`, which is what the device would have computed in `f64`.
"""

import math
from functools import cached_property

from spvforge.ir.builder import Values
from spvforge.ir.floats import float_value
from spvforge.ir.fold_floats import fold_float
from spvforge.ir.nodes import Function, Nest, Value, constant, number
from spvforge.ir.ops import CONVERT, FLOAT_ARITHMETIC, FLOAT_COMPARE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, CONSTANT, F64, Type, scalars_in
from spvforge.passes.math.formulas import FORMULAS, as_function

_FOLDED = FLOAT_ARITHMETIC | FLOAT_COMPARE | CONVERT
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


class NeedlessDoubles(Rewriter):
    def applies(self, function: Function) -> bool:
        return F64 in function.scalars and self._has_default_arithmetic

    @cached_property
    def _has_default_arithmetic(self) -> bool:
        """Whether each kernel rounds to nearest and keeps subnormals, as folding does."""
        modes = {name for function in self.module.functions if function.kernel for name, _ in function.kernel.modes}
        return modes.isdisjoint(("RoundingModeRTZ", "DenormFlushToZero"))

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        """A call is inlined if that leaves constants in place of its `f64` parameters and results."""
        if old.op != "call" or old.callee.linkage != "internal" or F64 not in (v.type for v in (*args, *old.results)):
            return super().nest(old, args)
        callee = self.function(old.callee)
        if "call" in callee.ops or any(arg.type is F64 and arg.op != "const" for arg in args):
            return super().nest(old, args)
        self.b.count(len(callee.block.body))
        return self.inline(callee.block, args)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "load" and scalars_in(old.type) == {F64} and (known := _element_of_constant(args[0])):
            return known
        simpler = self._simplified(old.op, old.type, args) if old.op in _FOLDED else None
        return simpler or super().instruction(old, args)

    def _simplified(self, op: str, type: Type, args: tuple[Value, ...]) -> Value | None:
        if all(arg.op == "const" for arg in args):
            return fold_float(op, type, args) or (self._approximated(op, type, args) if op in FORMULAS else None)
        first, *others = sorted(args, key=lambda arg: arg.op == "const")
        if first.type is not F64 or any(other.op != "const" for other in others):
            return self._between_widened(op, args)
        if first.op == "select" and first.args[1].op == first.args[2].op == "const":
            if_true, if_false = (
                self._simplified(op, type, tuple(choice if arg is first else arg for arg in args))
                for choice in first.args[1:]
            )
            return self.b.select(first.args[0], if_true, if_false) if if_true and if_false else None
        if first.op != "fpext":
            return None
        narrow = first.args[0]
        if op == "fptrunc" and (narrow.type is type or narrow.type.bits != type.bits):
            return self.b.convert("fpext" if narrow.type.bits < type.bits else "fptrunc", narrow, type)
        if op == "isnan":
            return self.b(op, narrow)
        if op in FLOAT_COMPARE:
            return self._compared(op if first is args[0] else op[:2] + _MIRRORED[op[2:]], narrow, others[0])
        return None

    def _between_widened(self, op: str, args: tuple[Value, ...]) -> Value | None:
        are_widened = op in FLOAT_COMPARE and all(arg.op == "fpext" and arg.type is F64 for arg in args)
        if are_widened and args[0].args[0].type is args[1].args[0].type:
            return self.b(op, *(arg.args[0] for arg in args))
        return None

    def _compared(self, op: str, narrow: Value, bound: Value) -> Value:
        """Compares `narrow` with an `f64` constant in the narrow type.

        If `bound` is no value of that, its nearest one is compared with, and the relation adjusted.
        """
        exact = float_value(bound.literal, F64)
        nearest = number(narrow.type, exact)
        rounded = float_value(nearest.literal, narrow.type)
        order, relation = op[:2], op[2:]
        if rounded == exact or math.isnan(exact):
            return self.b(op, narrow, nearest)
        if relation in ("eq", "ne"):
            if_nan, otherwise = constant(BOOL, order == "fu"), constant(BOOL, relation == "ne")
            return self.b.select(self.b("isnan", narrow), if_nan, otherwise)
        includes_nearest = (relation[0] == "l") == (rounded < exact)
        return self.b(order + relation[0] + ("e" if includes_nearest else "t"), narrow, nearest)

    def _approximated(self, op: str, type: Type, args: tuple[Value, ...]) -> Value | None:
        """Runs the formula that Vulkan gets. This machine's libm could give other bits than the next one's."""
        formula = as_function(FORMULAS[op], F64, len(args), self.b.at)
        wide = [number(F64, float_value(arg.literal, arg.type)) for arg in args]
        (found,) = self.inline(formula.block, wide)
        return fold_float("fptrunc", type, [found]) if found.op == "const" else None


def _element_of_constant(pointer: Value) -> Value | None:
    root, *indices = pointer.args if pointer.op == "access" else (pointer,)
    if root.op != "global" or root.type.space != CONSTANT or not root.args:
        return None
    part = root.args[0]
    for index in indices:
        if index.op != "const" or part.op != "aggregate" or index.literal >= len(part.args):
            return None
        part = part.args[index.literal]
    return part
