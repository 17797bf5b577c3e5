"""Lowers an entry point to a kernel, with its arguments and execution modes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.abi import kernels
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.functions import function_type
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import RootKind
from spvforge.front.lower.scopes import Scope
from spvforge.front.spirv.lower import addresses, memory
from spvforge.front.spirv.lower.arguments import Slot, bound_slots, buffer_slot, parameter_slot
from spvforge.front.spirv.lower.calls import lower_inline, symbols_used
from spvforge.front.spirv.lower.constants import specialization
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.pointers import Pointer
from spvforge.front.spirv.lower.state import FunctionState
from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.spirv.lower.variables import declare_in_kernel, declared, space_of
from spvforge.front.syntax.attributes import Symbol, plain
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import modes
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global, Specialization
from spvforge.ir.interface import Kernel
from spvforge.ir.layout import round_up
from spvforge.ir.nodes import Function, Value
from spvforge.target import SUBGROUP_SIZES

# Hints for speed, and the last is how floats are computed anyway.
_HARMLESS_MODES = ("LocalSizeHint", "LocalSizeHintId", "VecTypeHint", "ContractionOff")


class _ModuleSummary:
    """What all entry points of a module need to know about it."""

    def __init__(self, scope: Scope) -> None:
        self.has_one_kernel = len([op for op in scope.ops if op.name == "spirv.EntryPoint"]) == 1
        self.spec_ids = {op.attribute("spec_id", int, -1) for op in scope.ops if op.name == "spirv.SpecConstant"}
        self.modes: dict[Operation, list[Operation]] = {}  # by function
        for op in scope.ops:
            if op.name.startswith("spirv.ExecutionMode"):
                self.modes.setdefault(scope.lookup(op, op.symbol("fn")), []).append(op)


@dataclass
class _ModuleSummaries:
    by_module: dict[Scope, _ModuleSummary] = field(default_factory=dict)


def _summary(file: FileLowering, scope: Scope) -> _ModuleSummary:
    summaries = file.states[_ModuleSummaries].by_module
    if scope not in summaries:
        summaries[scope] = _ModuleSummary(scope)
    return summaries[scope]


def _name(file: FileLowering, entry: Operation) -> str:
    if entry.name == "spirv.EntryPoint":
        return entry.attribute("name", str, entry.symbol("fn"))
    return entry.attribute("sym_name", str)


def _lower_entry_point(file: FileLowering, scope: Scope, entry: Operation, name: str) -> Function:
    """`entry` is a `spirv.EntryPoint`, or a function that has an `entry_point_abi`."""
    function = scope.lookup(entry, entry.symbol("fn")) if entry.name == "spirv.EntryPoint" else entry
    entry.require(function.name == "spirv.func", "needs a spirv.func")
    variables = [op for op in symbols_used(file, entry, scope, function) if op.name == "spirv.GlobalVariable"]
    signature = function_type(function)
    function.require(function.regions[0] and not signature.outputs, "is a kernel, so it needs a body and no result")
    function.require_types(function.regions[0][0].args, signature.inputs, "its region's arguments")
    kernel, slots = _interface(file, scope, entry, function, variables)
    kernel = _with_modes(file, scope, function, kernel)
    lowering = Lowering(file, scope, Function(name, [slot.type for slot in slots], (), "kernel", kernel, entry.at))
    values = _bind(lowering, slots)
    pointers = lowering.states[FunctionState].variables
    for variable in variables:
        if variable not in pointers and "built_in" not in variable.attrs:
            lowering.b.at = variable.at
            try:
                pointers[variable] = declare_in_kernel(lowering, variable)
            except SourceError as error:
                raise error.locate(variable.at) from None
    lower_inline(lowering, entry, function, values)
    return lowering.b.finish()


def _interface(
    file: FileLowering, scope: Scope, entry: Operation, function: Operation, variables: list[Operation]
) -> tuple[Kernel, list[Slot]]:
    """The slots are those of the parameters, then of the bound `variables`, then of the push constants."""
    sources = function.regions[0][0].args
    slots = [parameter_slot(file, function, i, source) for i, source in enumerate(sources)]
    most = limits.WORKGROUP_ARGUMENTS
    local = [slot for slot in slots if slot.argument.storage == "workgroup"]
    function.require(len(local) <= most, f"has more than the limit of {most} `local` parameters")
    kernels.check_bindings([slot.argument for slot in slots], sources)
    kernel = kernels.with_constants(file, [slot.argument for slot in slots], sources)
    slots = [slot._replace(argument=argument) for slot, argument in zip(slots, kernel.arguments)]
    slots += bound_slots(file, variables, _listed(file, scope, entry), fills_gaps=not slots)
    kernel = kernel._replace(arguments=tuple(slot.argument for slot in slots))
    for variable in (op for op in variables if space_of(op) == ir.PUSH_CONSTANT):
        variable.require(not kernel.push_constants_size, "is a second block of push constants for one kernel")
        slots.append(buffer_slot(file, "", declared(variable).element, ir.PUSH_CONSTANT)._replace(source=variable))
        size = ir.size_of(slots[-1].type.element)
        kernel = kernel._replace(push_constants_size=max(4, round_up(size, 4)))
    return kernel, slots


def _bind(lowering: Lowering, slots: Sequence[Slot]) -> list[Any]:
    """Gives the bound variables their pointers, and returns the values of the function's parameters."""
    values = []
    pointers = lowering.states[FunctionState].variables
    for position, (slot, param) in enumerate(zip(slots, lowering.b.function.block.params)):
        if isinstance(slot.source, Operation):
            pointers[slot.source] = Pointer(param, slot.path, volatile="volatile" in slot.source.attrs)
        elif slot.source:
            lowering.b.at = slot.source.at
            values.append(_parameter(lowering, slot, slot.source.type, position, param))
    return values


