"""From the loops of host code to kernels.

A `forall` is a loop whose steps may run in any order, and whose body is still host code: it may allocate, compute
tensors and hold further loops. `parallelize` makes one of each plain loop for which `conflicts` can prove that.
`distribute` then makes kernels of each `forall`, as `stages` plans them.
"""
