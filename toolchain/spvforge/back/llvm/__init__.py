"""Writes LLVM IR for the CPU, and turns it into objects through llvmlite."""
