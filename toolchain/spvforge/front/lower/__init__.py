"""Lowers the parsed tree to the kernel IR. What is particular to an op is in `dialects`."""
