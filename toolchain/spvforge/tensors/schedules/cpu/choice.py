"""Gives each kernel one of the CPU's schedules."""

from spvforge.ir.nodes import Block
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.dataflow import has_effects
from spvforge.tensors.schedules.cpu import plans
from spvforge.tensors.schedules.cpu.lanes import can_widen, is_lane_type
from spvforge.tensors.schedules.cpu.maps import by_vectors, lane_loops
from spvforge.tensors.schedules.cpu.reductions import by_rows
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.cpu.tiles import by_tiles
from spvforge.tensors.schedules.invocations import by_invocations


def suits_vectors(block: Block) -> bool:
    results = block.exit.args
    return not has_effects(block.body) and bool(results) and all(is_lane_type(value.type) for value in results)


def for_cpus(registers: Registers, code: Bufferize, space: Space) -> None:
    """Chooses a schedule and builds the kernel.

    What has effects or loops of its own is left to the SIMD across invocations that any kernel gets.
    """
    block = space.block
    if not suits_vectors(block):
        by_invocations(code, space)
        return
    accesses = Accesses(block, space.sizes)
    has_lanes = bool(accesses.moving(block.params))
    if plans.goes_along(accesses, (), registers):
        by_rows(code, space, accesses, registers)
    elif has_lanes and plans.is_tiled(accesses) and can_widen(block.body, block.params[-1:]):
        by_tiles(code, space, accesses, registers)
    elif has_lanes and can_widen(block.body, lane_loops(accesses, registers)):
        by_vectors(code, space, accesses, registers)
    elif block in code.origins:
        code.in_loops(space)
    else:
        by_invocations(code, space)
