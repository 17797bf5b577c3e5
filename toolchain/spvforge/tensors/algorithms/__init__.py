"""Scans, sorts and scatters, for any front end. Each is host code that works on lists of tensors of one shape.

All give the same result from run to run, and no invocation loops for longer than a driver allows.
"""
