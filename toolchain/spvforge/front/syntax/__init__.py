"""Reads MLIR text into a tree of operations. Each op's custom form is read by its dialect's `Rule`."""
