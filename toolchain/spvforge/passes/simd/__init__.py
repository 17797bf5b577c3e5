"""Passes that run a kernel's invocations in the lanes of a CPU's vectors."""
