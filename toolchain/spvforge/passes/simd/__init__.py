"""Runs the invocations of a kernel in the lanes of a CPU's vectors. docs/cpu.md describes the result.

A *gang* is the invocations that run together, in lock step, as in ispc (Pharr and Mark, 2012). A *mask* is a vector of
`i1` that has the gang's active lanes, and None stands for all of them.

Analysis   `strides`: how values differ from lane to lane. `runs`: which accesses of one lane are neighbours.
           `trips`: how often a loop runs.
Decision   `plan`: along which id, and in how many lanes, by the estimates of `timing`.
Any code   `vectorize` walks a block's control flow, with `guards`. `arithmetic` and `memory` widen its instructions,
           with `transposes`, and `gang` keeps what they have built.
Kernels    `prepare` and `unroll` come first, and `grid` builds the loops over the grid. `pipeline` has the order.
"""
