"""Brings reductions, shuffles and the other subgroup ops down to the few that a writer or `barriers` knows.

Needs inlined code. Afterwards they all work on 32 or 64 bits. For SPIR-V, only reductions over a subgroup are left, and
none is a minimum or maximum of floats. For the CPU, no elect, ballot or subgroup builtin is left, and each reduction
over a subgroup names its number of lanes.
"""

from functools import partial

from spvforge.diagnostics import SourceError
from spvforge.ir.formulas import compound, workgroups
from spvforge.ir.nodes import Function, Value, constant
from spvforge.ir.ops import COLLECTIVE, SIGNED
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, F32, I32, I64

_FLOAT_CHOICES = ("minimum", "maximum", "minnum", "maxnum")
_CPU_SUBGROUP_SIZE = 32  # what MLIR assumes where a target does not say
_MOST_LANES = 128  # as many as a ballot has bits


class _Widening(Rewriter):
    """Widens the operands of reductions and shuffles, which a subclass builds in `reduce` and `shuffle`."""

    def applies(self, function: Function) -> bool:
        return not COLLECTIVE.isdisjoint(function.ops)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, type = self.b, old.type
        if old.op not in ("reduce", "shuffle"):
            return super().instruction(old, args)
        if old.op == "reduce" and type.kind == "float":
            wide = args[0] if type.bits >= 32 else b.convert("fpext", args[0], F32)
            return b.convert("fptrunc", self.reduce(wide, *old.attr), type)
        wide = b.resize(b.bits(args[0]), I32 if type.bits <= 32 else I64, old.op == "reduce" and old.attr[1] in SIGNED)
        if old.op == "shuffle":
            result = self.shuffle(wide, args[1])
        else:
            result = self.reduce(wide, *old.attr)
            if old.attr[1] in ("smin", "smax") and old.attr[2] == "ExclusiveScan":  # the first lane gets the identity
                result = b(old.attr[1], result, b.resize(compound.identity(old.attr[1], type), wide.type, True))
        return b.convert("bitcast", b.resize(result, b.bits(args[0]).type), type)

    def reduce(self, value: Value, scope: str, reduction: str, mode: str, cluster: int) -> Value:
        return self.b.effect("reduce", value.type, (value,), (scope, reduction, mode, cluster))

    def shuffle(self, value: Value, lane: Value) -> Value:
        return self.b.effect("shuffle", value.type, (value, lane))


class ForSpirv(_Widening):
    def reduce(self, value: Value, scope: str, reduction: str, mode: str, cluster: int) -> Value:
        if scope == "Workgroup":
            if mode != "Reduce":
                raise SourceError("a scan over a whole workgroup is not supported; scan each subgroup")
            return self._reduce_workgroup(value, reduction)
        if reduction in _FLOAT_CHOICES:
            return self._choose_float(value, reduction, mode, cluster)
        return super().reduce(value, scope, reduction, mode, cluster)

    def _reduce_workgroup(self, value: Value, reduction: str) -> Value:
        b, target = self.b, self.target
        combine = partial(compound.combine, b, reduction)
        if target.states("GroupNonUniformArithmetic") and value.type.bits == 32:
            index, count = (b.builtin(name, None, I32) for name in ("SubgroupId", "NumSubgroups"))
            subtotal = self.reduce(value, "Subgroup", reduction, "Reduce", 0)
            return workgroups.reduce_workgroup(b, subtotal, index, count, combine, b.effect("elect", BOOL))
        id_type = I64 if target.api == "opencl" else I32
        index, count = workgroups.invocation_index(b, id_type), workgroups.invocation_count(b, id_type)
        return workgroups.reduce_workgroup(b, value, index, count, combine)

    def _choose_float(self, value: Value, reduction: str, mode: str, cluster: int) -> Value:
        """SPIR-V's float ops leave NaN and signed zero open, so this compares integers that are in the same order."""
        b, width = self.b, value.type.bits

        def flip(bits: Value) -> Value:
            return b("xor", bits, b("lshr", b("ashr", bits, width - 1), 1))

        # Both ends of the integers stand for a NaN. It goes to the end that wins, or to the one that loses.
        nan_is_lowest = reduction in ("minimum", "maxnum")
        key = b.select(b("isnan", value), (1 << width - 1) - (not nan_is_lowest), flip(b.bits(value)))
        choice = f"s{reduction[:3]}"
        chosen = super().reduce(key, "Subgroup", choice, mode, cluster)
        if mode == "ExclusiveScan" and reduction.endswith("imum"):
            chosen = b(choice, chosen, flip(b.bits(compound.identity(reduction, value.type))))
        return b.convert("bitcast", flip(chosen), value.type)


class ForCpu(_Widening):
    """A subgroup is a run of consecutive invocations."""

    def applies(self, function: Function) -> bool:
        return function.kernel is not None and (super().applies(function) or "builtin" in function.ops)

    @property
    def _size(self) -> int:
        kernel, stated = self.b.function.kernel, self.target.limit("subgroup_size")
        size = (kernel and kernel.subgroup_size) or (stated[0] if stated else _CPU_SUBGROUP_SIZE)
        if size > _MOST_LANES or size.bit_count() != 1:
            raise SourceError(f"a subgroup size must be a power of two up to {_MOST_LANES}, not {size}")
        return size

    def _lane(self) -> Value:
        return self.b("and", workgroups.invocation_index(self.b), self._size - 1)

    def reduce(self, value: Value, scope: str, reduction: str, mode: str, cluster: int) -> Value:
        lanes = 0 if scope == "Workgroup" else min(cluster or _MOST_LANES, self._size)
        return super().reduce(value, scope, reduction, mode, lanes)

    def shuffle(self, value: Value, lane: Value) -> Value:
        """The operand becomes an index into the workgroup."""
        b = self.b
        source = b("or", b("and", workgroups.invocation_index(b), -self._size), b("and", lane, self._size - 1))
        return super().shuffle(value, b("umin", source, b("sub", workgroups.invocation_count(b), 1)))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        match old.attr[0] if old.op == "builtin" else old.op:
            case "SubgroupSize" | "SubgroupMaxSize":
                return constant(I32, self._size)
            case "SubgroupLocalInvocationId":
                return self._lane()
            case "SubgroupId":
                return b("udiv", workgroups.invocation_index(b), self._size)
            case "NumSubgroups":
                return b("udiv", b("add", workgroups.invocation_count(b), self._size - 1), self._size)
            case "elect":
                return b("eq", self.reduce(self._lane(), "Subgroup", "umin", "Reduce", 0), self._lane())
            case "ballot":
                bit = b("shl", b.resize(args[0], I32), b("and", self._lane(), 31))
                words = [b.select(b("eq", b("lshr", self._lane(), 5), i), bit, 0) for i in range(-(-self._size // 32))]
                words = [self.reduce(word, "Subgroup", "or", "Reduce", 0) for word in words]
                return b.construct(old.type, [*words, *[constant(I32, 0)] * 3][:4])
        return super().instruction(old, args)
