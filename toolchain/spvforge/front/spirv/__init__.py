"""SPIR-V as input. `text` and `binary` read its two forms into one tree, and `lower` says what that means."""
