"""Constants and specialisation constants."""

from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.constants import dense_constants, expanded, scalar_constant, specified
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import addresses
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import (
    alike,
)
from spvforge.front.spirv.lower.state import FileState
from spvforge.front.spirv.lower.types import details, is_pointer, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars
from spvforge.front.syntax.attributes import Dense, Number, Symbol
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir.attributes import Specialization
from spvforge.ir.nodes import Value, constant, undefined
from spvforge.ir.types import I32

_SPECIALIZATIONS = ("spirv.SpecConstant", "spirv.SpecConstantComposite", "spirv.EXT.SpecConstantCompositeReplicate")


def _listed(types: Converter, attribute: Any) -> list[Value]:
    """The scalars that the attribute of a constant lists."""
    attribute = expanded(types, attribute)
    if isinstance(attribute, Number):
        return [scalar_constant(types, attribute.value, attribute.type)]
    if isinstance(attribute, list):
        return [value for part in attribute for value in _listed(types, part)]
    if not isinstance(attribute, Dense):
        raise SourceError("expected a number, dense elements or a list of those")
    if attribute.type.kind != "spirv":
        return dense_constants(types, attribute)
    scalars = [details(each).element if each.kind == "spirv" else each for each in scalar_types(attribute.type)]
    numbers = attribute.values
    if not isinstance(numbers, list) or len(numbers) not in (1, len(scalars)):
        raise SourceError(f"{attribute.type} needs a list of {len(scalars)} numbers")
    if len(numbers) == 1:
        numbers = numbers * len(scalars)
    return [scalar_constant(types, number, scalar) for number, scalar in zip(numbers, scalars)]


def _filling(types: Converter, values: list[Value], type: SourceType, repeats: bool) -> list[Value]:
    """`values`, which must be the scalars of a `type`; or, if it `repeats`, a part that repeats throughout."""
    wanted = ir_scalars(types, type)
    values = values * (len(wanted) // len(values)) if repeats and values else values
    for i, (value, matrix) in enumerate(zip(values, wanted)):
        if matrix.kind == "matrix" and value.type is matrix.element:
            values[i] = constant(matrix, value.literal)
    if [value.type for value in values] != wanted:
        raise SourceError(f"this is not a constant of type {type}")
    return values


def constant_scalars(types: Converter, op: Operation) -> list[Value]:
    scalar_types(op.results[0].type)  # refuses a value that is too large, before it is built
    return _filling(types, _listed(types, op.attrs.get("value")), op.results[0].type, op.name.endswith("Replicate"))


def _lower_constant(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    lowering.b.count(details(op.results[0].type).scalars // 64)  # constants cost far less than instructions
    return from_scalars(op.results[0].type, constant_scalars(lowering.types, op))


def _lower_undefined(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.results[0].type
    return lowering.unflatten([type], map(undefined, lowering.types.flat_types([type])))[0]


def _lower_null(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.results[0].type
    if is_pointer(type) and addresses.is_address(lowering.types, type):
        return from_scalars(type, [addresses.ZERO])
    if is_pointer(type):
        return _lower_undefined(lowering, op, args)
    return from_scalars(type, [constant(scalar, 0) for scalar in ir_scalars(lowering.types, type)])


def specialization(file: FileLowering, op: Operation) -> Value:
    """The value of a `spirv.SpecConstant`: a `spec`, or a constant if it has no id or is `fixed`."""
    known = file.states[FileState].specializations
    if op not in known:
        try:
            known[op] = _specialization(file, op)
        except SourceError as error:
            raise error.locate(op.at) from None
    return known[op]


def _specialization(file: FileLowering, op: Operation) -> Value:
    stated = op.attribute("default_value", Number)
    op.require(details(stated.type).form == "scalar", "needs a scalar as its default")
    default = scalar_constant(file.types, stated.value, stated.type)
    if "spec_id" not in op.attrs:
        return default
    id = op.attribute("spec_id", int)
    op.require(0 <= id < 1 << 32, "needs an id of 32 bits")
    default = specified(file.options, id, default)
    if "fixed" in op.attrs:
        return default
    spec = Value("spec", default.type, (default,), Specialization(id, op.attribute("sym_name", str)), op.at)
    first = file.states[FileState].specializations_by_id.setdefault(id, spec)
    if first.args != spec.args:
        message = f"two specialisation constants have the id {id}, but differ in type or default"
        raise SourceError(message, op.at, [("the other is here", first.at)])
    return first


def _scalar_specialization(lowering: Lowering, op: Operation) -> Value:
    """One that sizes the kernel's workgroup is read from the builtin, so that the two cannot differ."""
    value = specialization(lowering.file, op)
    kernel = lowering.b.function.kernel
    if value.op != "spec" or not kernel or lowering.target.api != "vulkan":
        return value
    id = value.attribute(Specialization).id
    if id not in kernel.size_ids:
        return value
    op.require(value.type is I32, "is a workgroup size, so it must have 32 bits")
    return lowering.b.builtin("WorkgroupSize", kernel.size_ids.index(id), I32)


def specialization_scalars(lowering: Lowering, op: Operation) -> list[Value]:
    """The scalars of a specialisation constant of any type."""
    op.require(op.name in _SPECIALIZATIONS, "is not a specialisation constant")
    if op.name == "spirv.SpecConstant":
        return [_scalar_specialization(lowering, op)]
    names = op.attrs.get("constituents", [op.attrs.get("constituent")])
    op.require(isinstance(names, list) and all(isinstance(name, Symbol) for name in names), "needs constituents")
    type = op.attribute("type", SourceType)
    values = []
    for name in names:
        part = lowering.scope.lookup(op, name.path[-1])
        inner = part.attrs.get("type")
        shallower = not isinstance(inner, SourceType) or details(inner).depth < details(type).depth
        op.require(shallower, f"cannot have '@{name.path[-1]}' as a part")
        values += specialization_scalars(lowering, part)
        op.require(len(values) <= len(scalar_types(type)), "has too many constituents")
    lowering.b.count(len(names))
    return _filling(lowering.types, values, type, op.name.endswith("Replicate"))


def _lower_reference(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    values = specialization_scalars(lowering, lowering.scope.lookup(op, op.symbol("spec_const")))
    return from_scalars(op.results[0].type, _filling(lowering.types, values, op.results[0].type, repeats=False))


def _lower_operation(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """The driver folds it, so it is lowered like any other op."""
    ops = [inner for block in op.regions[0] for inner in block.ops]
    valid = len(ops) == 2 and len(ops[0].results) == 1 and alike(ops[0].results[0].type, op.results[0].type)
    op.require(valid, "needs one op of its own type")
    lowering.run(ops[:1])
    return ops[0].results[0].lowered


RULES = {
    "Constant": InstructionRule(_lower_constant, 0),
    "EXT.ConstantCompositeReplicate": InstructionRule(_lower_constant, 0),
    "ConstantNull": InstructionRule(_lower_null, 0),
    "Undef": InstructionRule(_lower_undefined, 0),
    "mlir.referenceof": InstructionRule(_lower_reference, 0),
    "SpecConstantOperation": InstructionRule(_lower_operation, 0),
}
