"""Calls between SPIR-V's functions.

A function that takes pointers or refers to its module's symbols is lowered anew at each call, in its caller. So its
pointers may be of any kind, and its globals are those of the kernel that it ends up in.
"""

from collections.abc import Iterator
from typing import Any

from spvforge.front.lower.functions import call_linked, function_type, lower_body, lower_linked
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.program import FUNCTIONS, Program
from spvforge.front.lower.scopes import Scope
from spvforge.front.spirv.lower.meanings import Meaning
from spvforge.front.spirv.lower.types import is_pointer
from spvforge.front.syntax.tree import ANY, Operation

_REFERENCES = {"spirv.mlir.addressof": "variable", "spirv.mlir.referenceof": "spec_const"}


def _ops_in(function: Operation) -> Iterator[Operation]:
    pending = [function]
    for outer in pending:
        inner = [op for region in outer.regions for block in region for op in block.ops]
        pending += (op for op in inner if op.regions)
        yield from inner


def symbols_used(program: Program, user: Operation, scope: Scope, function: Operation) -> dict[Operation, None]:
    """The global variables and specialisation constants that a function or its callees refer to."""
    if function not in program.globals:
        used: dict[Operation, None] = {}
        program.enter(user, function)
        for op in _ops_in(function):
            if op.name in _REFERENCES:
                used[scope.lookup(op, op.symbol(_REFERENCES[op.name]))] = None
            elif op.name == "spirv.FunctionCall":
                used |= symbols_used(program, op, scope, _callee(scope, op))
        program.leave()
        program.globals[function] = used
    found: dict[Operation, None] = program.globals[function]
    return found


def _callee(scope: Scope, call: Operation) -> Operation:
    callee = scope.lookup(call, call.symbol("callee"))
    call.require(callee.name in FUNCTIONS, f"calls '@{call.symbol('callee')}', which is not a function")
    return callee


def lower_inline(lowering: Lowering, user: Operation, function: Operation, args: list[Any]) -> list[Any]:
    lowering.program.enter(user, function)
    lowering.b.count(sum(len(block.ops) for block in function.regions[0]))
    returned = lower_body(lowering, function, args)
    lowering.program.leave()
    return returned


def _lower_call(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    program, scope, callee = lowering.program, lowering.scope, _callee(lowering.scope, op)
    signature = function_type(callee)
    op.require_types(op.operands, signature.inputs, "its operands")
    op.require_types(op.results, signature.outputs, "its results")
    if not callee.regions[0]:
        function = program.function(op, scope, callee, lower_linked)
        op.require(
            not program.kernels, f"calls '@{function.name}', which has no body; a kernel is not linked to others"
        )
        returned = call_linked(lowering, function, signature, args)
    elif symbols_used(program, op, scope, callee) or any(map(is_pointer, types_of([*op.operands, *op.results]))):
        returned = lower_inline(lowering, op, callee, args)
    else:
        flat = lowering.b.call(program.function(op, scope, callee), lowering.flatten(signature.inputs, args))
        returned = lowering.unflatten(signature.outputs, flat)
    for result, value in zip(op.results, returned):
        result.lowered = value


MEANINGS = {"FunctionCall": Meaning(_lower_call, results=ANY)}
