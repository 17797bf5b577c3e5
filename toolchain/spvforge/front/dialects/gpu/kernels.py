"""The gpu dialect's modules, functions and ids."""

from collections.abc import Sequence
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.abi.kernels import FUNCTION_ATTRIBUTES
from spvforge.front.dialects.builtin import RETURN, misplaced
from spvforge.front.dialects.gpu.host import Launching, for_kernels
from spvforge.front.lower import memory
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.functions import function_type
from spvforge.front.lower.layouts import space_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parameter, Parser
from spvforge.front.syntax.tree import FunctionRule, Operation, Role, Rule, SourceValue
from spvforge.front.syntax.types import I8, INDEX
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.formulas.workgroups import workgroup_array
from spvforge.ir.layout import round_up
from spvforge.ir.nodes import Value

_DIMENSIONS = ("x", "y", "z")


def _parse_module(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    if p.peek() == "<":
        p.skip_brackets()
    if p.peek() == "[":
        op.attrs["targets"] = p.attribute()
    return forms.module_body(p, op)


def parse_attributions(p: Parser, op: Operation) -> list[Parameter]:
    """Reads `workgroup(...) private(...)`, where present."""

    def attribution() -> Parameter:
        parameter = p.parameter()
        p.attribute_dictionary({})
        p.location()
        return parameter

    workgroup = p.bracketed("(", attribution) if p.accept("workgroup") else []
    private = p.bracketed("(", attribution) if p.accept("private") else []
    op.attrs["workgroup_attributions"] = len(workgroup)
    return workgroup + private


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    parameters = forms.signature(p, op) + parse_attributions(p, op)
    shared = op.attrs["workgroup_attributions"]
    if p.accept("kernel"):
        op.attrs["gpu.kernel"] = True
    forms.function_body(p, op, parameters)
    op.attrs["workgroup_attributions"] = shared
    return ()


def _begin_function(lowering: Lowering, op: Operation) -> dict[SourceValue, MemRef]:
    """The body takes the attributions after the function's parameters."""
    return allocate_attributions(lowering, op, op.regions[0][0].args[len(function_type(op).inputs) :])


def allocate_attributions(
    lowering: Lowering, op: Operation, attributions: Sequence[SourceValue]
) -> dict[SourceValue, MemRef]:
    """Makes the memory of `workgroup(...)` and `private(...)`."""
    shared = op.attribute("workgroup_attributions", int, 0)
    memrefs = {}
    for i, attribution in enumerate(attributions):
        op.require(attribution.type.kind == "memref", "needs memrefs as its attributions")
        lowering.b.at = attribution.at
        space = ir.WORKGROUP if i < shared else ir.FUNCTION
        try:
            memrefs[attribution] = memory.allocate(lowering.b, lowering.types, attribution.type, space)
        except SourceError as error:
            raise error.locate(attribution.at) from None
    return memrefs


def read_id(lowering: Lowering, builtin: str, dimension: int | None) -> Value:
    """A builtin, as an index."""
    may_pass_32_bits = builtin == "GlobalInvocationId" and lowering.types.index is ir.I64
    type = ir.I64 if may_pass_32_bits or (dimension is not None and lowering.target.api == "opencl") else ir.I32
    return lowering.b.resize(lowering.b.builtin(builtin, dimension, type), lowering.types.index)


def _id(builtin: str, has_dimension: bool = True) -> Rule:
    def parse(p: Parser, op: Operation) -> forms.Types:
        if has_dimension:
            op.attrs["dimension"] = p.keyword(_DIMENSIONS, "x, y or z")
        if p.accept("upper_bound"):
            p.integer()
        p.attribute_dictionary(op.attrs)
        return (p.type() if p.accept(":") else INDEX,)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
        op.require_types(op.results, [INDEX], "its result")
        dimension = _DIMENSIONS.index(op.choice("dimension", _DIMENSIONS)) if has_dimension else None
        return read_id(lowering, builtin, dimension)

    return for_kernels(Rule(parse, lower, 0).reading("dimension"))


class _DynamicMemory:
    """All uses in a file are one piece of memory."""

    def __init__(self) -> None:
        self.base = Value("global", ir.elements_pointer(ir.I8, 0, ir.WORKGROUP), (), Global("dynamic"))


def _parse_dynamic_memory(p: Parser, op: Operation) -> forms.Types:
    return (p.trailing_type(op),)


def _lower_dynamic_memory(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    b, type = lowering.b, op.results[0].type
    is_bytes = type.kind == "memref" and type.element is I8 and type.shape == (None,) and type.layout is None
    op.require(is_bytes and space_of(type) == ir.WORKGROUP, "must give a memref<?xi8, #gpu.address_space<workgroup>>")
    launch, base = lowering.states[Launching], lowering.file.states[_DynamicMemory].base
    size = launch.dynamic_memory or b.builtin("DynamicMemorySize", None, ir.I32)
    if size.op == "const":
        most = limits.LOCAL_MEMORY_BYTES
        op.require(size.literal <= most, f"is larger than the limit of {most >> 20} MiB for local memory")
        launch.memory = base = launch.memory or workgroup_array(b, ir.I8, round_up(max(size.literal, 1), 8))
    elif launch.dynamic_memory:
        b.effect("needs_memory", ir.VOID, (size,))
    return lowering.types.memref(b, type, base, iter([b.resize(size, lowering.types.index)]))


_FUNCTION = FunctionRule("gpu.return", kernel_marks=("gpu.kernel", "kernel"), begin=_begin_function)
_ATTRIBUTES = f"{FUNCTION_ATTRIBUTES} kernel workgroup_attributions"

RULES = {
    "module": Rule(_parse_module, misplaced, 0, 0, regions=1, role=Role.MODULE).reading("sym_name targets"),
    "module_end": Rule(forms.nothing, misplaced, 0, 0, role=Role.DIRECTIVE),
    "func": Rule(_parse_function, misplaced, 0, 0, regions=1, isolated=True, function=_FUNCTION).reading(_ATTRIBUTES),
    "return": RETURN,
    "dynamic_shared_memory": for_kernels(Rule(_parse_dynamic_memory, _lower_dynamic_memory, 0)),
    "thread_id": _id("LocalInvocationId"),
    "block_id": _id("WorkgroupId"),
    "global_id": _id("GlobalInvocationId"),
    "block_dim": _id("WorkgroupSize"),
    "grid_dim": _id("NumWorkgroups"),
    "lane_id": _id("SubgroupLocalInvocationId", has_dimension=False),
    "subgroup_id": _id("SubgroupId", has_dimension=False),
    "subgroup_size": _id("SubgroupSize", has_dimension=False),
    "num_subgroups": _id("NumSubgroups", has_dimension=False),
}
