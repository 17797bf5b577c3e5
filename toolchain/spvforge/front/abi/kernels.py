"""Lowers a kernel: its arguments, by the kernel ABI, its workgroup size and its body."""

from collections.abc import Sequence
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import memory
from spvforge.front.lower.constants import specified
from spvforge.front.lower.converter import scalars_in_packed, unknowns
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.functions import function_type, lower_body
from spvforge.front.lower.layouts import memory_type, space_of, strided_layout
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import RootKind
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.interface import Argument, Constant, Kernel
from spvforge.ir.layout import round_up
from spvforge.ir.nodes import Function, Value, constant
from spvforge.target import SUBGROUP_SIZES

Size3 = tuple[int, int, int]
KERNEL_MARKS = ("gpu.kernel", "spirv.entry_point_abi")  # either attribute makes a kernel of an ordinary function
FUNCTION_ATTRIBUTES = "sym_name function_type linkage_attributes known_block_size known_grid_size"  # of any dialect

SIZE_IDS = (0, 1, 2)  # the specialisation constants by which a host chooses a workgroup size that is left open


def lower_kernel(file: FileLowering, scope: Scope, op: Operation, name: str) -> Function:
    signature = function_type(op)
    op.require(op.regions[0], "is a kernel, so it needs a body")
    op.require(not signature.outputs, "is a kernel, so it cannot return values")
    sources = op.regions[0][0].args[: len(signature.inputs)]
    op.require_types(sources, signature.inputs, "its region's arguments")
    arguments = []
    param_types = []
    for i, source in enumerate(sources):
        try:
            arguments.append(describe_argument(file, op, i, source))
            param_types.append(param_type(file, source.type, arguments[-1]))
        except SourceError as error:
            raise error.locate(source.at) from None
    check_bindings(arguments, sources)
    kernel = with_workgroup_size(file, op, with_constants(file, arguments, sources))
    param_types += [file.types.index] * len(kernel.constants)
    lowering = Lowering(file, scope, Function(name, param_types, (), "kernel", kernel, op.at))
    params = lowering.b.function.block.params
    constants = iter(params[len(arguments) :])
    values: list[Any] = []
    for source, param in zip(sources, params):
        lowering.b.at = source.at
        try:
            if source.type.kind == "memref":
                values.append(file.types.memref(lowering.b, source.type, param, constants))
            else:
                values.append(scalar_value(lowering, source.type, param))
        except SourceError as error:
            raise error.locate(source.at) from None
    with file.inside(op, op):
        lower_body(lowering, op, values)
    return lowering.b.finish()


def argument_attributes(op: Operation, position: int) -> dict[str, Any]:
    listed = op.attribute("arg_attrs", list, [])
    return listed[position] if position < len(listed) and isinstance(listed[position], dict) else {}


def stated_binding(attributes: dict[str, Any], position: int) -> tuple[int, int]:
    """The set and binding of the argument with these attributes. By default, set 0 and its position."""
    match getattr(attributes.get("spirv.interface_var_abi"), "items", None):
        case None:
            return 0, position
        case [first, second, *_] if all(isinstance(n, int) and 0 <= n < 1 << 32 for n in map(plain, (first, second))):
            return plain(first), plain(second)
    raise SourceError("expected #spirv.interface_var_abi<(set, binding)>")


def describe_argument(file: FileLowering, op: Operation, position: int, source: SourceValue) -> Argument:
    type = source.type
    is_buffer = source.type.kind == "memref"
    element, count = file.types.passed(type)
    attributes = argument_attributes(op, position)
    if is_buffer and space_of(type) != ir.BUFFER:
        raise SourceError(
            f"a host cannot pass {type}; declare this memory in the kernel's workgroup(...) or private(...)"
        )
    if file.target.api == "opencl":
        storage = "pointer" if is_buffer else "value"
    else:
        pushed = file.options.scalars == "push-constants" and not is_buffer and count == 1
        storage = "push_constant" if pushed else "storage_buffer"
    set, binding = stated_binding(attributes, position)
    layout = strided_layout(memory_type(type))
    is_bool = file.types.scalars(type.element if is_buffer else type)[0] is ir.BOOL
    return Argument(
        name=file.name_of(source),
        kind="buffer" if is_buffer else "scalar",
        type=type.name,
        element="i1" if is_bool else element.name,
        element_count=count,
        shape=memory_type(type).shape if is_buffer else (),
        offset=layout.offset if layout else 0,
        strides=layout.strides if layout else None,
        restrict=is_buffer and (file.options.restrict or "llvm.noalias" in attributes),
        storage=storage,
        set=set,
        binding=binding,
    )


def param_type(file: FileLowering, type: SourceType, argument: Argument) -> ir.Type:
    """The type of the IR's parameter for an argument."""
    element, count = file.types.passed(type)
    if argument.storage == "push_constant":
        return element if element.bits >= 32 else ir.I32  # a narrower push constant would need a capability
    if argument.storage != "value":
        return ir.elements_pointer(element, 0, ir.BUFFER)
    if count not in (1, 2, 4, 8, 16):
        raise SourceError(f"OpenCL cannot pass {type} by value at its packed size; pass it in a memref")
    return element if count == 1 else ir.vector(element, count)


