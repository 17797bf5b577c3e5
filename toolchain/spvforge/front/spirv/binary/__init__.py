"""Reads a SPIR-V binary into the tree that the spirv dialect's text gives. A place is the index of a word."""
