"""The variables of functions and modules, but for those that a host binds to a kernel."""

from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.abi.libraries import linkage, linked_name
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import addresses, layouts
from spvforge.front.spirv.lower.builtins import builtin_values
from spvforge.front.spirv.lower.constants import constant_scalars, specialization_scalars
from spvforge.front.spirv.lower.memory import pointee, write
from spvforge.front.spirv.lower.pointers import AnyPointer, BuiltinPointer, Pointer, PointerVariable
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import (
    Kind,
    alike,
    kind_of,
    mistyped,
)
from spvforge.front.spirv.lower.state import FileState, FunctionState
from spvforge.front.spirv.lower.types import Details, details, is_pointer, pointer_type
from spvforge.front.spirv.lower.values import assemble, from_scalars, ir_scalars
from spvforge.front.syntax.attributes import Symbol
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import Value, constant

# LLVM may take a branch on uninitialised memory to be unreachable, so variables up to this size start as zeros.
_MOST_ZEROED = 16
_CLASSES = {ir.CONSTANT: "UniformConstant"}


def declared(variable: Operation) -> Details:
    """The pointer type of a global variable."""
    type = variable.attribute("type", SourceType)
    variable.require(is_pointer(type), f"needs a pointer type, not {type}")
    return details(type)


def space_of(variable: Operation) -> str:
    return layouts.space_behind(declared(variable))


def binding_of(variable: Operation) -> tuple[int, int]:
    place = variable.attribute("descriptor_set", int, 0), variable.attribute("binding", int)
    fits = all(0 <= n <= limits.BINDING for n in place)
    variable.require(fits, f"needs a set and binding of 0 to {limits.BINDING:,}")
    return place


def is_coherent(variable: Operation) -> bool:
    """Whether a buffer, or any member of its block, is declared Coherent or Volatile."""
    members = details(declared(variable).element).members
    return "coherent" in variable.attrs or "volatile" in variable.attrs or any(each.coherent for each in members)


def _own_memory(lowering: Lowering, type: SourceType, space: str) -> ir.Type:
    """The type in memory of a variable that no host provides."""
    is_addressed = addresses.is_address(lowering.types, pointer_type(type, _CLASSES.get(space, space)))
    held = addresses.layout_of(lowering.types, type) if is_addressed else layouts.in_memory(lowering.types, type, space)
    if layouts.is_open(held):
        raise SourceError(f"only a buffer can hold a runtime array, and this {type} is in {space} memory")
    if ir.size_of(held) > limits.LOCAL_MEMORY_BYTES:
        raise SourceError(f"{type} is larger than the limit of {limits.LOCAL_MEMORY_BYTES >> 20} MiB for local memory")
    if is_addressed and space != ir.CONSTANT and lowering.types.has_kernels:
        return addresses.room_for(layouts.c_size(type), space).element
    return held


def _as(lowering: Lowering, type: SourceType, pointer: AnyPointer) -> AnyPointer:
    """A variable's pointer, in the form that its `type` asks for."""
    if isinstance(pointer, Pointer) and addresses.is_address(lowering.types, type):
        return addresses.of_pointer(lowering.b, pointer) if layouts.is_as_in_c(pointer.root.type.element) else pointer
    return pointer


def _initialize(lowering: Lowering, pointer: AnyPointer, type: SourceType, initial: list[Value] | None) -> None:
    if initial is None and not isinstance(pointer, PointerVariable) and details(type).scalars <= _MOST_ZEROED:
        scalars = [ir.I64] if is_pointer(type) else ir_scalars(lowering.types, type)
        initial = [constant(scalar, 0) for scalar in scalars]
    if initial is not None:
        write(lowering, pointer, type, from_scalars(type, initial))


def _table(lowering: Lowering, type: SourceType, values: list[Value]) -> Pointer:
    """A pointer to constant memory that holds `values`."""
    plain = layouts.Style(layouts.Spacing.DROPPED)
    layout = layouts.c_layout(type) if lowering.types.address_bits else layouts.laid_out(type, plain)
    content = assemble(lowering.b, layout, type, values)
    table = Value("global", ir.pointer(content.type, ir.CONSTANT), (content,), Global(), lowering.b.at)
    return Pointer(lowering.file.states[FileState].tables.setdefault(content, table))


def _lower_variable(lowering: Lowering, op: Operation, args: list[Any]) -> AnyPointer:
    b = lowering.b
    type = pointee(op, op.results[0])
    op.require(details(op.results[0].type).storage == "Function", "needs a pointer to Function memory")
    if len(args) > 1 or (args and not alike(op.operands[0].type, type)):
        raise mistyped(op)
    if table := lowering.file.states[FileState].table_constants.get(op):
        return _as(lowering, op.results[0].type, _table(lowering, type, constant_scalars(lowering.types, table)))
    variables = lowering.states[FunctionState].variables
    if op not in variables:  # a function that is inlined twice needs its memory once
        if is_pointer(type) and lowering.types.address_bits != 64:
            variables[op] = PointerVariable(list(map(b.variable, lowering.types.flat_types([type]))))
        else:
            variables[op] = Pointer(b.variable(_own_memory(lowering, type, ir.FUNCTION)))
    pointer = _as(lowering, op.results[0].type, variables[op])
    if args:
        write(lowering, pointer, type, args[0])
    else:
        _initialize(lowering, pointer, type, None)
    return pointer


