"""Random kernels without undefined behaviour, compared on every device with upstream MLIR.

A seed gives a plan, which is a tree of statements (plan.py). Any plan can be written out as a valid kernel (case.py),
so a failure shrinks by pruning its tree. Each other module adds a family of statements.
"""
