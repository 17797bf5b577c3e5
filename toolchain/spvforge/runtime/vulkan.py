"""Runs kernels on Vulkan through the C runtime, which it builds with the system's C compiler once in a process."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache
from typing import Any

import numpy as np

from spvforge.back.c.header import Code, Module, library_texts
from spvforge.back.c.kernel_table import is_index
from spvforge.back.c.runtime_files import c_sources
from spvforge.diagnostics import DeviceError
from spvforge.runtime.arrays import HostArray
from spvforge.runtime.call import Call, overlap, written_pairs
from spvforge.runtime.shared_library import build_library

_INVALID = 1  # SPVFORGE_INVALID
_using_device = threading.Lock()


@cache
def _runtime() -> ctypes.CDLL:
    library = build_library(c_sources(vulkan=True), {})
    library.spvforge_error.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_runtime(), f"spvforge_{name}")(*arguments):
        raise (ValueError if status == _INVALID else DeviceError)(_runtime().spvforge_error().decode(errors="replace"))


@cache
def _open() -> c_void_p:
    handle = c_void_p()
    _call("open_vulkan", 0, byref(handle))
    return handle


@cache
def _first_process() -> int:
    return os.getpid()


@contextmanager
def _device() -> Iterator[c_void_p]:
    """The process's one device, for one thread at a time. Raises DeviceError."""
    if _first_process() != os.getpid():
        raise DeviceError(
            "this process was forked from one that had used Vulkan, and a driver does not survive that; "
            "start it with multiprocessing's 'spawn' or 'forkserver', or fork before the first use"
        )
    with _using_device:
        yield _open()


class VulkanCode:
    def __init__(self, path: str, artifacts: dict[str, bytes]) -> None:
        with _device():
            pass  # A missing device is an error when loading.
        texts = library_texts("kernels", [Module(path, "kernels", [Code(artifacts["json"], artifacts["spv"])])], False)
        self._library = build_library([], {"words.c": texts.words.encode(), "table.c": texts.table.encode()})

    def launch(self, call: Call) -> None:
        """Copies the arrays to the device, and back those that the kernel writes."""
        arrays = {i: passed for i, passed in enumerate(call.arguments) if isinstance(passed, HostArray)}
        described = call.kernel["arguments"]
        owners = _buffer_owners(call, {i: array for i, array in arrays.items() if described[i]["kind"] == "buffer"})
        table = byref(ctypes.c_char.in_dll(self._library, f"{call.kernel['symbol']}_kernel"))
        with _device() as device, ExitStack() as cleanup:
            buffers = {}
            for i, owner in owners.items():
                if owner == i:
                    size = max(arrays[other].end for other in owners if owners[other] == i)
                    buffers[i] = _allocate(device, size, cleanup)
                buffers[i] = buffers[owner]
                _copy("write", buffers[i], arrays[i], arrays[i].address + arrays[i].start)
            _launch(device, table, call, buffers)
            for i, buffer in buffers.items():
                if "write" in described[i]["access"]:
                    _read_back(buffer, arrays[i])


def _allocate(device: c_void_p, size: int, cleanup: ExitStack) -> c_void_p:
    buffer = c_void_p()
    cleanup.callback(_runtime().spvforge_free, buffer)
    _call("allocate", device, c_size_t(size), None, byref(buffer))
    return buffer


def _copy(direction: str, buffer: c_void_p, passed: HostArray, address: int) -> None:
    """All from the array's lowest element to its highest."""
    _call(direction, buffer, c_size_t(passed.start), c_size_t(passed.end - passed.start), c_void_p(address))


def _read_back(buffer: c_void_p, passed: HostArray) -> None:
    """The gaps of a view are not ours to write, since another thread may have changed them meanwhile."""
    array, lowest = np.asarray(passed.array), passed.address + passed.start
    if array.flags.forc:
        _copy("read", buffer, passed, lowest)
        return
    span = np.empty(passed.end - passed.start, np.uint8)
    _copy("read", buffer, passed, span.ctypes.data)
    array[...] = np.ndarray(array.shape, array.dtype, span, array.ctypes.data - lowest, array.strides)


def _launch(device: c_void_p, table: object, call: Call, buffers: dict[int, c_void_p]) -> None:
    values: Any = (c_char_p * len(call.arguments))()  # It takes addresses and bytes.
    for i, (argument, passed) in enumerate(zip(call.kernel["arguments"], call.arguments)):
        if isinstance(passed, HostArray):
            values[i] = buffers[i].value if i in buffers else passed.address
        elif is_index(argument):  # The C runtime takes each as an int64_t.
            values[i] = bytes(c_int64(int.from_bytes(passed, sys.byteorder, signed=True)))
        else:
            values[i] = passed
    constants = call.push_block or (c_int64 * len(call.constants))(*call.constants)
    _call("launch", device, table, (c_uint32 * 3)(*call.grid), (c_uint32 * 3)(*call.block), values, constants)
    _call("wait", device)


def _buffer_owners(call: Call, arrays: dict[int, HostArray]) -> dict[int, int]:
    """For each of `arrays`, the first that must share its buffer. Raises ValueError."""
    owners = {i: i for i in arrays}
    for i, j in written_pairs(call.kernel):
        if i not in arrays or j not in arrays or not overlap(arrays[i], arrays[j]):
            continue
        if arrays[i].address != arrays[j].address:
            first, second = (call.kernel["arguments"][n]["name"] for n in (i, j))
            raise ValueError(
                f"{call.kernel['name']}: '{first}' and '{second}' overlap but start apart, which this device "
                "cannot do; pass a copy"
            )
        low, high = sorted((owners[i], owners[j]))
        owners = {n: low if owner == high else owner for n, owner in owners.items()}
    return owners
