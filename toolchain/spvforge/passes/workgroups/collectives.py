"""Brings reductions, shuffles and the other subgroup ops down to the few that a writer or `barriers` knows.

    %y: i8 = shuffle %x, %lane    becomes    %y: i8 = trunc (shuffle (zext %x), %lane)

Needs inlined code. Afterwards they all work on 32 or 64 bits. For SPIR-V, only reductions over a subgroup are left, and
none is a minimum or maximum of floats. For the CPU, no elect, ballot or subgroup builtin is left, and each reduction
over a subgroup names its number of lanes.
"""

from collections.abc import Collection
from functools import partial

from spvforge.diagnostics import SourceError
from spvforge.ir.analysis.uniformity import reached_by_whole_subgroups
from spvforge.ir.attributes import SUBGROUP_BUILTINS, Builtin, Reduction
from spvforge.ir.builder import Values
from spvforge.ir.formulas import clusters, compound, workgroups
from spvforge.ir.nodes import Function, Value, constant
from spvforge.ir.ops import COLLECTIVE, FLOAT_CHOICES, SIGNED
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, F32, I32, I64
from spvforge.target import SUBGROUP_SIZES, USUAL_SUBGROUP_SIZE

_SUBGROUP_USES = (COLLECTIVE - {"barrier"}) | SUBGROUP_BUILTINS


class _Widening(Rewriter):
    """Widens the operands of reductions and shuffles, which a subclass builds in `reduce` and `shuffle`."""

    def applies(self, function: Function) -> bool:
        return "reduce" in function.ops or "shuffle" in function.ops

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "reduce":
            return self._widened_reduction(args[0], old.attribute(Reduction))
        if old.op == "shuffle":
            return compound.from_low_bits(self.b, self.shuffle(self._widened(args[0]), args[1]), old.type)
        return super().instruction(old, args)

    def _widened(self, value: Value, signed: bool = False) -> Value:
        return self.b.resize(self.b.bits(value), I32 if value.type.bits <= 32 else I64, signed)

    def _widened_reduction(self, value: Value, how: Reduction) -> Value:
        b, type = self.b, value.type
        if type.kind == "float":
            wide = value if type.bits >= 32 else b.convert("fpext", value, F32)
            return b.convert("fptrunc", self.reduce(wide, how), type)
        result = self.reduce(self._widened(value, how.combiner in SIGNED), how)
        if how.combiner in ("smin", "smax") and how.mode == "ExclusiveScan":  # the first lane gets the identity
            result = b(how.combiner, result, self._widened(compound.identity(how.combiner, type), signed=True))
        return compound.from_low_bits(self.b, result, type)

    def reduce(self, value: Value, how: Reduction) -> Value:
        return self.b.effect("reduce", value.type, (value,), how)

    def shuffle(self, value: Value, lane: Value) -> Value:
        return self.b.effect("shuffle", value.type, (value, lane))


