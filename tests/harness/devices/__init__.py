"""The devices that run kernels. Each lives in a process of its own, so a crash or a hang fails only one launch."""
