"""Reads MLIR text into a tree of operations. It knows no dialect but builtin."""
