"""What SPIR-V's types and instructions mean in the kernel IR, whether they come as the dialect or as a binary."""
