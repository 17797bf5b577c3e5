"""Where the C runtime's sources are."""

import os

FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))), "runtime")

_COMMON = (
    "device",
    "arguments",
    "launch",
    "thread_pool",
    "cpu",
    "program",
    "program_arena",
    "program_buffers",
    "program_services",
    "program_weights",
)
_VULKAN = (
    "vulkan_loader",
    "vulkan_device",
    "vulkan_extensions",
    "vulkan_features",
    "vulkan_subgroups",
    "vulkan_matrices",
    "vulkan_requirements",
    "vulkan_pipelines",
    "vulkan_pipeline_cache",
    "vulkan_memory",
    "vulkan_recordings",
    "vulkan_batches",
    "vulkan_commands",
)


def c_sources(vulkan: bool) -> list[str]:
    """The files that a program compiles. They need no include path and no definitions."""
    back_end = _VULKAN if vulkan else ("vulkan_absent",)
    return [os.path.join(FOLDER, f"{name}.c") for name in (*_COMMON, *back_end)]
