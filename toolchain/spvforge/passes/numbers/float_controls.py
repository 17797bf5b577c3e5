"""Makes floats round and flush as each kernel's float controls say, where the target will not.

A function that kernels with different controls call is built once for each.
"""

from collections.abc import Callable, Collection
from functools import partial

from spvforge.ir.floats import exponent_bias, infinity_bits
from spvforge.ir.formulas import compound, soft_floats
from spvforge.ir.formulas.terms import Term
from spvforge.ir.interface import Kernel
from spvforge.ir.modes import ROUNDINGS, float_controls
from spvforge.ir.nodes import Function, Module, Value, instructions_in
from spvforge.ir.ops import FLOAT_ARITHMETIC, FLOAT_COMPARE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16, F32, F64, I32, Type
from spvforge.passes.math.representation import words

_IEEE_TYPES = (F16, F32, F64)
_ROUNDED = soft_floats.ARITHMETIC | soft_floats.CONVERSIONS
_FLUSHING = FLOAT_ARITHMETIC | FLOAT_COMPARE | {"fpext", "fptrunc"}


def for_each_set_of_controls(module: Module, make: Callable[[Module, Kernel | None], Rewriter]) -> Module:
    """Runs a pass on each group of kernels that have the same modes. `make` is given one of them."""
    groups: dict[object, list[Function]] = {}
    for function in module.functions:
        groups.setdefault(function.kernel and function.kernel.modes, []).append(function)
    rebuilt: dict[Function, Function] = {}
    for group in groups.values():
        rebuilt.update(zip(group, make(module._replace(functions=group), group[0].kernel).run().functions))
    return module._replace(functions=[rebuilt[function] for function in module.functions])


class _InSoftware(Rewriter):
    """Rounds toward zero and flushes subnormals in the `emulated` types.

    A minimum or maximum has become a select, which no device flushes, so that is flushed in all types.
    """

    def __init__(self, module: Module, kernel: Kernel | None, emulated: Collection[Type]) -> None:
        super().__init__(module)
        modes = kernel.modes if kernel else ()
        self.flushed = {type for type in _IEEE_TYPES if ("DenormFlushToZero", type.bits) in modes}
        self.flushed_here = self.flushed.intersection(emulated)
        self.roundings = {type: "toward_zero" for type in emulated if ("RoundingModeRTZ", type.bits) in modes}
        if F16 in emulated and ("RoundingModeRTZ", 32) in modes:  # the emulation needs f32 to round to nearest
            self.roundings.setdefault(F16, "to_nearest_even")

    def applies(self, function: Function) -> bool:
        return not (function.types.isdisjoint(self.flushed) and function.types.isdisjoint(self.roundings))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, op, type = self.b, old.op, old.type
        if op in _FLUSHING:
            args = tuple(compound.flush_subnormal(b, x) if x.type in self.flushed_here else x for x in args)
        if op not in _ROUNDED or type not in self.roundings:
            new = super().instruction(old, args)
        elif op in soft_floats.ARITHMETIC:
            new = soft_floats.arithmetic(b, op, list(args), self.roundings[type])
        else:
            new = soft_floats.convert(b, op, args[0], type, self.roundings[type])
        flushes = (op in _FLUSHING and type in self.flushed_here) or (type in self.flushed and _is_extreme(old))
        return compound.flush_subnormal(b, new) if flushes else new


def _is_extreme(value: Value) -> bool:
    """Whether it has the form of `compound.minnum` or `maxnum`."""
    return value.op == "select" and value.args[0].op == "or" and value.args[0].args[0].args == value.args[1:]


def _in_software(module: Module, emulated: Collection[Type]) -> Module:
    if not any(function.kernel and function.kernel.modes for function in module.functions):
        return module
    return for_each_set_of_controls(module, partial(_InSoftware, emulated=emulated))


def for_spirv(module: Module) -> Module:
    return _in_software(module, () if module.target.allows("Float16") else (F16,))


def for_cpu(module: Module) -> Module:
    return _in_software(module, _IEEE_TYPES)


class _NearestEven(Rewriter):
    """Rounds a value to nearest before it is narrowed, in steps that are exact. Under `afn` it stays as it is.

    Without a rounding mode, Vulkan lets a narrowing conversion go either way, and GPUs do round toward zero.
    """

    def __init__(self, module: Module, kernel: Kernel | None) -> None:
        super().__init__(module)
        self.kernel = kernel

    def _is_open(self, type: Type) -> bool:
        return not any(control in ROUNDINGS for control in float_controls(self.kernel, self.target, type.bits))

    def _is_changed(self, value: Value) -> bool:
        return value.op == "fptrunc" and not value.fastmath.afn and self._is_open(value.type)

    def applies(self, function: Function) -> bool:
        is_candidate = self.target.api == "vulkan" and "fptrunc" in function.ops
        return is_candidate and any(map(self._is_changed, instructions_in(function.block)))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if not self._is_changed(old):
            return super().instruction(old, args)
        x = Term(self.b, args[0])
        if old.type is F32:
            return _nearest_single(x)
        return self.b.convert("fptrunc", _nearest_half(x).value, F16, old.fastmath)


def _nearest_half(x: Term) -> Term:
    """The `f32` that equals the nearest `f16`. A power of two makes the last place of that a whole number."""
    bits, infinity = x.convert("bitcast", I32), infinity_bits(F32)
    field = (bits & infinity).op("umax", 127 - 14 << 23)
    scale, unit = ((127 + 127 + 10 << 23) - field).convert("bitcast", F32), (field - (10 << 23)).convert("bitcast", F32)
    overflowed = (bits & 1 << 31 | infinity).convert("bitcast", F32)
    return (abs(x).op("foge", 65520)).select(overflowed, (x * scale).op("roundeven") * unit)


def _nearest_single(x: Term) -> Value:
    """The `f32` nearest to an `f64`. It works on two words, so it needs no Int64."""
    low, high = words(x)
    sticky = (low << 11).op("ne", 0).convert("zext", I32)
    significand = high << 11 | 1 << 31 | low >> 21 | sticky
    exponent = (high >> 20 & 0x7FF) - (exponent_bias(F64) + 31)
    size = soft_floats.round_size(high < 0, significand, exponent, F32, "to_nearest_even")
    return soft_floats.with_sign(high < 0, x.op("isnan").select(0x7FC00000, size), F32)


def nearest_even(module: Module) -> Module:
    return for_each_set_of_controls(module, _NearestEven)
