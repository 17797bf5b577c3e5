"""From source text or a SPIR-V binary to the IR."""
