"""The func dialect."""

from typing import Any

from spvforge.front.dialects.builtin import YIELD, misplaced, set_results
from spvforge.front.lower.functions import call_linked, function_type, lower_linked
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.program import FUNCTIONS, is_kernel
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    return forms.function_body(p, op, forms.signature(p, op))


def _lower_call(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    program, name = lowering.program, op.symbol("callee")
    callee = lowering.scope.lookup(op, name)
    op.require(callee.name in FUNCTIONS, f"calls '@{name}', which is not a function")
    signature = function_type(callee)
    op.require_types(op.operands, signature.inputs, "its operands")
    op.require_types(op.results, signature.outputs, "its results")
    if callee.regions[0]:
        function = program.function(op, lowering.scope, callee)
        op.require(not is_kernel(callee), f"calls the kernel '@{name}', which only a host can launch")
        lowering.bind(op.results, lowering.b.call(function, lowering.flatten(signature.inputs, args)))
        return
    function = program.function(op, lowering.scope, callee, lower_linked)
    op.require(
        not program.kernels, f"calls '@{name}', which has no body; a kernel can only call functions of its module"
    )
    set_results(op, call_linked(lowering, function, signature, args))


RULES = {
    "func": Rule(_parse_function, misplaced, 0, 0, regions=1, isolated=True),
    "call": Rule(forms.call, _lower_call, results=ANY),
    "return": YIELD,
}
