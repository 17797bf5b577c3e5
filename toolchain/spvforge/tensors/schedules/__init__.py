"""Schedules: how the indices of a `generate` or `parallel` become workgroups, invocations and loops."""
