"""Passes over the host function, once its tensors are buffers."""
