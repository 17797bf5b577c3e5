"""StableHLO that is written by hand. `tests/frameworks` has what JAX exports."""
