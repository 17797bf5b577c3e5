"""The passes of each output, in order. A pass is imported only if a module has what sets it off."""

from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from spvforge.ir import ops
from spvforge.ir.nodes import Module, all_functions
from spvforge.ir.types import BF16, CONSTANT, F16, GENERIC, I64, Type, scalars_in

if TYPE_CHECKING:
    from spvforge.ir.rewriter import Rewriter


class Census(NamedTuple):
    """What a module uses."""

    ops: set[str]
    scalars: set[Type]
    spaces: set[str]
    module: Module

    def has(self, names: Collection[str]) -> bool:
        return not self.ops.isdisjoint(names)


def _census(module: Module) -> Census:
    functions = all_functions(module)
    types = set().union(*(function.types for function in functions))
    used = set().union(*(function.ops for function in functions))
    return Census(used, set().union(*map(scalars_in, types)), {type.space for type in types}, module)


class Pass(NamedTuple):
    name: str
    entry: str  # in this package: a function from Module to Module, or a Rewriter
    needed: Callable[[Census], object]
    removes: tuple[str, ...] = ()  # ops that are gone afterwards, for the verifier

    def apply(self, module: Module) -> Module:
        file, _, name = self.entry.rpartition(".")
        result: Module | Rewriter = getattr(import_module(f"{__package__}.{file}"), name)(module)
        return result if isinstance(result, Module) else result.run()


def _is_vulkan(census: Census) -> bool:
    return census.module.target.api == "vulkan"


def _has_odd_widths(census: Census) -> bool:
    return any(type.kind == "int" and type.bits not in (1, 32, 64) for type in census.scalars)


def _uses_subgroups(census: Census) -> bool:
    return census.has(ops.COLLECTIVE - {"barrier"}) or any("ubgroup" in name for name in census.ops)


_ROUNDED = ("fadd", "fsub", "fmul", "fdiv", "fptrunc")
_PLAIN_FLOAT_OPS = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "floor", "ceil", "sqrt", "rsqrt"}
_MATH = ops.FLOAT_ARITHMETIC - _PLAIN_FLOAT_OPS
_STRUCTURE = Pass("structure", "control.structure.Structure", lambda c: "graph" in c.ops, ("graph",))
_PROMOTE = Pass("promote", "memory.promote.Promote", lambda c: "variable" in c.ops)

LOWER = Pass("lower", "", lambda c: False)  # stands for the front end, so that its result can be observed
COMMON = (
    Pass("inline", "control.inline.Inline", lambda c: "call" in c.ops),
    Pass(
        "allocations",
        "memory.allocations.Allocations",
        lambda c: "allocate" in c.ops or CONSTANT in c.spaces,
        ("allocate",),
    ),
    Pass("byte-views", "memory.byte_views.ByteViews", lambda c: "view" in c.ops, ("view",)),
)
SPIRV = (
    _STRUCTURE,
    _PROMOTE,
    Pass("collectives", "workgroups.collectives.ForSpirv", lambda c: c.has(("reduce", "shuffle"))),
    Pass("choices", "memory.generic_pointers.Choices", lambda c: GENERIC in c.spaces, ("generic",)),
    Pass("atomics", "memory.atomics.for_spirv", lambda c: c.has(ops.ATOMIC)),
    Pass("half-floats", "numbers.half_floats.for_spirv", lambda c: c.scalars & {F16, BF16}),
    Pass("vulkan-math", "math.VulkanMath", lambda c: _is_vulkan(c) and c.has(_MATH)),
    Pass("exact-floats", "numbers.exact_floats.ExactFloats", lambda c: _is_vulkan(c) and c.has(_ROUNDED)),
    Pass(
        "storage",
        "memory.storage.retype_storage",
        lambda c: c.has(ops.ATOMIC) or any(t.bits in (8, 16) for t in c.scalars),
    ),
    Pass("narrow-integers", "numbers.narrow_integers.NarrowIntegers", _has_odd_widths),
    Pass(
        "wide-integers",
        "numbers.wide_integers.WideIntegers",
        lambda c: I64 in c.scalars and not c.module.target.allows("Int64"),
    ),
    Pass("bit-counts", "numbers.bit_counts.BitCounts", lambda c: _is_vulkan(c) and c.has(ops.INT_UNARY)),
)
CPU = (
    _STRUCTURE._replace(name="cpu-structure", needed=lambda c: "graph" in c.ops and c.has(ops.COLLECTIVE), removes=()),
    _PROMOTE._replace(name="cpu-promote", needed=lambda c: "variable" in c.ops and c.has(ops.COLLECTIVE)),
    Pass("cpu-collectives", "workgroups.collectives.ForCpu", _uses_subgroups),
    Pass("cpu-atomics", "memory.atomics.for_cpu", lambda c: c.has(ops.ATOMIC)),
    Pass("cpu-half-floats", "numbers.half_floats.for_cpu", lambda c: c.scalars & {F16, BF16}),
    Pass("cpu-barriers", "workgroups.barriers.Barriers", lambda c: c.has(ops.COLLECTIVE)),
)

Observer = Callable[[Pass, Module], None]


def run(module: Module, passes: Sequence[Pass], observe: Observer | None = None) -> Module:
    census = _census(module)
    for step in passes:
        if step.needed(census):
            module = step.apply(module)
            census = census if module.functions == census.module.functions else _census(module)
        if observe:
            observe(step, module)
    return module
