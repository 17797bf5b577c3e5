"""Sources in GLSL and OpenCL C, which a front compiler translates to SPIR-V before ours sees them.

A `Snapshot` holds all that the front compiler may read. It is hashed for the cache, and it is what gets compiled.
"""