def _initial(lowering: Lowering, variable: Operation) -> list[Value] | None:
    """The scalars of a global variable's initialiser, if it has one. A binary gives it as the ops that make it."""
    given = variable.attrs.get("initializer")
    if given is None:
        return None
    if isinstance(given, Symbol):
        values = specialization_scalars(lowering, lowering.scope.lookup(variable, given.path[-1]))
    else:
        is_code = isinstance(given, list) and given and isinstance(given[0], Operation)
        variable.require(is_code, "has a wrong initializer")
        lowering.run(given)
        values = lowering.flatten([given[-1].results[0].type], [given[-1].results[0].lowered])
    fits = [value.type for value in values] == ir_scalars(lowering.types, declared(variable).element)
    variable.require(fits, "has an initializer of another type")
    return values


def _global(lowering: Lowering, variable: Operation, held: ir.Type, space: str, attr: Global) -> Pointer:
    initial = _initial(lowering, variable)
    if initial is None:
        return Pointer(Value("global", ir.pointer(held, space), (), attr, variable.at))
    allowed = space in (ir.PRIVATE, ir.CONSTANT) or (space == ir.BUFFER and lowering.target.api == "opencl")
    variable.require(allowed and attr.linkage != "import", f"cannot have an initializer in {space} memory")
    content = assemble(lowering.b, held, declared(variable).element, initial)
    variable.require(content.op in ("const", "aggregate", "spec"), "needs an initializer that cannot be specialised")
    return Pointer(Value("global", ir.pointer(held, space), (content,), attr, variable.at))


def declare_in_kernel(lowering: Lowering, variable: Operation) -> Pointer:
    """Makes the memory of a global variable that no host binds, and gives it its first value."""
    type = declared(variable).element
    space = space_of(variable)
    imported = linkage(variable).kind == "import"
    variable.require(not imported, "is imported, but a file with kernels is not linked to others")
    if space == ir.PRIVATE:
        pointer = Pointer(lowering.b.variable(_own_memory(lowering, type, ir.PRIVATE)))
        _initialize(lowering, pointer, type, _initial(lowering, variable))
        return pointer
    if declared(variable).storage == "CrossWorkgroup" and "initializer" in variable.attrs:
        space = ir.CONSTANT  # such as the table that clang makes of a `switch`; a write to it is refused
    if space == ir.WORKGROUP or (space == ir.CONSTANT and "initializer" in variable.attrs):
        return _global(lowering, variable, _own_memory(lowering, type, space), space, Global())
    if space in ("Input", "Output"):
        raise variable.error(f"is an {space} of a graphics stage; a compute kernel has only buffers and builtins")
    raise variable.error(f"is in {declared(variable).storage} memory, so it needs a binding")


def _declare_in_library(lowering: Lowering, variable: Operation) -> Pointer:
    """What the library cannot provide itself, such as a buffer, its user must define under the variable's name."""
    type = declared(variable).element
    space = space_of(variable)
    stated = linkage(variable).kind
    name = linked_name(lowering.file, variable)
    owned = space in (ir.PRIVATE, ir.WORKGROUP) or "initializer" in variable.attrs
    held = _own_memory(lowering, type, space) if owned else layouts.in_memory(lowering.types, type, space)
    kind = stated or ("internal" if owned else "import")
    is_bound = "binding" in variable.attrs and space in (ir.BUFFER, ir.UNIFORM) and lowering.target.api == "vulkan"
    place = (binding_of(variable), is_coherent(variable)) if is_bound else (None, False)
    return _global(lowering, variable, held, space, Global(name, kind, *place))


def _builtin(lowering: Lowering, variable: Operation) -> BuiltinPointer:
    name = variable.attribute("built_in", str)
    type = declared(variable).element
    values = builtin_values(lowering, name, is_wide=name.startswith("Global") and type.scalar.bits == 64)
    fits = kind_of(type) is Kind.INTEGER and type.shape == ((len(values),) if len(values) > 1 else ())
    variable.require(fits, f"is the builtin {name}, which is not a {type}")
    return BuiltinPointer([lowering.b.resize(value, lowering.types.scalar(type.scalar)) for value in values])


def _lower_address(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    variable = lowering.scope.lookup(op, op.symbol("variable"))
    op.require(variable.name == "spirv.GlobalVariable", "needs a global variable")
    op.require_types(op.results, [variable.attribute("type", SourceType)], "its result")
    if "built_in" in variable.attrs:
        return _builtin(lowering, variable)
    if lowering.file.has_kernels:
        of_kernel = lowering.states[FunctionState].variables
        op.require(variable in of_kernel, "works only in the functions of a SPIR-V entry point")
        return _as(lowering, op.results[0].type, of_kernel[variable])
    of_library = lowering.file.states[FileState].library_variables
    if variable not in of_library:
        of_library[variable] = _declare_in_library(lowering, variable)
    return _as(lowering, op.results[0].type, of_library[variable])


RULES = {"Variable": InstructionRule(_lower_variable), "mlir.addressof": InstructionRule(_lower_address, 0)}
