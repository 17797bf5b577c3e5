"""The schedules for CPUs. A workgroup is one invocation, which computes a block of elements in vectors."""
