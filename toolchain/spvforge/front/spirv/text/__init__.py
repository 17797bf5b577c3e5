"""Parses the text of the spirv dialect."""
