"""Writes a legalised module as a SPIR-V binary: its functions, and the interface of each entry point."""

from collections import Counter
from typing import NamedTuple

from spvforge.back.spirv.control_flow import BodyWriter, return_type
from spvforge.back.spirv.declarations import Declarations
from spvforge.back.spirv.launch_constants import LaunchConstants, launch_constants
from spvforge.back.spirv.sections import Words, put, string
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.analysis.coherence import coherent_buffers
from spvforge.ir.analysis.pointers import read_and_written
from spvforge.ir.attributes import Global
from spvforge.ir.interface import Kernel
from spvforge.ir.modes import RECONVERGENCE, float_controls
from spvforge.ir.nodes import DebugInfo, Function, Module, Value, all_functions, constant, operands_in
from spvforge.ir.types import I32
from spvforge.spec.opcodes import ENUMS

_MOST_PARAMETERS = 255  # SPIR-V 2.17, Universal Limits


class Binary(NamedTuple):
    data: bytes
    capabilities: list[str]
    extensions: list[str]
    launch: LaunchConstants


def write_spirv(module: Module, debug: DebugInfo | None = None) -> Binary:
    writer = _ModuleWriter(module, debug)
    for function in all_functions(module):
        try:
            writer.function(function)
        except SourceError as error:
            raise error.locate(function.at) from None
    out = writer.out
    return Binary(out.binary(), sorted(out.capabilities), sorted(out.extensions), out.launch)


