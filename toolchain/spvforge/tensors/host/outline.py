"""Makes a kernel of each `launch`, and leaves a `dispatch` of it. Equal kernels are made once.

    launch %grid, %size { ... %buffer ... %n ... }      ->      dispatch @map.1 %grid, %size, %buffer, %n
                                                                kernel @map.1(%buffer, %n) { ... }

A kernel's arguments are the buffers and scalars of the host that its body uses.
"""

from spvforge.ir import types
from spvforge.ir.attributes import Launch
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.interface import Argument, Kernel
from spvforge.ir.layout import round_up
from spvforge.ir.nodes import Function, Module, Nest, Value, captured, constant, instructions_in, root_of
from spvforge.ir.ops import WRITES
from spvforge.ir.printer import print_module
from spvforge.ir.program_rules import is_buffer
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, I32, VOID, Type, scalar_of
from spvforge.tensors.build import PLAIN_DIVISIONS
from spvforge.tensors.integer_pairs import pair_dot

_MOST_PUSHED_BYTES = 128  # all that Vulkan promises
_OWN = ("variable", "global", "spec")


class _PlainArithmetic(Rewriter):
    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "pair_dot":
            return pair_dot(self.b, *args)
        return self.b(PLAIN_DIVISIONS[old.op], *args) if old.op in PLAIN_DIVISIONS else super().instruction(old, args)


class _KernelBody(_PlainArithmetic):
    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return old if old.op == "needs_memory" else super().instruction(old, args)


class Outline(_PlainArithmetic):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._kernels: dict[str, Function] = {}  # by their text

    def applies(self, function: Function) -> bool:
        return function.program is not None

    def run(self) -> Module:
        module = super().run()
        return module._replace(functions=[*module.functions, *self._kernels.values()])

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "launch":
            return super().nest(old, args)
        addresses: dict[Value, None] = {}
        inputs: dict[Value, None] = {}
        for value in captured(old):
            _note(value, addresses, inputs)
        if memory := _dynamic_memory(old):
            inputs[memory] = None
        kernel = self._kernel(old, list(addresses), list(inputs))
        passed = [_widened(self.b, value) for value in self.operands(inputs)]
        places = _places(old) if self.module.keeps_places else ()
        launch = old.attribute(Launch)._replace(name=kernel.name, places=places)
        self.b.effect("dispatch", VOID, (*args, *passed), launch)
        return ()

    def _kernel(self, launch: Nest, addresses: list[Value], inputs: list[Value]) -> Function:
        interface = self._interface(launch, inputs)
        param_types = [_parameter_type(value.type, argument) for value, argument in zip(inputs, interface.arguments)]
        function = Function("kernel", param_types, (), "kernel", interface, launch.at)
        function.names = self.b.function.names
        body = _KernelBody(self.module)
        b = body.b = Builder(function)
        body.values.update(
            (value, _received(b, param, value.type)) for value, param in zip(inputs, function.block.params)
        )
        body.copy([*addresses, *launch.blocks[0].body])
        b.finish()
        kernel = self._kernels.setdefault(print_module(self.module._replace(functions=[function])), function)
        if kernel is function:
            kernel.name = f"{launch.attribute(Launch).name}.{len(self._kernels)}"
        return kernel

    def _interface(self, launch: Nest, inputs: list[Value]) -> Kernel:
        is_opencl, are_distinct = self.target.api == "opencl", _are_distinct(launch, inputs)
        arguments, pushed, memory = [], 0, _dynamic_memory(launch)
        for i, value in enumerate(inputs):
            scalar = value.type.element.element if is_buffer(value.type) else _passed_type(value.type)
            argument = Argument(f"arg{i}", "scalar", scalar.name, scalar.name, binding=i)
            start = round_up(pushed, types.size_of(scalar))
            if is_buffer(value.type):
                argument = argument._replace(
                    kind="buffer", type=f"memref<?x{scalar}>", shape=(None,), restrict=are_distinct
                )
                argument = argument._replace(storage="pointer") if is_opencl else argument
            elif is_opencl or value is memory:
                argument = argument._replace(storage="value")
            elif start + types.size_of(scalar) <= _MOST_PUSHED_BYTES:
                argument = argument._replace(storage="push_constant", byte_offset=start)
                pushed = start + types.size_of(scalar)
            arguments.append(argument)
        kernel = Kernel(
            tuple(arguments), (), pushed, subgroup_size=launch.attribute(Launch).subgroup_size, internal=True
        )
        kernel = kernel._replace(dynamic_memory=inputs.index(memory) if memory else None)
        x, y, z = launch.args[3:6]
        if x.op == y.op == z.op == "const":
            return kernel._replace(workgroup_size=(x.literal, y.literal, z.literal))
        return kernel._replace(size_ids=(0, 1, 2))


def _places(launch: Nest) -> tuple[int, ...]:
    return tuple(sorted({value.at for value in (launch, *instructions_in(launch.blocks[0])) if value.at >= 0}))


def _dynamic_memory(launch: Nest) -> Value | None:
    return next((value.args[0] for value in instructions_in(launch.blocks[0]) if value.op == "needs_memory"), None)


def _note(value: Value, addresses: dict[Value, None], inputs: dict[Value, None]) -> None:
    """Adds a value that a kernel uses to its inputs. An address cannot be passed, so the kernel computes it again."""
    if value.op in ("access", "generic", "view"):
        for operand in value.args:
            _note(operand, addresses, inputs)
        addresses[value] = None
    elif value.op not in (*_OWN, "const", "undef"):
        inputs[value] = None


def _are_distinct(launch: Nest, inputs: list[Value]) -> bool:
    """Whether no buffer that the kernel writes can be another of its inputs too."""
    if any(value.type.space == types.GENERIC or value.op == "reinterpret" for value in inputs):
        return False
    writes = [value for value in instructions_in(launch.blocks[0]) if value.op in WRITES]
    written = {
        root_of(value.args[0]) for value in writes if scalar_of(value.args[0].type).space in (BUFFER, types.GENERIC)
    }
    return all(buffer.op in ("new_buffer", "unique") for buffer in written)


def _passed_type(scalar: Type) -> Type:
    if scalar.bits in (32, 64):
        return scalar
    return I32 if scalar.bits < 32 else types.I64


def _widened(b: Builder, value: Value) -> Value:
    if is_buffer(value.type) or _passed_type(value.type) is value.type:
        return value
    return b.resize(b.bits(value), _passed_type(value.type))


def _parameter_type(type: Type, argument: Argument) -> Type:
    if is_buffer(type):
        return types.elements_pointer(type.element.element, 0, types.BUFFER)
    return types.buffer(_passed_type(type)) if argument.storage == "storage_buffer" else _passed_type(type)


def _received(b: Builder, param: Value, type: Type) -> Value:
    if is_buffer(type):
        return param if type.space == BUFFER else b.generic(param)
    passed = b.load(b.access(param, constant(I32, 0))) if is_buffer(param.type) else param
    return passed if passed.type is type else compound.from_low_bits(b, passed, type)
