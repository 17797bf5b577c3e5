"""Writes SPIR-V binaries."""
