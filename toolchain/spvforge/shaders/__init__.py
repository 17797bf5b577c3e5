"""Vulkan shaders as they are: what a binary needs of a target and a host, read from its words without lowering it."""
