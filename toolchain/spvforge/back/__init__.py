"""The writers. Each takes what the passes have made legal, and only writes it."""
