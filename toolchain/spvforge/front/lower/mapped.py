"""Lets the elementwise ops of a dialect take tensors. Each element goes through the op's own rule."""

from collections.abc import Mapping
from typing import Any

from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.bodies import apply_rule
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.ir.nodes import Value

_MISMATCH = "has operands of different shapes"


def lower_mapped(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    inputs = [tensor_checks.ranked(op, operand.type).element for operand in op.operands]
    outputs = [tensor_checks.ranked(op, result.type).element for result in op.results]
    sizes = tensor_checks.agreed_shape(lowering, op, [tensor.sizes for tensor in args], _MISMATCH)
    for result in op.results:
        sizes = tensor_checks.stated_shape(lowering, op, sizes, result.type.shape)

    def elements(indices: list[Value]) -> list[Any]:
        return apply_rule(lowering, op, inputs, [tensor.read(b, indices) for tensor in args], outputs)

    set_results(op, tensors.make_all(lowering, outputs, sizes, elements))


def also_on_tensors(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    """The rules, extended to tensors. One without operands, or with its own `on_tensors`, stays as it is."""
    return {
        name: rule._replace(on_tensors=lower_mapped) if rule.operands and not rule.on_tensors else rule
        for name, rule in rules.items()
    }
