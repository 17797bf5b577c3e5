"""The devices that Python can run kernels on, and the optional packages that this needs."""

from importlib.util import find_spec

from spvforge.diagnostics import DeviceError

DEVICES = ("cpu", "vulkan")


def require_host_extra() -> None:
    """Call it before importing the other modules of this folder. Raises DeviceError."""
    if not (find_spec("numpy") and find_spec("llvmlite")):
        raise DeviceError("running kernels needs NumPy and llvmlite; install spvforge with its extra 'host'")
