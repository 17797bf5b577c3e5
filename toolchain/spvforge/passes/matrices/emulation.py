"""Emulates cooperative matrices with long vectors.

    %m: matrix<16 x 16 x f32, Accumulator> = matrix_splat %x
        =>  for %slot below 8 { %m: long<8 x f32> = replace %m, %slot, %x }    in full subgroups of 32

The lanes of a subgroup take turns at the elements, in row-major order: those are each lane's *own*. A lane holds just
its own of an accumulator, but all of an A or a B, so a product needs nothing from other lanes. Only where a kernel
changes single elements of an A or a B do the lanes exchange those first.

Needs inlined code. Afterwards no value is a matrix, except in a kernel that `native` has prepared.
"""

import math
from collections.abc import Callable
from functools import cached_property

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.analysis.uniformity import reached_by_whole_subgroups
from spvforge.ir.attributes import Order, Scope, Signs
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound, workgroups
from spvforge.ir.nodes import Function, Module, Nest, Value, constant, instructions_in, part_at, undefined
from spvforge.ir.ops import MATRIX
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F32, I32, I64, Type
from spvforge.passes.vectors.long_vectors import LongVectors
from spvforge.target import USUAL_SUBGROUP_SIZE, Target

_BUILTINS = ("SubgroupLocalInvocationId", "SubgroupSize", "SubgroupId")


def _indexed_matrix(pointer: Value) -> Type | None:
    """The matrix of which `pointer` leads to one element, if it does."""
    if pointer.op != "access":
        return None
    type = pointer.args[0].type.element
    for index in pointer.args[1:-1]:
        type = part_at(type, index)
    return type if type.kind == "matrix" else None


def _changed_in_parts(function: Function) -> set[Type | None]:
    instructions = list(instructions_in(function.block))
    inserted: set[Type | None] = {value.type for value in instructions if value.op == "matrix_insert"}
    return inserted | {_indexed_matrix(value.args[0]) for value in instructions if value.op == "store"}


class _Lanes:
    """The invocations that share a matrix. The last subgroup of a workgroup may have fewer than the others.

    Where a target has no subgroups, they are runs of consecutive invocations, as on the CPU.
    """

    def __init__(self, b: Builder, function: Function, target: Target | None) -> None:
        kernel = function.kernel
        assert kernel
        self.are_subgroups = not target or target.allows("GroupNonUniform") or target.allows("Groups")
        size = kernel.subgroup_size or (0 if self.are_subgroups else USUAL_SUBGROUP_SIZE)
        are_full = size > 0 and kernel.sized and math.prod(kernel.workgroup_size) % size == 0
        is_opencl = target is not None and target.api == "opencl"
        id_type = I64 if is_opencl else I32
        self.fewest = size if are_full else 1
        if self.are_subgroups:
            self.own, self.count, subgroup = (b.builtin(name, None, I32) for name in _BUILTINS)
        else:
            index = workgroups.invocation_index(b, id_type)
            self.own, self.count, subgroup = b("urem", index, size), constant(I32, size), b("udiv", index, size)
        if are_full:
            self.count = constant(I32, size)
        elif not (is_opencl and self.are_subgroups):  # there, the size is already that of this subgroup
            rest = b("sub", workgroups.invocation_count(b, id_type), b("mul", subgroup, self.count))
            self.count = b("umin", self.count, rest)


