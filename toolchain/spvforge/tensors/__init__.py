"""The tensor IR, and its way down to kernels and a host function.

A program is one function of the kernel IR, with a few more ops. A tensor is a value that never changes:

- `generate` makes tensors from a scalar body, which gets the indices of one element. A body reads other tensors with
  `element`, and reduces with `fold`. So an op that only moves data is a body that computes indices, and fusion is
  inlining. A matmul or a convolution is known by its indices alone.
- `update` gives changed copies of buffers. Its body is host code, with `parallel` loops that store. Sorts, scans and
  scatters are built so. The copy is made only if something else still needs the original.
- Control flow carries buffers and sizes, never tensors: `buffer_of` and `stored` convert.
- `forall` is a loop of host code whose steps are independent. `loops` finds those, and makes kernels of them.

`build` is what a front end calls, and `pipeline` has the way down.
"""
