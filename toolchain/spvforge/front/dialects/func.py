"""The func dialect."""

from typing import Any

from spvforge.front.abi.kernels import FUNCTION_ATTRIBUTES, KERNEL_MARKS
from spvforge.front.abi.libraries import call_linked, lower_linked
from spvforge.front.dialects.builtin import RETURN, misplaced
from spvforge.front.lower import runner_library
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.functions import (
    call_inline,
    call_internal,
    callee_of,
    checked_signature,
    is_kernel,
    lower_internal,
)
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, FunctionRule, Operation, Rule


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    return forms.function_body(p, op, forms.signature(p, op))


def _lower_call(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    file = lowering.file
    name = op.symbol("callee")
    callee = callee_of(lowering.scope, op)
    signature = checked_signature(op, callee)
    if lowering.in_program and not callee.regions[0] and (lower := runner_library.find(name)):
        op.require(lowering.on_host, f"calls '@{name}' inside a kernel; only host code can")
        lower(lowering, op, args)
    elif lowering.in_program:
        op.require(callee.regions[0] or file.is_broken(callee), f"calls '@{name}', which has no body")
        op.require(not is_kernel(callee), f"calls the kernel '@{name}'; launch it with gpu.launch_func")
        set_results(op, call_inline(lowering, op, lowering.scope, callee, args))
    elif callee.regions[0]:
        function = file.function(op, lowering.scope, callee, lower_internal)
        op.require(not is_kernel(callee), f"calls the kernel '@{name}', which only a host can launch")
        set_results(op, call_internal(lowering, function, signature, args))
    else:
        function = file.function(op, lowering.scope, callee, lower_linked)
        refusal = f"calls '@{name}', which has no body; a kernel can only call functions of its module"
        op.require(not file.has_kernels, refusal)
        set_results(op, call_linked(lowering, function, signature, args))


_FUNCTION = FunctionRule("func.return", KERNEL_MARKS)

RULES = {
    "func": Rule(_parse_function, misplaced, 0, 0, regions=1, isolated=True, function=_FUNCTION).reading(
        FUNCTION_ATTRIBUTES
    ),
    "call": Rule(forms.call, _lower_call, results=ANY).reading("callee"),
    "return": RETURN,
}

DIALECT = Dialect(RULES)
