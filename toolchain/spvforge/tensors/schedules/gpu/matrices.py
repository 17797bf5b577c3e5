"""The schedule of a product of `f16` that is summed in `f32`, for a GPU with cooperative matrices.

Each subgroup keeps two by two matrices of totals. Those leave through workgroup memory, where their elements have
known places.
"""

from functools import partial
from itertools import product

from spvforge.ir import types
from spvforge.ir.attributes import Order, Signs
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import F16, F32, I32, Type
from spvforge.target import Target
from spvforge.tensors import build
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import Contraction
from spvforge.tensors.schedules.gpu.slices import DEPTH, Blocks, Slice

_SUBGROUP_SIZES = (8, 16, 32, 64)
_CORNERS = tuple(product((0, 1), repeat=2))


def _subgroup_size(target: Target) -> int:
    return (target.limit("subgroup_size") or (0,))[0]


def suits_matrices(target: Target, accesses: Accesses, contraction: Contraction) -> bool:
    factors, sides = contraction.factors(), (contraction.rows, contraction.columns)
    return (
        target.states("CooperativeMatrixKHR")
        and target.allows("Float16")
        and _subgroup_size(target) in _SUBGROUP_SIZES
        and factors is not None
        and all(factor.op == "fpext" and (factor.args[0].type, factor.type) == (F16, F32) for factor in factors)
        and all(accesses.extent(*side.loops) >= DEPTH for side in sides)
    )


def _read(b: Builder, type: Type, slice: Slice, start: Value) -> Value:
    block = b.block([I32], lambda at: [b.load(b.access(slice.memory[0], b("add", b.resize(start, I32), at[0])))])
    return b.nest("matrix_read", [constant(I32, slice.pitch)], [block], [type], Order(type.use == "A"))[0]


def _write(b: Builder, matrix: Value, memory: Value, start: Value) -> None:
    block = b.block([I32, F32], lambda at: b.store(b.access(memory, b("add", b.resize(start, I32), at[0])), at[1]))
    b.nest("matrix_write", [matrix, constant(I32, matrix.type.shape[1])], [block], [], Order(False))


def by_matrices(code: Bufferize, space: Space, accesses: Accesses, contraction: Contraction) -> None:
    """Builds the kernel. Devices with subgroups of 32 or more have matrices of 16 by 16, and others of 8 by 8."""
    b, lanes = code.b, _subgroup_size(code.target)
    edge = 16 if lanes >= 32 else 8
    down = 1 if lanes == 64 else 2  # a workgroup has this many subgroups down, and two across
    halves = [side._replace(values=[side.values[0].args[0]]) for side in (contraction.rows, contraction.columns)]
    narrow = contraction._replace(rows=halves[0], columns=halves[1])
    blocks = Blocks(code, space, accesses, narrow, (2 * down * edge, 4 * edge), 2 * down * lanes, lambda type: type)
    left, right = types.matrix(F16, edge, edge, "A"), types.matrix(F16, edge, edge, "B")
    sums = types.matrix(F32, edge, edge, "Accumulator")

    def first_of(part: Value, matrix: Value | int) -> Value:
        return b("mul", b("add", b("mul", part, 2), matrix), edge)

    def split(number: Value, *sizes: int) -> list[Value]:
        return build.delinearize(b, number, [*map(code.index, sizes)])

    def block(rows: Slice, columns: Slice, invocation: Value) -> None:
        subgroup = b.resize(b.builtin("SubgroupId", None, I32), code.index_type)
        y, x = split(subgroup, down, 2)
        memory = blocks.shared(F32, 2 * down * edge * edge)

        def multiply(_: Value, totals: Values) -> Values:
            for depth in range(0, DEPTH, edge):
                tall = [_read(b, left, rows, b("add", first_of(y, n), depth * rows.pitch)) for n in (0, 1)]
                wide = [_read(b, right, columns, b("add", first_of(x, n), depth * columns.pitch)) for n in (0, 1)]
                operands = [(tall[i], wide[j], total) for (i, j), total in zip(_CORNERS, totals)]
                totals = [b.effect("matrix_multiply", sums, each, Signs()) for each in operands]
            return totals

        def finish_element(corner: Value, at: list[Value], _: Values) -> None:
            place = b("add", b("mul", at[0], 2 * down * lanes), invocation)
            (i, j), (part_y, part_x, r, c) = split(corner, 2, 2), split(place, down, 2, edge, edge)
            row, column = b("add", first_of(part_y, i), r), b("add", first_of(part_x, j), c)
            total = b("fadd", blocks.initial(rows, row, columns, column)[0], b.load(b.access(memory, place)))
            blocks.within(rows, row, lambda: blocks.within(columns, column, lambda: blocks.finish([total])))

        def finish_corner(at: list[Value], totals: list[Value]) -> Values:
            _write(b, totals[0], memory, b("mul", subgroup, edge * edge))
            blocks.barrier()
            code.loops([code.index(edge * edge // lanes)], (), partial(finish_element, at[0]))
            blocks.barrier()
            return totals[1:] + totals[:1]

        zeros = [b.pure("matrix_splat", sums, (constant(F32, 0),))] * len(_CORNERS)
        totals = blocks.through_slices(
            [rows, columns], invocation, lambda v, exists: b.select(exists, v, 0), zeros, multiply
        )
        code.loops([code.index(len(_CORNERS))], totals, finish_corner)

    blocks.launch(block)