class ForSpirv(_Widening):
    _reached_by_all: Collection[Value] = ()  # of the kernel, if the target cannot reduce clusters
    _all_are_active = False

    def body(self, old: Function, params: Values) -> Values:
        if old.kernel and not self._has_clusters():
            self._reached_by_all = reached_by_whole_subgroups(old)
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        self._all_are_active = old in self._reached_by_all
        return super().instruction(old, args)

    def _has_clusters(self) -> bool:
        return self.target.allows("GroupNonUniformArithmetic") and self.target.allows("GroupNonUniformClustered")

    def _reduce_subgroup(self, value: Value, how: Reduction) -> Value:
        """Reduces with the ops that the target has. If none serve, the writer names the capability."""
        b, allows, kernel = self.b, self.target.allows, self.b.function.kernel
        is_native = self._has_clusters() if how.cluster else allows("GroupNonUniformArithmetic")
        if is_native or how.mode != "Reduce":
            return super().reduce(value, how)
        size = how.cluster or SUBGROUP_SIZES[-1]
        are_full = kernel and how.cluster and kernel.size_ids[0] is None and kernel.workgroup_size[0] % size == 0
        if size == 1 or (allows("GroupNonUniformShuffle") and are_full and self._all_are_active):
            return clusters.by_shuffles(b, value, how.combiner, size)
        if allows("GroupNonUniformShuffle") and allows("GroupNonUniformBallot"):
            return clusters.by_shuffles_and_a_ballot(b, value, how.combiner, size)
        if allows("GroupNonUniformArithmetic"):
            return clusters.by_turns(b, value, how.combiner, size)
        return super().reduce(value, how)

    def reduce(self, value: Value, how: Reduction) -> Value:
        if how.scope == "Workgroup":
            if how.mode != "Reduce":
                raise SourceError("a scan over a whole workgroup is not supported; scan each subgroup")
            return self._reduce_workgroup(value, how.combiner)
        if how.combiner in FLOAT_CHOICES:
            return self._choose_float(value, how)
        return self._reduce_subgroup(value, how)

    def _reduce_workgroup(self, value: Value, reduction: str) -> Value:
        b, target = self.b, self.target
        combine = partial(compound.combine, b, reduction)
        if target.states("GroupNonUniformArithmetic") and value.type.bits == 32:
            index, count = (b.builtin(name, None, I32) for name in ("SubgroupId", "NumSubgroups"))
            subtotal = self.reduce(value, Reduction("Subgroup", reduction))
            return workgroups.reduce_workgroup(b, subtotal, index, count, combine, b.effect("elect", BOOL))
        id_type = I64 if target.api == "opencl" else I32
        index, count = workgroups.invocation_index(b, id_type), workgroups.invocation_count(b, id_type)
        return workgroups.reduce_workgroup(b, value, index, count, combine)

    def _choose_float(self, value: Value, how: Reduction) -> Value:
        """Reduces floats as integers in the same order, since SPIR-V's float ops leave NaN and signed zero open."""
        b, width, reduction = self.b, value.type.bits, how.combiner

        def flip(bits: Value) -> Value:
            return b("xor", bits, b("lshr", b("ashr", bits, width - 1), 1))

        # Both ends of the integers stand for a NaN. It goes to the end that wins, or to the one that loses.
        lowest, highest = -(1 << width - 1), (1 << width - 1) - 1
        nan = lowest if reduction in ("minimum", "maxnum", "maximumnum") else highest
        key = b.select(b("isnan", value), nan, flip(b.bits(value)))
        choice = "smin" if reduction.startswith("min") else "smax"
        chosen = self._reduce_subgroup(key, how._replace(combiner=choice))
        if how.mode == "ExclusiveScan" and reduction in ("minimum", "maximum"):
            chosen = b(choice, chosen, flip(b.bits(compound.identity(reduction, value.type))))
        return b.convert("bitcast", flip(chosen), value.type)


class ForCpu(_Widening):
    """Builds subgroup ops for the CPU, where a subgroup is a run of consecutive invocations."""

    def applies(self, function: Function) -> bool:
        return function.kernel is not None and not _SUBGROUP_USES.isdisjoint(function.ops)

    @property
    def _size(self) -> int:
        kernel = self.b.function.kernel
        assert kernel
        return kernel.subgroup_size or max(USUAL_SUBGROUP_SIZE, kernel.least_subgroup_size)

    def _lane(self) -> Value:
        return self.b("and", workgroups.invocation_index(self.b), self._size - 1)

    def reduce(self, value: Value, how: Reduction) -> Value:
        lanes = 0 if how.scope == "Workgroup" else min(how.cluster or self._size, self._size)
        return super().reduce(value, how._replace(cluster=lanes))

    def shuffle(self, value: Value, lane: Value) -> Value:
        """The operand becomes an index into the workgroup."""
        b = self.b
        source = b("or", b("and", workgroups.invocation_index(b), -self._size), b("and", lane, self._size - 1))
        return super().shuffle(value, b("umin", source, b("sub", workgroups.invocation_count(b), 1)))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        match old.attribute(Builtin).name if old.op == "builtin" else old.op:
            case "SubgroupSize" | "SubgroupMaxSize":
                return constant(I32, self._size)
            case "SubgroupLocalInvocationId":
                return self._lane()
            case "SubgroupId":
                return b("udiv", workgroups.invocation_index(b), self._size)
            case "NumSubgroups":
                return b("udiv", b("add", workgroups.invocation_count(b), self._size - 1), self._size)
            case "elect":
                return b("eq", self.reduce(self._lane(), Reduction("Subgroup", "umin")), self._lane())
            case "ballot":
                bit = b("shl", b.resize(args[0], I32), b("and", self._lane(), 31))
                words = [b.select(b("eq", b("lshr", self._lane(), 5), i), bit, 0) for i in range(-(-self._size // 32))]
                words = [self.reduce(word, Reduction("Subgroup", "or")) for word in words]
                return b.construct(old.type, words + [constant(I32, 0)] * (4 - len(words)))
        return super().instruction(old, args)
