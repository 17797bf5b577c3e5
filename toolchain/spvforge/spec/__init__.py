"""What is generated from Khronos's grammar for SPIR-V, and from MLIR's headers."""
