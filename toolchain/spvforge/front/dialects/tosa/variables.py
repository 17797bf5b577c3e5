"""Variables, which last from run to run. MLIR 21 also declares them inside functions, and not as symbols."""

from typing import Any

from spvforge.front.dialects.ml_program import lasting_memory
from spvforge.front.dialects.tosa import operands
from spvforge.front.lower import destinations
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import Outline
from spvforge.front.lower.tensor_checks import agreed_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense, Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Role, Rule
from spvforge.front.syntax.types import SourceType, tensor_type


class _Local(dict[str, Operation]):
    """The variables that a function has declared so far."""


def _parse_variable(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    p.attribute_dictionary(op.attrs)
    if p.accept("="):
        type = getattr(op.attrs.setdefault("initial_value", p.attribute()), "type", None)
    else:
        type = p.trailing_type(op)
    if not isinstance(type, SourceType) or type.kind != "tensor" or None in type.shape:
        raise op.error("needs a tensor of a static shape")
    op.attrs |= {"type": type.element, "var_shape": type.shape}
    return ()


def _parse_read(p: Parser, op: Operation) -> forms.Types:
    op.attrs["name"] = Symbol((p.symbol(),))
    return (p.trailing_type(op),)


def _parse_write(p: Parser, op: Operation) -> forms.Types:
    op.attrs["name"] = Symbol((p.symbol(),))
    p.expect(",")
    op.operands = [p.resolve(p.use(), p.trailing_type(op))]
    return ()


def _name(op: Operation) -> str:
    name = "sym_name" if "sym_name" in op.attrs else "name"
    return op.symbol(name) if isinstance(op.attrs.get(name), Symbol) else op.attribute(name, str)


def name_variables(outline: Outline) -> None:
    """Makes a symbol of each variable, so that its first value is found to be weights.

    The generic form names them by strings.
    """
    pending = []
    for scope, op in outline.members:
        pending.append(op)
        if op.name == "tosa.variable":
            op.require(scope.symbols.setdefault(_name(op), op) is op, f"defines '@{_name(op)}' again")
    for op in pending:
        pending += (inner for region in op.regions for block in region for inner in block.ops)
        if op.name in ("tosa.variable_read", "tosa.variable_write"):
            op.attrs["name"] = Symbol((_name(op),))


def _lower_variable(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    is_new = lowering.states[_Local].setdefault(_name(op), op) is op and _name(op) not in lowering.scope.symbols
    op.require(is_new, f"defines '@{_name(op)}' again")


def _memory(lowering: Lowering, op: Operation, element: SourceType) -> MemRef:
    """The memory of the variable that the op names. One without a first value starts as zeros."""
    name = _name(op)
    variable = lowering.states[_Local].get(name) or lowering.scope.lookup(op, name)
    op.require(variable.name == "tosa.variable", f"needs a 'tosa.variable', not a '{variable.name}'")
    shape = variable.integers("var_shape")
    type = tensor_type(
        operands.bounded(variable, shape, "its shape", len(shape), 0), variable.attribute("type", SourceType)
    )
    op.require(type.element is element, f"has elements of type {element}, but '@{name}' is a {type}")
    initial = variable.attrs.get("initial_value", Dense([0], type, splat=True))
    variable.require(isinstance(initial, Dense) and initial.type is type, f"needs dense elements of type {type}")
    return lasting_memory(lowering, op, name, variable, initial)


def _lower_read(lowering: Lowering, op: Operation) -> Tensor:
    element = operands.result_element(op)
    return operands.as_result(lowering, op, destinations.snapshot(lowering, element, _memory(lowering, op, element)))


def _lower_write(lowering: Lowering, op: Operation, x: Tensor) -> None:
    memref = _memory(lowering, op, x.element)
    sizes = agreed_shape(lowering, op, [memref.sizes, x.sizes], "cannot change the shape of a variable")
    destinations.write(lowering, x._replace(sizes=sizes), memref)


RULES = {
    "variable": Rule(_parse_variable, _lower_variable, 0, 0, role=Role.DIRECTIVE).reading(
        "name sym_name var_shape type initial_value"
    ),
    "variable_read": operands.rule(_lower_read, 0)._replace(parse=_parse_read).reading("name"),
    "variable_write": operands.rule(_lower_write, 1, results=0)._replace(parse=_parse_write).reading("name"),
}