def scalar_value(lowering: Lowering, type: SourceType, param: Value) -> Any:
    """The lowered value of an argument that is no memref, from the IR's parameter for it."""
    b = lowering.b
    types = lowering.types
    if param.type.kind == "pointer":
        return memory.load(b, types, type, param, types.index_constant(0))
    stored = types.passed(type)[0]
    parts = scalars_in_packed(b, param)
    if parts[0].type is not stored:  # a narrow push constant
        parts = [b.convert("bitcast", b.resize(param, ir.integer(stored.bits)), stored)]
    return lowering.unflatten([type], [memory.from_memory(b, part, types.scalars(type)[0]) for part in parts])[0]


def check_bindings(arguments: Sequence[Argument], sources: Sequence[SourceValue]) -> None:
    taken: dict[tuple[int, int], SourceValue] = {}
    for argument, source in zip(arguments, sources):
        if argument.storage == "storage_buffer":
            first = taken.setdefault((argument.set, argument.binding), source)
            if first is not source:
                message = f"two arguments have set {argument.set}, binding {argument.binding}"
                raise SourceError(message, source.at, [("the other is here", first.at)])


def with_constants(file: FileLowering, arguments: Sequence[Argument], sources: Sequence[SourceValue]) -> Kernel:
    """The kernel with these arguments. Its push constants are each `?` of the memrefs, and then the pushed scalars."""
    constants = []
    end = 0
    for i, source in enumerate(sources):
        if source.type.kind == "memref":
            for unknown in unknowns(source.type):
                constants.append(Constant(i, unknown.role, unknown.dimension, byte_offset=end))
                end += ir.size_of(file.types.index)
    placed = []
    for argument, source in zip(arguments, sources):
        if argument.storage == "push_constant":
            size = ir.size_of(param_type(file, source.type, argument))
            argument = argument._replace(byte_offset=round_up(end, size))
            end = argument.byte_offset + size
        placed.append(argument)
    return Kernel(tuple(placed), tuple(constants), end)


def stated_sizes(op: Operation) -> tuple[Size3 | None, int | None]:
    """The workgroup size and the subgroup size in a function's `spirv.entry_point_abi`."""
    abi = op.attrs.get("spirv.entry_point_abi")
    if isinstance(abi, DialectAttribute):
        abi = abi.fields
    fields = abi if isinstance(abi, dict) else {}
    size, subgroup = _size(op, "workgroup_size", fields.get("workgroup_size")), plain(fields.get("subgroup_size"))
    if subgroup is not None and subgroup not in SUBGROUP_SIZES:
        raise op.error("needs a power of two up to 128 as 'subgroup_size'")
    return size, None if subgroup is None else int(subgroup)


def with_workgroup_size(file: FileLowering, op: Operation, kernel: Kernel, fallback: Size3 | None = None) -> Kernel:
    """Adds what the attributes of the function `op`, or else the options, say about its launch.

    If neither gives a size and there is no `fallback`, the host chooses it.
    """
    stated, subgroup = stated_sizes(op)
    size = stated or known_size(op, "known_block_size")
    size = size or file.options.workgroup_size or fallback
    x, y, z = size or _default_size(file)
    op.require(x and y and z, "cannot have a workgroup size of 0")
    if x * y * z > limits.WORKGROUP_INVOCATIONS:
        raise op.error(f"has a workgroup above the limit of {limits.WORKGROUP_INVOCATIONS:,} invocations")
    return kernel._replace(
        workgroup_size=(x, y, z),
        size_ids=(None, None, None) if size else SIZE_IDS,
        known_grid_size=known_size(op, "known_grid_size"),
        subgroup_size=subgroup,
    )


def warn_of_shared_sizes(file: FileLowering, functions: Sequence[Function]) -> None:
    """A host may think that a sized kernel needs nothing from it. See `back.spirv.launch_constants`."""
    kernels = [(function, function.kernel) for function in functions if function.kernel]
    unsized = next((function for function, kernel in kernels if not kernel.sized), None)
    sizes = {kernel.workgroup_size for _, kernel in kernels if kernel.sized}
    if unsized and len(sizes) > 1 and file.target.api == "vulkan":
        message = (
            f"the host chooses the workgroup size of '{unsized.name}', and on Vulkan that applies to all kernels of "
            "the file. spvforge's runtime sets each kernel's own; other Vulkan code must set the reflection's "
            "specialization_constants. To avoid that, state this size, or pass --workgroup-size"
        )
        file.warn(message, unsized.at)


def _default_size(file: FileLowering) -> Size3:
    """The size of a workgroup that the host chooses, for a host that does not. On Vulkan, `--spec` can set it."""
    if file.target.api != "vulkan":
        return 1, 1, 1
    x, y, z = (specified(file.options, id, constant(ir.I32, 1)).literal for id in SIZE_IDS)
    return x, y, z


def known_size(op: Operation, name: str) -> Size3 | None:
    return _size(op, name, op.attrs.get(name, op.attrs.get(f"gpu.{name}")))


def _size(op: Operation, name: str, attribute: Any) -> Size3 | None:
    """Up to three sizes, filled up with ones. None if `attribute` is absent or empty."""
    sizes = plain(attribute)
    if sizes is None or sizes == ():
        return None
    valid = isinstance(sizes, tuple) and len(sizes) <= 3 and all(isinstance(n, int) and 0 < n < 1 << 32 for n in sizes)
    op.require(valid, f"needs up to three positive integers as '{name}'")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


KERNEL = RootKind(name=lambda file, op: op.attribute("sym_name", str), lower=lower_kernel, is_kernel=True)
