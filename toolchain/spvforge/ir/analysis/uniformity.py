"""Finds the values that may differ between the invocations of a workgroup. Needs structured code."""

from collections.abc import Collection, Iterable

from spvforge.ir.analysis.pointers import flows
from spvforge.ir.attributes import Builtin, Reduction
from spvforge.ir.nodes import Function, Nest, Value, instructions_in
from spvforge.ir.ops import PURE
from spvforge.ir.types import CONSTANT, PUSH_CONSTANT, UNIFORM


def varying_values(function: Function, varying_builtins: Collection[str], seeds: Iterable[Value] = ()) -> set[Value]:
    """The values that may differ, given that `varying_builtins` and `seeds` do.

    A nest is among them if invocations may take different ways through it.
    """
    kernel = function.kernel
    arguments = zip(function.block.params, kernel.arguments if kernel else ())
    scalars = {param for param, argument in arguments if argument.kind == "scalar"}
    users: dict[Value, list[Value]] = {}
    pending = list(seeds)
    for value in instructions_in(function.block):
        operands = value.args
        if isinstance(value, Nest):
            params = value.blocks[0].params if value.op == "loop" else []
            users.setdefault(value, []).extend([*params, *value.results])
            if value.op == "loop" and (condition := value.blocks[0].exit.selector):
                operands = (condition,)
        if _varies_itself(value, varying_builtins, scalars):
            pending.append(value)
        for operand in () if is_workgroup_reduction(value) else operands:
            users.setdefault(operand, []).append(value)
    for receiver, source in flows(function):
        users.setdefault(source, []).append(receiver)
    pending += [value for value in users if value.op == "variable"]
    varying: set[Value] = set()
    for value in pending:
        if value not in varying:
            varying.add(value)
            pending += users.get(value, ())
    return varying


def reached_by_whole_subgroups(kernel: Function) -> set[Value]:
    """The instructions that each subgroup runs with all of its invocations, or not at all."""
    varying = varying_values(kernel, ("LocalInvocationId", "GlobalInvocationId", "SubgroupLocalInvocationId"))
    found = list(kernel.block.body)
    for value in found:
        if isinstance(value, Nest) and value not in varying:
            found += (inner for block in value.blocks for inner in block.body)
    return set(found)


def is_workgroup_reduction(value: Value) -> bool:
    return isinstance(value.attr, Reduction) and (value.attr.scope, value.attr.mode) == ("Workgroup", "Reduce")


def _varies_itself(value: Value, varying_builtins: Collection[str], scalars: set[Value]) -> bool:
    if value.op == "builtin":
        return value.attribute(Builtin).name in varying_builtins
    if value.op == "load":  # other memory may change between the turns of two invocations
        pointer = value.args[0]
        is_scalar = pointer.op == "access" and pointer.args[0] in scalars
        return not is_scalar and pointer.type.space not in (CONSTANT, PUSH_CONSTANT, UNIFORM)
    return value.op not in PURE and value.op not in ("if", "switch", "loop") and not is_workgroup_reduction(value)
