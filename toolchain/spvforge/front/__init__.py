"""From source text or a SPIR-V binary to the IR. `reader` is the way in."""
