"""The passes of each output, in order. Each pass knows its own trigger, and without it gives its module back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from spvforge.ir.nodes import Module
from spvforge.ir.ops import MATRIX
from spvforge.ir.rewriter import Rewriter
from spvforge.passes.control.inline import Inline
from spvforge.passes.control.structure import Structure, StructureAroundCollectives
from spvforge.passes.math.vulkan import VulkanMath
from spvforge.passes.memory import atomics, storage
from spvforge.passes.memory.addresses import Addresses
from spvforge.passes.memory.allocations import Allocations
from spvforge.passes.memory.byte_views import ByteViews
from spvforge.passes.memory.casts import Casts
from spvforge.passes.memory.generic_pointers import GenericPointers
from spvforge.passes.memory.packed_bits import PackedBits
from spvforge.passes.memory.promote import Promote, PromoteAroundCollectives
from spvforge.passes.numbers import divisions, float_controls, half_floats
from spvforge.passes.numbers.bit_counts import BitCounts
from spvforge.passes.numbers.demoted_doubles import DemotedDoubles
from spvforge.passes.numbers.dot_products import DotProducts
from spvforge.passes.numbers.exact_floats import ExactFloats
from spvforge.passes.numbers.fast_math import FastMathFlags
from spvforge.passes.numbers.narrow_integers import NarrowIntegers
from spvforge.passes.numbers.needless_doubles import NeedlessDoubles
from spvforge.passes.numbers.small_floats import SmallFloats
from spvforge.passes.numbers.wide_integers import WideIntegers
from spvforge.passes.vectors import split
from spvforge.passes.vectors.depth_first import DepthFirst
from spvforge.passes.vectors.join import JoinVectors
from spvforge.passes.vectors.long_vectors import LongVectors
from spvforge.passes.vectors.sweeps import Sweeps
from spvforge.passes.vectors.views import VectorViews
from spvforge.passes.vectors.wide_accesses import WideAccesses
from spvforge.passes.workgroups import collectives
from spvforge.passes.workgroups.barriers import Barriers
from spvforge.passes.workgroups.device_limits import check_limits
from spvforge.passes.workgroups.dynamic_memory import DynamicMemory
from spvforge.passes.workgroups.subgroup_needs import note_subgroup_needs
from spvforge.passes.workgroups.wide_ids import WideIds


class Pass(NamedTuple):
    name: str
    apply: Callable[[Module], Module]
    removes: tuple[str, ...] = ()  # ops that are gone afterwards, for the verifier


def rewrite(name: str, rewriter: Callable[[Module], Rewriter], removes: tuple[str, ...] = ()) -> Pass:
    return Pass(name, lambda module: rewriter(module).run(), removes)


def _matrices(module: Module, for_cpu: bool) -> Module:
    if not any(function.uses_kind("matrix") for function in module.functions):
        return module
    from spvforge.passes.matrices.choice import lower_matrices  # most sources have none

    return lower_matrices(module, for_cpu)


COMMON = (
    Pass("lower", lambda module: module),  # stands for the front end, so that its result can be observed
    rewrite("inline", Inline),
    rewrite("addresses", Addresses, removes=("at",)),
    rewrite("sweeps", Sweeps, removes=("sweep",)),
    rewrite("long-vectors", LongVectors, removes=("pick", "replace")),
    rewrite("allocations", Allocations, removes=("allocate",)),
    rewrite("small-floats", SmallFloats),
    rewrite("packed-bits", PackedBits),
    rewrite("byte-views", ByteViews, removes=("view",)),
    Pass("split-f64", split.for_demotion),
    rewrite("demote-f64", DemotedDoubles),
    rewrite("dynamic-memory", DynamicMemory, removes=("DynamicMemorySize",)),
    Pass("subgroup-needs", note_subgroup_needs, removes=("needs_lanes",)),
    Pass("limits", check_limits),
)
SPIRV = (
    rewrite("casts", Casts),
    rewrite("structure", Structure, removes=("graph",)),
    Pass("split-vectors", split.for_spirv, removes=("splat", "permute", "gather", "scatter")),
    rewrite("promote", Promote),
    Pass("matrices", partial(_matrices, for_cpu=False), removes=("matrix_read", "matrix_write", "matrix_map")),
    rewrite("needless-doubles", NeedlessDoubles),
    rewrite("wide-ids", WideIds),
    rewrite("collectives", collectives.ForSpirv),
    rewrite("choices", GenericPointers, removes=("generic",)),
    rewrite("atomics", atomics.for_spirv),
    Pass("float-controls", float_controls.for_spirv),
    rewrite("fast-math", FastMathFlags),
    rewrite("half-floats", half_floats.for_spirv),
    rewrite("half-library", half_floats.HalfLibraryInF32),
    Pass("divisions", divisions.within_range),
    rewrite("vulkan-math", VulkanMath),
    rewrite("exact-floats", ExactFloats),
    Pass("nearest-even", float_controls.nearest_even),
    rewrite("wide-accesses", WideAccesses),
    Pass("float-storage", storage.floats_as_integers),
    Pass("storage", storage.packed_in_words),
    rewrite("dot-products", DotProducts),
    rewrite("narrow-integers", NarrowIntegers),
    rewrite("wide-integers", WideIntegers),
    rewrite("bit-counts", BitCounts),
    rewrite("join-vectors", JoinVectors),
    rewrite("depth-first", DepthFirst),
    rewrite("vector-views", VectorViews),
    Pass("spirv-limits", check_limits),  # the passes may have added workgroup memory
)
CPU = (
    rewrite("cpu-structure", StructureAroundCollectives),
    rewrite("cpu-promote", PromoteAroundCollectives),
    Pass("cpu-matrices", partial(_matrices, for_cpu=True), removes=tuple(MATRIX)),
    rewrite("cpu-collectives", collectives.ForCpu),
    rewrite("cpu-atomics", atomics.for_cpu),
    Pass("cpu-float-controls", float_controls.for_cpu),
    rewrite("cpu-fast-math", FastMathFlags),
    rewrite("cpu-half-floats", half_floats.for_cpu),
    rewrite("cpu-barriers", Barriers),
)

Observer = Callable[[Pass, Module], None]


def run(module: Module, passes: Sequence[Pass], observe: Observer | None = None) -> Module:
    for step in passes:
        module = step.apply(module)
        if observe:
            observe(step, module)
    return module
