"""The devices that Python can run kernels on, and the optional packages that this needs."""

from importlib.util import find_spec

from spvforge.config.recipe import read_count
from spvforge.diagnostics import DeviceError

DEVICES = ("cpu", "vulkan")
_MOST_THREADS = 1024  # as in thread_pool.h


def read_threads(value: object) -> int:
    if (count := read_count(value)) > _MOST_THREADS:
        raise ValueError(f"expected at most {_MOST_THREADS}, not {count}")
    return count


def require_host_extra() -> None:
    """Call it before importing the other modules of this folder. Raises DeviceError."""
    if not (find_spec("numpy") and find_spec("llvmlite")):
        raise DeviceError("running kernels needs NumPy and llvmlite; install spvforge with its extra 'host'")
