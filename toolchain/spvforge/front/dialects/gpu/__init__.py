"""The gpu dialect."""

PARTS = ("kernels", "collectives", "printf")
