"""Lowers the bodies of functions, and calls within a file."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir.nodes import Function


def function_type(op: Operation) -> SourceType:
    type = op.attribute("function_type", SourceType)
    op.require(type.kind == "function", "needs a function type")
    return type


def is_kernel(op: Operation) -> bool:
    rule = op.rule.function
    return rule is not None and any(mark in op.attrs for mark in rule.kernel_marks)


def callee_of(scope: Scope, call: Operation) -> Operation:
    name = call.symbol("callee")
    callee = scope.lookup(call, name)
    call.require(callee.rule.function, f"calls '@{name}', which is not a function")
    return callee


def checked_signature(call: Operation, callee: Operation) -> SourceType:
    """The type of `callee`, which the operands and results of `call` must match."""
    signature = function_type(callee)
    call.require_types(call.operands, signature.inputs, "its operands")
    call.require_types(call.results, signature.outputs, "its results")
    return signature


def lower_body(lowering: Lowering, op: Operation, arguments: Sequence[Any]) -> list[Any]:
    """Lowers the body of the function `op` in the current block, and gives the values that it returns."""
    rule = op.rule.function
    assert rule, "the caller has checked that this is a function"
    signature = function_type(op)
    further = rule.begin(lowering, op) if rule.begin else {}
    inputs = [*signature.inputs, *types_of(further)]
    return lowering.region(op, op.regions[0], inputs, [*arguments, *further.values()], rule.end, signature.outputs)


def lower_internal(file: FileLowering, scope: Scope, op: Operation) -> Function:
    """Builds a function in the form that calls within the file use: all values flat."""
    signature = function_type(op)
    params = file.types.flat_types(signature.inputs)
    results = file.types.flat_types(signature.outputs)
    function = Function(op.attribute("sym_name", str), params, results, at=op.at)
    lowering = Lowering(file, scope, function)
    returned = lower_body(lowering, op, lowering.unflatten(signature.inputs, function.block.params))
    return lowering.b.finish(lowering.flatten(signature.outputs, returned))


def call_inline(
    lowering: Lowering, call: Operation, scope: Scope, callee: Operation, arguments: Sequence[Any]
) -> list[Any]:
    """Lowers the callee's body in place. A program makes no calls, so that it is fused as a whole."""
    outer, lowering.scope = lowering.scope, scope
    try:
        with lowering.file.inside(call, callee):
            lowering.b.count(sum(len(block.ops) for block in callee.regions[0]))
            return lower_body(lowering, callee, arguments)
    finally:
        lowering.scope, lowering.b.at = outer, call.at


def call_internal(lowering: Lowering, callee: Function, signature: SourceType, arguments: Sequence[Any]) -> list[Any]:
    """Calls what `lower_internal` has built."""
    flat = lowering.b.call(callee, lowering.flatten(signature.inputs, arguments))
    return lowering.unflatten(signature.outputs, flat)
