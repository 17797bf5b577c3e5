"""The process's one Vulkan device, and the arrays that stay on it."""

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np

from spvforge.diagnostics import DeviceError
from spvforge.runtime.c_runtime import runtime
from spvforge.runtime.dlpack import view_of

_using_device = threading.Lock()
_garbage: deque[tuple[str, c_void_p]] = deque()  # Python may collect an object while this thread uses the device.


@cache
def _open() -> c_void_p:
    device = runtime(True).make("open_vulkan", 0)
    atexit.register(_finish, device)
    return device


def _finish(device: c_void_p) -> None:
    """A driver may crash if the process ends under its work. A thread that is still using it cannot be awaited."""
    if _first_process() == os.getpid() and _using_device.acquire(blocking=False):
        with suppress(DeviceError):
            runtime(True).call("wait", device)
        _using_device.release()


@cache
def _first_process() -> int:
    return os.getpid()


@contextmanager
def locked_device() -> Iterator[c_void_p]:
    """For one thread at a time. Raises DeviceError."""
    if _first_process() != os.getpid():
        raise DeviceError(
            "this process was forked from one that had used Vulkan, and a driver does not survive that; "
            "start it with multiprocessing's 'spawn' or 'forkserver', or fork before the first use"
        )
    try:
        with _using_device:
            yield _open()
    finally:
        _collect()


def free_with(owner: object, function: str, pointer: c_void_p) -> None:
    """Has the runtime's function called on the pointer, once `owner` is gone and the device is not in use."""
    weakref.finalize(owner, _discard, function, pointer).atexit = False


def _discard(function: str, pointer: c_void_p) -> None:
    _garbage.append((function, pointer))
    _collect()


def _collect() -> None:
    if _garbage and not _using_device.locked() and _first_process() == os.getpid():
        with _using_device:
            while _garbage:
                runtime(True).call(*_garbage.popleft())


class Buffer:
    """Make and use it only while the device is locked."""

    def __init__(self, device: c_void_p, size: int) -> None:
        self.size = size
        self.pointer = runtime(True).make("allocate", device, c_size_t(size), None)
        free_with(self, "free", self.pointer)

    def copy(self, direction: str, start: int, end: int, address: int) -> None:
        """`direction` is "read" or "write"."""
        runtime(True).call(direction, self.pointer, c_size_t(start), c_size_t(end - start), c_void_p(address))


class DeviceArray:
    """An array on the Vulkan device. Kernels and programs use it there, and may write it."""

    def __init__(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._buffer, self._shape, self._dtype = buffer, shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host."""
        host = np.empty(self._shape, self._dtype)
        with locked_device():
            self._buffer.copy("read", 0, host.nbytes, host.ctypes.data)
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a DeviceArray must be copied to reach the host")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return upload, (self.numpy(),)

    def __repr__(self) -> str:
        return f"<DeviceArray of shape {self._shape} and dtype {self._dtype}>"


def upload(array: Any) -> DeviceArray:
    is_foreign = hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)
    host = np.asarray(view_of(array, "bf16") if is_foreign else array, order="C")
    if host.dtype.hasobject:
        raise TypeError("expected an array of numbers")
    with locked_device() as device:
        buffer = Buffer(device, host.nbytes)
        buffer.copy("write", 0, host.nbytes, host.ctypes.data)
    return DeviceArray(buffer, host.shape, host.dtype)


def buffer_of(array: DeviceArray) -> Buffer:
    return array._buffer
