"""Builds kernels and programs for other platforms, and runs them under emulators: `./dev cross`."""
