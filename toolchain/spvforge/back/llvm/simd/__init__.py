"""Runs the invocations of a kernel in the lanes of a CPU's vectors. docs/cpu.md describes the result.

A *gang* is the invocations that run together, in lock step, as in ispc (Pharr and Mark, 2012). `strides` finds how
values differ from lane to lane and `plan` chooses the gangs, by the estimates of `timing`. The writer is built up in
layers: `lanes` has the arithmetic, `memory` the loads and stores, `guards` and `masks` the control flow, and `gangs`
the loops over the grid.
"""
