"""The schedule of a kernel whose elements share nothing: the lanes go across its last dimensions."""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build, costs
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.schedules.cpu import blocks, plans
from spvforge.tensors.schedules.cpu.lanes import Lanes
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.invocations import kernel_name

BLOCK_COST = 1 << 16  # instructions of single elements, in a block
_CHEAP = 12  # instructions, up to which a loop's own are worth sharing between two vectors
_LEAST_PEELED = 4  # vectors in a row
_STRIP = 16  # elements of a row that a transposition writes before it turns to the next row, which shares their lines
_STRIP_ROWS = 256


def lane_loops(accesses: Accesses, registers: Registers) -> list[Value]:
    return accesses.merged(accesses.block.params, least=registers.lanes // 2)


def _vectors_at_once(accesses: Accesses, cost: int) -> int:
    """How many registers of elements one step of the loop takes."""
    if accesses.folds:
        return 4  # to hide the latency of each total
    return 2 if cost <= _CHEAP else 1


def by_vectors(code: Bufferize, space: Space, accesses: Accesses, registers: Registers) -> None:
    b, loops, cost = code.b, lane_loops(accesses, registers), 1 + costs.block_cost(space.block)
    rank, last = len(space.sizes) - len(loops), accesses.moving(loops)[-1]
    gathers = [read for read in accesses.reads if read.steps.get(last, 0) not in (0, 1)]
    lanes = plans.lanes_for(registers, space.block.exit.args)
    vectors = 1 if gathers else _vectors_at_once(accesses, cost)
    width = plans.vector_width(accesses, accesses.moving(loops), lanes, vectors * lanes)
    piece = max(1, BLOCK_COST // cost // width)  # in vectors
    rows = max(1, BLOCK_COST // cost // accesses.extent(*loops))
    if any(read.steps.get(loop) == 1 for read in gathers for loop in space.block.params[:rank]):
        piece, rows = max(1, _STRIP // width), _STRIP_ROWS
    row_count, length = (build.product(b, sizes, code.index_type) for sizes in (space.sizes[:rank], space.sizes[rank:]))
    whole = blocks.whole_vectors(code, length, width)
    piece_count = b("umax", code.pieces(whole, piece), 1)
    is_guarded = any(read.is_guarded and last in read.steps for read in accesses.reads)
    peels = is_guarded and not accesses.folds and piece_count.is_literal(1) and whole.literal >= _LEAST_PEELED

    def block(piece_id: Value, rows_id: Value) -> None:
        def row(number: Value) -> None:
            outer = build.delinearize(b, number, space.sizes[:rank])

            def element(position: Value, _: Values) -> None:
                indices = outer + build.delinearize(b, position, space.sizes[rank:])
                code.evaluate(space.block, indices)
                code.finish(space, indices)

            def step(lanes: Lanes, _: Values = ()) -> Values:
                return lanes.run(element)

            def with_vector(number: Value) -> None:
                step(blocks.vector_at(code, number, width))

            if peels:  # The guards of a padding or a roll then fold away between the two ends.
                code.loops([b("sub", whole, 2)], (), lambda at, _: with_vector(b("add", at[0], 1)))
                code.loops([code.index(2)], (), lambda at, _: with_vector(b("mul", at[0], b("sub", whole, 1))))
            elif not whole.is_literal(0):
                blocks.for_piece(code, whole, piece_id, piece, with_vector)
            is_last = b("eq", piece_id, b("sub", piece_count, 1))
            b.if_(is_last, lambda: blocks.last_vector(code, length, width, (), step))

        blocks.for_piece(code, row_count, rows_id, rows, row)

    blocks.for_blocks(code, space, kernel_name(space), [piece_count, code.pieces(row_count, rows)], block)
