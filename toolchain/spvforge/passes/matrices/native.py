"""Prepares a kernel's matrices for SPV_KHR_cooperative_matrix, if the target has that and all of their types.

    matrix_read %stride { (%offset): yield load (access %a, %start + %offset) }
        =>  matrix_load (access %a, %start), %stride

Each matrix must also lie in plain memory of its own element type, and not be known to be misaligned. Otherwise the
kernel is left for `emulation`.
Afterwards such a kernel has no `matrix_read`, `matrix_write`, `matrix_map`, `matrix_extract` or `matrix_insert`.
"""

import math

from spvforge.ir import types
from spvforge.ir.analysis.alignment import Alignments
from spvforge.ir.attributes import Conversion, Order
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, constant, instructions_in, undefined
from spvforge.ir.ops import ATOMIC, CONVERT, MATRIX, PURE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BF16, BUFFER, I32, WORKGROUP, Type
from spvforge.passes.memory.storage import can_store
from spvforge.target import Target

_MOST_ALIGNMENT = 16  # bytes


def _has_type(target: Target, scalar: Type) -> bool:
    if scalar.bits == 32:
        return True
    return scalar is not BF16 and target.allows(types.capability_of(scalar))


def _conversion(block: Block) -> Value | None:
    """The block's only instruction, if that converts its only parameter."""
    (result,) = block.exit.args
    is_alone = block.body == [result] and result.op in CONVERT and list(result.args) == block.params
    return result if is_alone else None


def _plain_access(block: Block, alignments: Alignments) -> Value | None:
    """The load or store that is all that `block` does, if its parameter is just added to the index."""
    effects = [value for value in block.body if value.op not in PURE]
    if len(effects) != 1 or effects[0].op not in ("load", "store") or effects[0].args[0].op != "access":
        return None
    (access,), (offset, *element) = effects, block.params
    root, *path, index = access.args[0].args
    varying = {offset}
    for value in block.body:
        if not varying.isdisjoint(value.args):
            varying.add(value)
    moving = [(term, factor) for term, factor in alignments.sum(index).terms if term in varying]
    is_added = [(term.args[0] if term.op in ("zext", "sext") else term, factor) for term, factor in moving]
    is_unchanged = list(access.args[1:]) == element and block.exit.args == (() if element else (access,))
    in_array = root.op in ("param", "global") and root.type.space in (BUFFER, WORKGROUP) and not varying & {*path}
    return access if is_unchanged and in_array and is_added == [(offset, 1)] else None


def _is_misaligned(nest: Nest, access: Value, alignments: Alignments) -> bool:
    """Whether a line is known to break Vulkan's rule: it starts at a multiple of its size or 16 bytes, if less."""
    matrix = (nest.results if nest.op == "matrix_read" else nest.args)[0].type
    size, length = types.size_of(matrix.element), matrix.shape[0 if nest.attribute(Order).by_columns else 1]
    unit, step = min(length, _MOST_ALIGNMENT // size), nest.blocks[0].params[0]

    def has_remainder(value: Value) -> bool:
        terms, offset = alignments.sum(value)
        steps = (factor * alignments.of(term) for term, factor in terms if step not in (term, *term.args))
        return offset % math.gcd(unit, *steps) != 0

    return has_remainder(nest.args[-1]) or has_remainder(access.args[0].args[-1])


class NativeMatrices(Rewriter):
    def applies(self, function: Function) -> bool:
        target = self.target
        if not function.uses_kind("matrix") or not target.states("CooperativeMatrixKHR"):
            return False
        if target.api != "vulkan" or target.spirv_minor < 3:
            return False
        alignments = Alignments(function)
        has_types = all(_has_type(target, type.element) for type in function.types if type.kind == "matrix")
        instructions = instructions_in(function.block)
        return has_types and all(self._can_be_native(value, function, alignments) for value in instructions)

    def _can_be_native(self, value: Value, function: Function, alignments: Alignments) -> bool:
        if not isinstance(value, Nest):
            return True
        if value.op == "matrix_map":  # matrices of different types may be shared out in different ways
            return all(arg.type is value.results[0].type for arg in value.args) or bool(_conversion(value.blocks[0]))
        if value.op not in ("matrix_read", "matrix_write"):
            return True
        access = _plain_access(value.blocks[0], alignments)
        if access is None or _is_misaligned(value, access, alignments):
            return False
        pointer = access.args[0].type
        if pointer.element.bits >= 32:
            return True
        is_packed = any(each.op in ATOMIC and each.args[0].type is pointer for each in instructions_in(function.block))
        return not is_packed and (pointer.space == WORKGROUP or can_store(self.target, pointer.element))

    def _in_variable(self, matrix: Value) -> Value:
        """A variable that holds the matrix. Only there can an element be chosen at run time."""
        variable = self.b.variable(matrix.type)
        self.b.store(variable, matrix)
        return variable

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "select" and old.type.kind == "matrix":  # OpSelect takes none
            return b.if_(args[0], lambda: args[1:2], lambda: args[2:])[0]
        if old.op not in ("matrix_extract", "matrix_insert"):
            return super().instruction(old, args)
        variable = self._in_variable(args[0])
        if old.op == "matrix_extract":
            return b.load(b.access(variable, args[1]))
        b.store(b.access(variable, args[1]), args[2])
        return b.load(variable)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op not in MATRIX:
            return super().nest(old, args)
        b, (block,) = self.b, old.blocks
        if old.op == "matrix_map":
            return [self._map(block, args, old.results[0].type)]
        access = next(value for value in block.body if value.op not in PURE)
        self.values[block.params[0]] = constant(I32, 0)
        self.copy(block.body[: block.body.index(access)])
        if old.op == "matrix_read":
            return [b.effect("matrix_load", old.results[0].type, (self.value(access.args[0]), *args), old.attr)]
        b.effect("matrix_store", types.VOID, (self.value(access.args[0]), *args), old.attr)
        return []

    def _map(self, block: Block, matrices: Values, type: Type) -> Value:
        b = self.b
        if matrices[0].type is not type:
            return b.pure("matrix_convert", type, (matrices[0],), Conversion(block.body[0].op))
        variables = list(map(self._in_variable, matrices))

        def step(index: Value, _: Values) -> None:
            pointers = [b.access(variable, index) for variable in variables]
            b.store(pointers[0], self.inline(block, list(map(b.load, pointers)))[0])

        b.for_((constant(I32, 0), b.pure("matrix_length", I32, (undefined(type),)), constant(I32, 1)), (), step)
        return b.load(variables[0])
