"""The memref dialect."""

PARTS = ("access", "views", "allocation", "globals", "atomics")
