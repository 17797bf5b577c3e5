"""Expands the `f32` functions into plain arithmetic, which runs in SIMD lanes where a call to libm would not.

    %y = exp %x : <8 x f32>    becomes    %t = fma %x, 1.4427, 12583166.0 : <8 x f32>  and 20 more

Only sine, cosine and tangent have a branch, for huge arguments. Needs `half_floats`, and comes after `fast_math`,
since every step must be exact. Afterwards these ops are left only on `f64`, and on scalars that stay scalars.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

from spvforge.ir.attributes import Weights
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, constant, count_instructions, instructions_in
from spvforge.ir.ops import CONVERT
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F32, Type, scalar_of, shaped_like
from spvforge.passes.math import error_function, exponential, powers, rounding
from spvforge.passes.math.formulas import FORMULAS, Formula, as_function

_ROUNDINGS = {
    "floor": rounding.floor,
    "ceil": rounding.ceil,
    **{op: FORMULAS[op] for op in ("round", "roundeven", "ftrunc")},
}
_FUNCTIONS: dict[str, Formula] = {
    **{op: formula for op, formula in FORMULAS.items() if op not in _ROUNDINGS and op != "frem"},
    "exp": exponential.short_exp,
    "exp2": exponential.short_exp2,
    "erf": error_function.short_erf,
}
_MOST_ADDED = 2000  # instructions on scalars in one kernel; with many more it would be too large for lanes
_RARELY = Weights(1, 2000)


class LaneMath(Rewriter):
    def __init__(self, module: Module, has_fma: bool, has_rounding: bool) -> None:
        super().__init__(module)
        self._has_fma = has_fma
        self._formulas = _FUNCTIONS if has_rounding else _FUNCTIONS | _ROUNDINGS
        self._expands_scalars: dict[str, bool] = {}  # by a kernel's name

    def applies(self, function: Function) -> bool:
        return F32 in function.scalars and not function.ops.isdisjoint(self._formulas)

    def body(self, old: Function, params: Values) -> Values:
        if old.kernel:
            scalars = (value for value in instructions_in(old.block) if value.type is F32)
            added = sum(_size(self._formulas[v.op], len(v.args)) for v in scalars if v.op in self._formulas)
            self._expands_scalars[old.name] = added <= _MOST_ADDED
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op not in self._formulas or scalar_of(old.type) is not F32:
            return super().instruction(old, args)
        if old.op == "pow" and (simple := powers.constant_power(Term(self.b, args[0]), args[1])) is not None:
            return simple.value
        function = self.b.function
        if old.type is F32 and not (function.kernel and self._expands_scalars[function.name]):
            return super().instruction(old, args)
        return self._expand(old.op, args)

    def _expand(self, op: str, args: Values) -> Value:
        block = _on_scalars(self._formulas[op], len(args)).block
        return self._inline(block, dict(zip(block.params, args)), args[0].type)[0]

    def _inline(self, block: Block, values: dict[Value, Value], shape: Type) -> Values:
        """Builds a block of a formula, with each of its scalars as wide as `shape`."""

        def operands(scalars: Sequence[Value]) -> list[Value]:
            return [constant(shaped_like(shape, v.type), v.literal) if v.op == "const" else values[v] for v in scalars]

        for step in block.body:
            if isinstance(step, Nest):
                rare, usual = (partial(self._inline, arm, values, shape) for arm in step.blocks)
                values.update(zip(step.results, _rarely(self.b, *operands(step.args), rare=rare, usual=usual())))
            else:
                values[step] = self._step(step.op, operands(step.args), shaped_like(shape, step.type))
        return operands(block.exit.args)

    def _step(self, op: str, args: Values, type: Type) -> Value:
        b = self.b
        if op in self._formulas:
            return self._expand(op, args)
        if op == "fma" and not self._has_fma:
            return b("fadd", b("fmul", args[0], args[1]), args[2])
        if op in CONVERT:
            return b.convert(op, args[0], type)
        return b.select(*args) if op == "select" else b(op, *args)


def _rarely(b: Builder, condition: Value, *, rare: Callable[[], Values], usual: Values) -> Values:
    """The values of `rare` where `condition` holds. It is run only if that is so somewhere."""
    if condition.type.bits:
        return b.if_(condition, rare, lambda: usual, _RARELY)
    anywhere = reduce(partial(b, "or"), [b.extract(condition, i) for i in range(condition.type.count)])
    return b.if_(anywhere, lambda: [b.select(condition, *pair) for pair in zip(rare(), usual)], lambda: usual, _RARELY)


@cache
def _on_scalars(formula: Formula, operands: int) -> Function:
    return as_function(formula, F32, operands)


@cache
def _size(formula: Formula, operands: int) -> int:
    return count_instructions(_on_scalars(formula, operands).block)