def _parameter(lowering: Lowering, slot: Slot, type: SourceType, position: int, param: Value) -> Any:
    b = lowering.b
    if slot.passed:
        value = kernels.scalar_value(lowering, slot.passed, param)
        return value if slot.passed is type else value[: type.element_count]
    if slot.argument.storage == "workgroup":
        bytes = ir.elements_pointer(ir.I32, 0, ir.WORKGROUP)
        return addresses.start_of(b, Value("global", bytes, (), Global(sized_by=position), b.at))
    if not is_pointer(type):
        return memory.read(lowering, addresses.start_of(b, param), type)
    is_logical = details(type).storage in ("StorageBuffer", "Uniform")
    return Pointer(param, slot.path) if is_logical else addresses.start_of(b, param)


def _listed(file: FileLowering, scope: Scope, entry: Operation) -> list[Operation]:
    """The variables that belong to an entry point whether or not it uses them."""
    if _summary(file, scope).has_one_kernel:
        return [op for op in scope.ops if op.name == "spirv.GlobalVariable"]
    names = entry.attribute("interface", list, [])
    listed = [scope.lookup(entry, name.path[-1]) for name in names if isinstance(name, Symbol)]
    return [op for op in listed if op.name == "spirv.GlobalVariable"]


def _with_modes(file: FileLowering, scope: Scope, function: Operation, kernel: Kernel) -> Kernel:
    """Adds what the function's attributes and its execution modes say about its launch."""
    # The module may have a use of its own for the ids by which a host of Vulkan would choose the size.
    summary = _summary(file, scope)
    ids_are_taken = not summary.spec_ids.isdisjoint(kernels.SIZE_IDS) and file.target.api == "vulkan"
    kernel = kernels.with_workgroup_size(file, function, kernel, fallback=(1, 1, 1) if ids_are_taken else None)
    for op in summary.modes.get(function, ()):
        mode = "|".join(enumerants(op, "execution_mode"))
        if mode in ("LocalSize", "LocalSizeId"):
            kernel = _sized(file, scope, op, kernel)
        elif mode == "SubgroupSize":
            size = op.integers("values")
            op.require(len(size) == 1 and size[0] in SUBGROUP_SIZES, "needs a power of two up to 128")
            kernel = kernel._replace(subgroup_size=size[0])
        elif mode in modes.RECONVERGENCE:
            kernel = kernel._replace(modes=(*kernel.modes, (mode, 0)))
        elif mode in modes.FLOAT_CONTROLS:
            kernel = _with_float_control(op, mode, kernel)
        elif mode not in _HARMLESS_MODES:
            raise SourceError(f"the execution mode {mode} is not supported", op.at)
    return kernel


def _with_float_control(op: Operation, control: str, kernel: Kernel) -> Kernel:
    widths = op.integers("values")
    op.require(widths in ((16,), (32,), (64,)), "needs the width 16, 32 or 64")
    stated = dict.fromkeys([*kernel.modes, (control, widths[0])])
    for first, second in (modes.ROUNDINGS, modes.SUBNORMALS):
        op.require(not {(first, widths[0]), (second, widths[0])} <= stated.keys(), f"has both {first} and {second}")
    return kernel._replace(modes=tuple(stated))


def _sized(file: FileLowering, scope: Scope, mode: Operation, kernel: Kernel) -> Kernel:
    """Adds the workgroup size of a LocalSize or LocalSizeId mode."""
    stated = [_size_and_id(file, scope, mode, given) for given in mode.attribute("values", list)]
    sizes = [size for size, _ in stated]
    ids = [id if file.target.api == "vulkan" else None for _, id in stated]
    mode.require(len(sizes) == 3 and all(isinstance(n, int) and n > 0 for n in sizes), "needs three positive sizes")
    most = limits.WORKGROUP_INVOCATIONS
    mode.require(math.prod(sizes) <= most, f"has a workgroup above the limit of {most:,} invocations")
    return kernel._replace(workgroup_size=(sizes[0], sizes[1], sizes[2]), size_ids=(ids[0], ids[1], ids[2]))


def _size_and_id(file: FileLowering, scope: Scope, mode: Operation, given: Any) -> tuple[Any, int | None]:
    """One dimension's size, not checked yet, and the id by which a host may change it."""
    if not isinstance(given, Symbol):
        return plain(given), None
    value = specialization(file, scope.lookup(mode, given.path[-1]))
    mode.require(value.type is ir.I32, "needs sizes of 32 bits")
    if value.op == "spec":
        return value.args[0].literal, value.attribute(Specialization).id
    return value.literal, None


ENTRY_POINT = RootKind(_name, _lower_entry_point, is_kernel=True)
