"""Random kernels in OpenCL C, which clang compiles to SPIR-V for us and PoCL runs from their text."""
