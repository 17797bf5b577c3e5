"""Expands the float ops that Vulkan has no instruction for, or whose instruction means something else there."""

import math
from collections.abc import Callable

from spvforge.diagnostics import SourceError
from spvforge.ir import compound
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Function, Value, number
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F32, F64


def _pow(b: Builder, x: Value, y: Value) -> Value:
    """Pow is undefined for a negative base, and for zero to a power that is not positive."""
    size = b("fabs", x)
    extreme = b("or", b("or", b("foeq", size, 0), b("foeq", size, math.inf)), b("foeq", b("fabs", y), math.inf))
    limit = b.select(b("eq", b("fogt", size, 1), b("fogt", y, 0)), math.inf, number(x.type, 0))
    result = b.select(extreme, limit, b("pow", size, y))
    result = b.select(b("or", b("isnan", x), b("isnan", y)), math.nan, result)
    whole, half = b("foeq", b("floor", y), y), b("fmul", y, 0.5)
    odd = b("and", whole, b("fone", b("floor", half), half))
    result = b.select(b("foeq", size, 1), b.select(b("and", b("isnan", y), b("folt", x, 0)), math.nan, size), result)
    result = b.select(odd, compound.copy_sign(b, result, x), result)
    imaginary = b("and", b("and", b("folt", x, 0), b("fogt", x, -math.inf)), b.not_(whole))
    return b.select(b("foeq", y, 0), 1, b.select(imaginary, math.nan, result))


def _frem(b: Builder, x: Value, y: Value) -> Value:
    """OpFRem may be computed as x - y * trunc(x / y). This long division is exact."""
    size, divisor = b("fabs", x), b("fabs", y)
    valid = b("and", b("folt", size, math.inf), b("fogt", divisor, 0))

    def fits_twice(params: Values) -> tuple[Value, Values]:
        return b("and", valid, b("fole", b("fadd", params[0], params[0]), size)), params

    (largest,) = b.loop([divisor], fits_twice, lambda params, _: [b("fadd", params[0], params[0])])

    def take_away(params: Values, _: Values) -> Values:
        rest, multiple = params
        return [b.select(b("foge", rest, multiple), b("fsub", rest, multiple), rest), b("fmul", multiple, 0.5)]

    (rest,) = b.loop(
        [size, largest], lambda params: (b("and", valid, b("foge", params[0], divisor)), params[:1]), take_away
    )
    return b.select(valid, compound.copy_sign(b, rest, x), math.nan)


def _tanh(b: Builder, x: Value) -> Value:
    """Tanh may be computed from exponentials that overflow. Past 10 the result rounds to 1."""
    return b.select(b("fogt", b("fabs", x), 10), compound.copy_sign(b, number(x.type, 1), x), b("tanh", x))


_EXPANSIONS: dict[str, Callable[..., Value]] = {"pow": _pow, "frem": _frem, "tanh": _tanh}
_NO_F64 = frozenset("exp exp2 log log2 sin cos tan sinh cosh tanh pow".split())


class VulkanMath(Rewriter):
    def applies(self, function: Function) -> bool:
        ops = function.ops
        return self.target.api == "vulkan" and not (
            ops.isdisjoint(_EXPANSIONS) and (F64 not in function.types or ops.isdisjoint(_NO_F64))
        )

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.type is F64 and old.op in _NO_F64:
            raise SourceError(f"Vulkan has no '{old.op}' for f64; compute it in f32, or use an OpenCL target")
        if old.op not in _EXPANSIONS:
            return super().instruction(old, args)
        b = self.b
        wide = [arg if old.type is F64 else b.convert("fpext", arg, F32) for arg in args]
        return b.convert("fptrunc", _EXPANSIONS[old.op](b, *wide), old.type)
