"""The functions of libm, built from arithmetic. `vulkan` is the pass; the other modules have its formulas."""
