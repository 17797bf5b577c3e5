"""Lowers a program: a function that runs on the host, and launches kernels."""

from collections.abc import Iterator
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.abi.program_writes import checked_writes
from spvforge.front.lower.converter import unknowns
from spvforge.front.lower.destinations import snapshot
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.functions import function_type, lower_body
from spvforge.front.lower.layouts import memory_type, strided_layout
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import RootKind
from spvforge.front.lower.parallel_loops import HostLoops
from spvforge.front.lower.scopes import Scope
from spvforge.front.lower.tensor_values import Tensor, dynamic_sizes, from_buffer, interleaved, sizes_for
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Part
from spvforge.ir.interface import Argument, Constant, Program
from spvforge.ir.nodes import Function, Value, constant
from spvforge.tensors import build

_SHAPED = ("tensor", "memref")


def _describe(file: FileLowering, name: str, type: SourceType, is_result: bool) -> Argument:
    element = type.element if type.kind in _SHAPED else type
    held, count = file.types.passed(type) if type.kind != "tensor" else file.types.scalars(element)
    held = held if type.kind == "memref" and not is_result else ir.held_as(held)
    passed = type if is_result else memory_type(type)
    layout = None if is_result else strided_layout(passed)
    return Argument(
        name=name,
        kind="buffer" if type.kind in _SHAPED else "scalar",
        type=type.name,
        element="i1" if file.types.scalars(element)[0] is ir.BOOL else held.name,
        element_count=count,
        shape=passed.shape if type.kind in _SHAPED else (),
        offset=layout.offset if layout else 0,
        strides=layout.strides if layout else None,
        restrict=is_result or type.kind == "tensor",
    )


def _interface(file: FileLowering, op: Operation) -> Program:
    signature = function_type(op)
    sources = op.regions[0][0].args
    op.require_types(sources, signature.inputs, "its region's arguments")
    arguments = []
    for source in sources:
        try:
            arguments.append(_describe(file, file.name_of(source), source.type, is_result=False))
        except SourceError as error:
            raise error.locate(source.at) from None
    roles = [(i, *role) for i, type in enumerate(signature.inputs) if type.kind in _SHAPED for role in unknowns(type)]
    constants = [Constant(*role, byte_offset=8 * n) for n, role in enumerate(roles)]
    results = [_describe(file, f"result{i}", type, is_result=True) for i, type in enumerate(signature.outputs)]
    return Program(tuple(arguments), tuple(constants), tuple(results))


class _Boundary:
    """Reads a program's arguments, and hands over its results."""

    def __init__(self, lowering: Lowering, program: Program) -> None:
        self._lowering = lowering
        self._b = lowering.b
        self._types = lowering.types
        self._constants = self._loaded(self._addresses(program.constants_position, ir.I64, len(program.constants)))
        self._sizes = self._addresses(
            program.sizes_position, ir.I64, sum(each.shape.count(None) for each in program.results)
        )

    def _addresses(self, position: int, scalar: ir.Type, count: int) -> Iterator[Value]:
        array = self._b.pure("argument", ir.elements_pointer(scalar, 0, ir.HOST), (), Part(position))
        return iter([self._b.access(array, constant(ir.I32, i)) for i in range(count)])

    def _loaded(self, addresses: Iterator[Value]) -> Iterator[Value]:
        return iter([self._b.resize(self._b.load(address), self._types.index) for address in addresses])

    def _scalar_addresses(self, position: int, type: SourceType) -> Iterator[Value]:
        """A scalar `index` is an i64 to the caller."""
        return self._addresses(position, *((ir.I64, 1) if type.kind == "index" else self._types.passed(type)))

    def argument(self, position: int, type: SourceType) -> Any:
        b, types = self._b, self._types
        if type.kind not in _SHAPED:
            scalar = types.scalars(type)[0]
            parts = [
                build.from_memory(b, b.load(address), scalar) for address in self._scalar_addresses(position, type)
            ]
            return self._lowering.unflatten([type], parts)[0]
        if type.kind == "memref":
            base = ir.elements_pointer(types.stored(type.element)[0], 0, ir.BUFFER)
            return types.memref(b, type, b.pure("argument", base, (), Part(position)), self._constants)
        buffer = b.pure("argument", ir.buffer(types.scalars(type.element)[0]), (), Part(position))
        return from_buffer(b, types, type.element, buffer, sizes_for(types, type, self._constants))

    def result(self, position: int, type: SourceType, value: Any) -> None:
        b = self._b
        if type.kind not in _SHAPED:
            for address, part in zip(self._scalar_addresses(position, type), self._lowering.flatten([type], [value])):
                b.store(
                    address, b.resize(part, ir.I64, signed=True) if type.kind == "index" else build.to_memory(b, part)
                )
            return
        tensor: Tensor = snapshot(self._lowering, type.element, value) if type.kind == "memref" else value
        for size, address in zip(dynamic_sizes(type, tensor), self._sizes):
            b.store(address, b.resize(size, ir.I64, signed=True))
        whole = interleaved(b, self._types, tensor)
        count = build.product(b, build.sizes_of(whole), ir.I64)
        b.effect("deliver", ir.VOID, (build.buffer_of(b, whole), count), Part(position))


def _lower_program(file: FileLowering, scope: Scope, op: Operation, name: str) -> Function:
    op.require(op.regions[0], "is a program, so it needs a body")
    signature = function_type(op)
    function = Function(name, (), (), "program", at=op.at)
    program = function.program = _interface(file, op)
    lowering = Lowering(file, scope, function)
    boundary = _Boundary(lowering, program)
    arguments = [boundary.argument(position, type) for position, type in enumerate(signature.inputs)]
    with file.inside(op, op):
        returned = lower_body(lowering, op, arguments)
    for position, (type, value) in enumerate(zip(signature.outputs, returned), len(arguments)):
        boundary.result(position, type, value)
    lowering.b.finish()
    function.program = program._replace(
        written=checked_writes(file, function),
        has_state="state" in function.ops,
        plain_loops=frozenset(lowering.states[HostLoops].plain),
    )
    return function


PROGRAM = RootKind(lambda file, op: op.attribute("sym_name", str), _lower_program, is_kernel=False)
