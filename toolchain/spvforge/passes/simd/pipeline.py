"""The passes of an object, in order: those of the `.ll`, and around them those for a CPU with vectors."""

from collections.abc import Callable
from functools import partial

from spvforge.ir.nodes import Module
from spvforge.passes.control.structure import Structure
from spvforge.passes.math.lanes import LaneMath
from spvforge.passes.memory.promote import Promote
from spvforge.passes.numbers.half_floats import ConvertedHalfFloats
from spvforge.passes.pipeline import CPU, Pass, rewrite
from spvforge.passes.simd.grid import Gangs
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.prepare import Prepare, inline_small_kernels
from spvforge.passes.simd.rounds import UnrollRounds
from spvforge.passes.simd.unroll import UnrollRows
from spvforge.passes.vectors import split


def for_object(machine: Vectors) -> tuple[Pass, ...]:
    if not machine.lanes:
        return CPU
    halves = rewrite("cpu-half-floats", ConvertedHalfFloats)
    return (
        Pass("simd-inline", _with_kernels(inline_small_kernels)),
        Pass("simd-structure", _with_kernels(lambda module: Structure(module).run())),
        Pass("simd-split", split.for_simd),
        Pass("simd-promote", _with_kernels(lambda module: Promote(module).run())),
        rewrite("simd-prepare", Prepare),
        *(halves if machine.halves and step.name == halves.name else step for step in CPU),
        rewrite("lane-math", partial(LaneMath, has_fma=machine.fma, has_rounding=machine.rounding)),
        rewrite("simd-rounds", UnrollRounds),
        rewrite("simd-unroll", partial(UnrollRows, machine=machine)),
        rewrite("simd", partial(Gangs, machine=machine)),
    )


def _with_kernels(apply: Callable[[Module], Module]) -> Callable[[Module], Module]:
    """A library has no gangs to prepare for."""
    return lambda module: apply(module) if any(function.kernel for function in module.functions) else module
