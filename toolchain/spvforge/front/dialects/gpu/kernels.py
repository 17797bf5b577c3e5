"""The gpu dialect's modules, functions and ids."""

from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.abi.kernels import FUNCTION_ATTRIBUTES
from spvforge.front.dialects.builtin import RETURN, misplaced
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
from spvforge.ir.nodes import Value

_DIMENSIONS = ("x", "y", "z")


def _parse_module(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    if p.peek() == "<":
        p.skip_brackets()
    if p.peek() == "[":
        op.attrs["targets"] = p.attribute()
    return forms.module_body(p, op)


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    def attribution() -> Parameter:
        parameter = p.parameter()
        p.attribute_dictionary({})
        p.location()
        return parameter

    parameters = forms.signature(p, op)
    workgroup = p.bracketed("(", attribution) if p.accept("workgroup") else []
    private = p.bracketed("(", attribution) if p.accept("private") else []
    if p.accept("kernel"):
        op.attrs["gpu.kernel"] = True
    forms.function_body(p, op, parameters + workgroup + private)
    op.attrs["workgroup_attributions"] = len(workgroup)
    return ()


def _allocate_attributions(lowering: Lowering, op: Operation) -> dict[SourceValue, MemRef]:
    """Makes the memory of `workgroup(...)` and `private(...)`. The body takes it after the function's parameters."""
    attributions = op.regions[0][0].args[len(function_type(op).inputs) :]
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
        may_pass_32_bits = builtin == "GlobalInvocationId" and lowering.types.index is ir.I64
        type = ir.I64 if may_pass_32_bits or (has_dimension and lowering.target.api == "opencl") else ir.I32
        return lowering.b.resize(lowering.b.builtin(builtin, dimension, type), lowering.types.index)

    return Rule(parse, lower, 0).reading("dimension")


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
    size = b.resize(b.builtin("DynamicMemorySize", None, ir.I32), lowering.types.index)
    return lowering.types.memref(b, type, lowering.file.states[_DynamicMemory].base, iter([size]))


_FUNCTION = FunctionRule("gpu.return", kernel_marks=("gpu.kernel", "kernel"), begin=_allocate_attributions)
_ATTRIBUTES = f"{FUNCTION_ATTRIBUTES} kernel workgroup_attributions"

RULES = {
    "module": Rule(_parse_module, misplaced, 0, 0, regions=1, role=Role.MODULE).reading("sym_name targets"),
    "module_end": Rule(forms.nothing, misplaced, 0, 0, role=Role.DIRECTIVE),
    "func": Rule(_parse_function, misplaced, 0, 0, regions=1, isolated=True, function=_FUNCTION).reading(_ATTRIBUTES),
    "return": RETURN,
    "dynamic_shared_memory": Rule(_parse_dynamic_memory, _lower_dynamic_memory, 0),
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
