"""Scans, sorts, scatters and Fourier transforms, for any front end. Each is host code, on tensors of one shape.

All give the same result from run to run, and no invocation loops for longer than a driver allows.
"""
