"""Calls between SPIR-V's functions.

A function that takes pointers or refers to its module's symbols is lowered anew at each call, in its caller. So its
pointers may be of any kind, and its globals are those of the kernel that it ends up in.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

from spvforge.front.abi.libraries import call_linked, linkage, lower_linked
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.functions import call_internal, callee_of, checked_signature, lower_body, lower_internal
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.scopes import Scope
from spvforge.front.spirv.lower.mangled_calls import lower_mangled
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.state import FileState
from spvforge.front.spirv.lower.types import is_pointer
from spvforge.front.syntax.tree import ANY, Operation

_REFERENCES = {"spirv.mlir.addressof": "variable", "spirv.mlir.referenceof": "spec_const"}


def _ops_in(function: Operation) -> Iterator[Operation]:
    """All ops of a function's body, the outer ones first."""
    pending = deque([function])
    while pending:
        outer = pending.popleft()
        inner = [op for region in outer.regions for block in region for op in block.ops]
        pending += (op for op in inner if op.regions)
        yield from inner


def symbols_used(file: FileLowering, user: Operation, scope: Scope, function: Operation) -> list[Operation]:
    """The global variables and specialisation constants that a function or its callees refer to, each once."""
    known = file.states[FileState].symbols_used
    if function not in known:
        used = []
        with file.inside(user, function):
            for op in _ops_in(function):
                if op.name in _REFERENCES:
                    used.append(scope.lookup(op, op.symbol(_REFERENCES[op.name])))
                elif op.name == "spirv.FunctionCall":
                    used += symbols_used(file, op, scope, callee_of(scope, op))
        known[function] = list(dict.fromkeys(used))
    return known[function]


def lower_inline(lowering: Lowering, user: Operation, function: Operation, args: list[Any]) -> list[Any]:
    """Lowers the body of `function` in the current block, and gives what it returns."""
    with lowering.file.inside(user, function):
        lowering.b.count(sum(len(block.ops) for block in function.regions[0]))
        return lower_body(lowering, function, args)


def _lower_call(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    file = lowering.file
    scope = lowering.scope
    callee = callee_of(scope, op)
    signature = checked_signature(op, callee)
    passes_pointers = any(is_pointer(type) for type in (*signature.inputs, *signature.outputs))
    is_unlinked = not callee.regions[0] and file.has_kernels
    if is_unlinked and (results := lower_mangled(lowering, op, linkage(callee).name, args)) is not None:
        returned = results
    elif not callee.regions[0]:
        function = file.function(op, scope, callee, lower_linked)
        refusal = f"calls '@{function.name}', which has no body; a kernel is not linked to others"
        op.require(not file.has_kernels, refusal)
        returned = call_linked(lowering, function, signature, args)
    elif symbols_used(file, op, scope, callee) or passes_pointers:
        returned = lower_inline(lowering, op, callee, args)
    else:
        returned = call_internal(lowering, file.function(op, scope, callee, lower_internal), signature, args)
    set_results(op, returned)


RULES = {"FunctionCall": InstructionRule(_lower_call, results=ANY)}