class _ModuleWriter:
    def __init__(self, module: Module, debug: DebugInfo | None) -> None:
        self.module = module
        self.out = out = Declarations(module.target, launch_constants(module))
        self.functions: dict[Function, int] = {}
        self._workgroup_variables: dict[tuple[types.Type, int], int] = {}
        self.debug = debug and (debug, out.string_id(debug.path))
        if any(function.uses_kind("matrix") for function in module.functions):
            out.use_vulkan_memory_model()
        if not any(function.kernel for function in module.functions):
            out.require("Linkage", "a library")
        elif any(id is not None for id in out.launch.size_ids):
            self._host_chosen_size()

    def _host_chosen_size(self) -> None:
        out = self.out
        sizes = zip(out.launch.size_ids, out.launch.sizes)
        parts = [out.word(size) if id is None else out.specialization(id, constant(I32, size)) for id, size in sizes]
        composite = out.declare("SpecConstantComposite", *parts, type=out.types[types.vector(I32, 3)])
        out.decorate(composite, "BuiltIn", ENUMS["BuiltIn"]["WorkgroupSize"])

    def function(self, function: Function) -> None:
        out, kernel = self.out, function.kernel
        id = self.functions[function] = out.id()
        params = function.block.params
        if kernel:
            params = _opencl_parameters(function, kernel) if out.is_opencl else []
        if len(params) > _MOST_PARAMETERS:
            raise SourceError(f"this function is above SPIR-V's limit of {_MOST_PARAMETERS} parameters")
        result, param_types = out.types[return_type(function)], [out.types[param.type] for param in params]
        words = out.declarations if function.linkage == "import" else out.definitions
        put(words, "Function", result, id, 0, out.shared[("TypeFunction", result, *param_types)])
        for param, type in zip(params, param_types):
            out.values[param] = out.id()
            put(words, "FunctionParameter", type, out.values[param])
        if function.linkage in ("import", "export"):
            out.link(id, function.name, function.linkage)
        if function.linkage == "import":
            put(words, "FunctionEnd")
            return
        body = BodyWriter(out, function, self.functions, self.debug)
        put(words, "Label", body.label)
        borrowers = self._share_workgroup_variables(function)
        variables = self._variables(function, words)
        if kernel and out.is_opencl:
            self._decorate_opencl_parameters(function, kernel)
        elif kernel:
            variables += self._vulkan_arguments(body, kernel)
        body.finish(body.block(function.block))
        words += body.code
        for value in borrowers:
            del out.values[value]
        if kernel:
            # Before SPIR-V 1.4, an entry point lists only its inputs.
            self._entry_point(function, kernel, [*body.interface, *(variables if out.target.spirv_minor >= 4 else ())])
        if self.debug:
            put(out.names, "Name", id, *string(function.name))
            for param, argument in zip(function.block.params, kernel.arguments if kernel else ()):
                if argument.name and param in out.values:  # an unused push constant is never loaded
                    put(out.names, "Name", out.values[param], *string(argument.name))

    def _share_workgroup_variables(self, function: Function) -> list[Value]:
        """Gives a program's kernel the variables of earlier ones, and returns the globals that now stand for those.

        Vulkan's validation layers hold the sum over a whole module against the limit of one workgroup.
        """
        out, taken = self.out, Counter[types.Type]()
        if not (function.kernel and function.kernel.internal) or "call" in function.ops or "global" not in function.ops:
            return []
        own = [
            value
            for value in dict.fromkeys(operands_in(function.block))
            if value.op == "global" and value.type.space == types.WORKGROUP and value not in out.values
            if not value.args and not types.is_dynamic_memory(value.type)
        ]
        for value in own:
            key = value.type, taken[value.type]
            taken[value.type] += 1
            if key not in self._workgroup_variables:
                self._workgroup_variables[key] = out.variable(value.type)
            out.values[value] = self._workgroup_variables[key]
        return own

    def _variables(self, function: Function, words: Words) -> list[int]:
        """Declares the function's variables. Gives the global ones that it uses."""
        out, used = self.out, []
        for value in dict.fromkeys(operands_in(function.block)) if function.ops & {"variable", "global"} else ():
            if value.op == "variable":
                out.values[value] = out.id()
                put(words, "Variable", out.types[value.type], out.values[value], ENUMS["StorageClass"]["Function"])
            elif value.op == "global" and not (out.is_opencl and types.is_dynamic_memory(value.type)):
                used.append(out.values[value])
        return used

    def _decorate_opencl_parameters(self, function: Function, kernel: Kernel) -> None:
        for param, argument in zip(function.block.params, kernel.arguments):
            if argument.restrict or param.type.space == types.FUNCTION:
                attribute = ENUMS["FunctionParameterAttribute"]["NoAlias" if argument.restrict else "ByVal"]
                self.out.decorate(self.out.values[param], "FuncParamAttr", attribute)

    def _vulkan_arguments(self, body: BodyWriter, kernel: Kernel) -> list[int]:
        """Makes a variable for each buffer, and one for the push constants, which it loads."""
        out, function = self.out, body.function
        params = function.block.params
        coherent, views = coherent_buffers(function, kernel), _views(function)
        unchanged = _unchanged_buffers(function, kernel)
        variables, pushed = [], []
        for param, argument in zip(params, kernel.arguments):
            if argument.storage == "push_constant":
                pushed.append((argument.byte_offset, param))
                continue
            if argument.storage == "value":
                out.values[param] = out.dynamic_memory_size()
            if argument.storage in ("value", "workgroup", "unused"):
                continue
            for view in views.get(param, [param]):
                id = out.values[view] = out.variable(view.type)
                variables.append(id)
                out.decorate(id, "DescriptorSet", argument.set)
                out.decorate(id, "Binding", argument.binding)
                if argument.storage == "storage_buffer":
                    aliasing = "Restrict" if argument.restrict and len(views.get(param, ())) < 2 else "Aliased"
                    out.decorate(id, "NonWritable" if argument.kind == "scalar" else aliasing)
                    if param in unchanged:
                        out.decorate(id, "NonWritable")
                    if param in coherent or argument.coherent:
                        out.make_coherent(id)
        rest = params[len(kernel.arguments) :]
        if rest and not kernel.constants:
            out.values[rest[0]] = out.variable(rest[0].type)
            return [*variables, out.values[rest[0]]]
        pushed = [(entry.byte_offset, param) for entry, param in zip(kernel.constants, rest)] + pushed
        return [*variables, self._push_constants(body, pushed)] if pushed else variables

    def _push_constants(self, body: BodyWriter, members: list[tuple[int, Value]]) -> int:
        out = self.out
        block = types.struct(tuple(param.type for _, param in members), tuple(offset for offset, _ in members))
        variable = out.variable(types.pointer(block, types.PUSH_CONSTANT))
        used = set(operands_in(body.function.block))
        for i, (_, param) in enumerate(members):
            if param not in used:
                continue
            pointer = body.emit("AccessChain", types.pointer(param.type, types.PUSH_CONSTANT), variable, out.word(i))
            out.values[param] = body.emit("Load", param.type, pointer)
        return variable

    def _entry_point(self, function: Function, kernel: Kernel, interface: list[int]) -> None:
        out, id = self.out, self.functions[function]
        model = ENUMS["ExecutionModel"]["Kernel" if out.is_opencl else "GLCompute"]
        put(out.entry_points, "EntryPoint", model, id, *string(function.name), *interface)

        def mode(name: str, *operands: int) -> None:
            put(out.modes, "ExecutionMode", id, ENUMS["ExecutionMode"][name], *operands)

        if kernel.sized or not out.is_opencl:
            mode("LocalSize", *kernel.workgroup_size)
        if kernel.subgroup_size and kernel.least_subgroup_size and out.target.states("SubgroupDispatch"):
            out.require("SubgroupDispatch", "a subgroup size")
            mode("SubgroupSize", kernel.subgroup_size)
        if out.is_opencl and out.has_exact_arithmetic:
            mode("ContractionOff")
        for name, bits in self._modes(function, kernel):
            if name in RECONVERGENCE:
                out.require_extension(RECONVERGENCE[name], f"the execution mode {name}")
                mode(name)
            else:
                out.require(name, f"the execution mode {name}")
                mode(name, bits)

    def _modes(self, function: Function, kernel: Kernel) -> list[tuple[str, int]]:
        """The kernel's own, and the target's for each float type that it uses."""
        reached = all_functions(self.module._replace(functions=[function]))
        widths = {type.bits for each in reached for type in each.types if type.kind == "float"}
        added = [(name, bits) for bits in widths for name in float_controls(kernel, self.out.target, bits)]
        return sorted({*kernel.modes, *added})


