"""The C runtime that launches kernels, and its counterpart for NumPy arrays."""
