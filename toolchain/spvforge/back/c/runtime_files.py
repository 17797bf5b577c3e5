"""Where the C runtime's sources are."""

import os

FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))), "runtime")


def c_sources(vulkan: bool) -> list[str]:
    """The files that a program compiles. They need no include path and no definitions."""
    back_end = (
        ("vulkan_device", "vulkan_support", "vulkan_pipelines", "vulkan_commands") if vulkan else ("vulkan_absent",)
    )
    return [os.path.join(FOLDER, f"{name}.c") for name in ("device", "launch", "cpu", *back_end)]