class _Emulation(Rewriter):
    """Turns the matrices of one kernel into long vectors."""

    def __init__(self, module: Module, kernel: Function, for_cpu: bool) -> None:
        super().__init__(module)
        self.kernel = kernel
        self.for_cpu = for_cpu

    def applies(self, function: Function) -> bool:
        return function is self.kernel

    def body(self, old: Function, params: Values) -> Values:
        if old is self.kernel:
            self.lanes = _Lanes(self.b, old, None if self.for_cpu else self.target)
        return super().body(old, params)

    @cached_property
    def _is_exchanged(self) -> bool:
        return any(type and type.use != "Accumulator" for type in _changed_in_parts(self.kernel))

    # A lane's part of a matrix

    def _vector(self, matrix: Type) -> Type:
        lanes = self.lanes.fewest if matrix.use == "Accumulator" else 1
        return types.long_vector(matrix.element, -(-matrix.count // lanes))

    def composite_type(self, old: Type) -> Type:
        if old.kind == "matrix":
            return types.array(old.element, self._vector(old).count, 0)
        return super().composite_type(old)

    def type_of(self, old: Value) -> Type:
        return self._vector(old.type) if old.type.kind == "matrix" else super().type_of(old)

    def unplaced(self, old: Value) -> Value:
        if old.op == "aggregate" and old.type.kind == "matrix":
            return constant(self._vector(old.type), old.args[0].literal)
        return super().unplaced(old)

    def _length(self, matrix: Type) -> Value:
        """How many elements are this lane's own."""
        b, lanes = self.b, self.lanes
        if lanes.count.op == "const" and matrix.count % lanes.count.literal == 0:
            return constant(I32, matrix.count // lanes.count.literal)
        return b("udiv", b("sub", b("add", lanes.count, matrix.count - 1), lanes.own), lanes.count)

    def _own(self, index: Value) -> Value:
        """Where in the matrix this lane's element of that index lies."""
        return self.b("add", self.b("mul", index, self.lanes.count), self.lanes.own)

    def _slot(self, matrix: Type, index: Value) -> Value:
        """Where in its vector this lane's element of that index lies. An index that is too high gives some element."""
        slot = index if matrix.use == "Accumulator" else self._own(index)
        return self.b("umin", slot, self._vector(matrix).count - 1)

    def _loop_to(self, stop: Value, initial: Values, step: Callable[[Value, Values], Values | None]) -> list[Value]:
        return self.b.for_((constant(I32, 0), stop, constant(I32, 1)), initial, step)

    def _held(self, matrix: Type) -> Value:
        """How many slots of its vector this lane fills."""
        return self._length(matrix) if matrix.use == "Accumulator" else constant(I32, matrix.count)

    def _filled(self, matrix: Type, element: Callable[[Value], Value]) -> Value:
        """The vector with `element(slot)` in each slot that this lane holds."""
        type = self._vector(matrix)

        def step(slot: Value, vector: Values) -> Values:
            return [self.b.pure("replace", type, (vector[0], slot, element(slot)))]

        return self._loop_to(self._held(matrix), [undefined(type)], step)[0]

    def _pick(self, vector: Value, slot: Value) -> Value:
        return self.b.pure("pick", vector.type.element, (vector, slot))

    # Ops

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, type = self.b, old.type
        match old.op:
            case "matrix_splat":
                return self._filled(type, lambda _: args[0])
            case "matrix_length":
                return self._length(old.args[0].type)
            case "matrix_extract":
                return self._pick(args[0], self._slot(old.args[0].type, args[1]))
            case "matrix_insert":
                return b.pure("replace", args[0].type, (args[0], self._slot(type, args[1]), args[2]))
            case "matrix_multiply":
                return self._multiply(old, args)
            case "load" if type.kind == "matrix":
                return self._filled(type, lambda slot: b.load(b.access(args[0], slot)))
            case "store" if old.args[1].type.kind == "matrix":
                held = self._held(old.args[1].type)
                self._loop_to(held, (), lambda slot, _: b.store(b.access(args[0], slot), self._pick(args[1], slot)))
                return old
            case "access" if matrix := _indexed_matrix(old):
                return b.access(*args[:-1], self._slot(matrix, b.resize(args[-1], I32)))
        return super().instruction(old, args)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op not in MATRIX:
            return super().nest(old, args)
        b, (block,) = self.b, old.blocks
        type = old.args[0].type if old.op == "matrix_write" else old.results[0].type

        def offset(position: Value) -> Value:
            row, column = b("udiv", position, type.shape[1]), b("urem", position, type.shape[1])
            line, within = (column, row) if old.attribute(Order).by_columns else (row, column)
            return b("add", b("mul", line, args[-1]), within)

        def element(slot: Value) -> Value:
            if old.op == "matrix_map":
                return self.inline(block, [self._pick(vector, slot) for vector in args])[0]
            return self.inline(block, [offset(self._own(slot) if type.use == "Accumulator" else slot)])[0]

        def store(index: Value, _: Values) -> None:
            self.inline(block, [offset(self._own(index)), self._pick(args[0], self._slot(type, index))])

        if old.op != "matrix_write":
            return [self._filled(type, element)]
        # A store is one step of the whole subgroup: no lane may still be loading what it replaces, or miss it later.
        self._barrier(old)
        self._loop_to(self._length(type), (), store)
        self._barrier(old)
        return []

    @cached_property
    def _reached_by_all(self) -> set[Value]:
        return reached_by_whole_subgroups(self.kernel)

    def _barrier(self, at: Value) -> None:
        if not self.lanes.are_subgroups and at not in self._reached_by_all:
            raise SourceError("the target has no subgroups, so a whole workgroup must reach each store of a matrix")
        self.b.effect("barrier", types.VOID, attr=Scope("Subgroup" if self.lanes.are_subgroups else "Workgroup"))

    def _exchanged(self, matrix: Type, vector: Value) -> Value:
        b, lanes = self.b, self.lanes.count
        if not self._is_exchanged:
            return vector
        return self._filled(
            matrix, lambda slot: b.effect("shuffle", matrix.element, (self._pick(vector, slot), b("urem", slot, lanes)))
        )

    def _multiply(self, old: Value, args: tuple[Value, ...]) -> Value:
        """Floats are summed in at least `f32`. Integers that saturate are summed in 64 bits."""
        b, signs, scalar = self.b, old.attribute(Signs), old.type.element
        left, right = (self._exchanged(factor.type, vector) for factor, vector in zip(old.args[:2], args))
        depth, columns = old.args[1].type.shape
        is_float = scalar.kind == "float"
        widest = max([scalar, F32 if is_float else I32, *(arg.type.element for arg in old.args)], key=lambda t: t.bits)
        working = I64 if signs.saturates else widest

        def widened(vector: Value, slot: Value, is_signed: bool) -> Value:
            value = self._pick(vector, slot)
            return compound.convert_float(b, value, working) if is_float else b.resize(value, working, is_signed)

        def element(slot: Value) -> Value:
            row, column = b("udiv", self._own(slot), columns), b("urem", self._own(slot), columns)

            def step(k: Value, total: Values) -> Values:
                x = widened(left, b("add", b("mul", row, depth), k), signs.left)
                y = widened(right, b("add", b("mul", k, columns), column), signs.right)
                return [b("fadd" if is_float else "add", total[0], b("fmul" if is_float else "mul", x, y))]

            (total,) = self._loop_to(constant(I32, depth), [widened(args[2], slot, signs.accumulator)], step)
            if is_float:
                return compound.convert_float(b, total, scalar)
            if signs.saturates:
                lowest = -(1 << scalar.bits - 1) if signs.result else 0
                total = b("smin", b("smax", total, lowest), lowest + (1 << scalar.bits) - 1)
            return b.resize(total, scalar)

        if signs.saturates and scalar is I64:
            raise SourceError("a product of 64-bit matrices that saturates cannot be emulated")
        return self._filled(old.type, element)


def emulate(module: Module, function: Function, for_cpu: bool) -> Function:
    if not function.kernel:
        message = "only a kernel's cooperative matrices can be emulated, and this function is a library's"
        raise SourceError(message, function.at)
    alone = module._replace(functions=[function])
    return LongVectors(_Emulation(alone, function, for_cpu).run()).run().functions[0]