def _unchanged_buffers(function: Function, kernel: Kernel) -> set[Value]:
    """The buffers that may be NonWritable. Mesa takes it that nothing writes those, so they must be `restrict`."""
    apart = {param for param, argument in zip(function.block.params, kernel.arguments) if argument.restrict}
    written = read_and_written(function)[1] if apart else ()
    return apart - {origin.args[0] if origin.op == "reinterpret" else origin for origin in written}


def _views(function: Function) -> dict[Value, list[Value]]:
    """For each buffer that is accessed as vectors, all the forms in which it is used. Each needs a variable."""
    views: dict[Value, list[Value]] = {}
    if "reinterpret" in function.ops:
        uses = Counter(operands_in(function.block))
        for view in (value for value in function.block.body if value.op == "reinterpret"):
            views.setdefault(view.args[0], []).append(view)
        for buffer, forms in views.items():
            if uses[buffer] > len(forms):  # it is also used as it is
                forms.append(buffer)
    return views


def _opencl_parameters(function: Function, kernel: Kernel) -> list[Value]:
    """Workgroup memory that a launch sizes is a parameter, used or not. That of `gpu.dynamic_shared_memory` is last."""
    is_sized = kernel.workgroup_arguments or kernel.dynamic_memory is not None
    used = [value for value in operands_in(function.block) if value.op == "global"] if is_sized else []
    memories = {value.attribute(Global).sized_by: value for value in used if types.is_dynamic_memory(value.type)}

    def memory(sized_by: int | None) -> Value:
        return memories.get(sized_by) or Value("param", types.elements_pointer(I32, 0, types.WORKGROUP))

    params = [memory(i) if i in kernel.workgroup_arguments else each for i, each in enumerate(function.block.params)]
    return params if kernel.dynamic_memory is None else [*params, memory(None)]
