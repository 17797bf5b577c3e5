"""Passes over what the invocations of a workgroup do together."""
