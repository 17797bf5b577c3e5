"""Copies the arrays of a call to the Vulkan device, and back those that were written."""

from collections.abc import Sequence
from ctypes import c_void_p

import numpy as np

from spvforge.back.c.kernel_table import Reflected
from spvforge.runtime.arrays import HostArray, Passed, ResidentArray
from spvforge.runtime.call import overlap, written_pairs
from spvforge.runtime.vulkan_device import Buffer


class Transfers:
    """For a kernel or a program. Its buffers serve the next call too. Use it only while the device is locked."""

    def __init__(self, function: Reflected) -> None:
        self._function = function
        self._pairs = written_pairs(function)
        self._buffers: dict[int, Buffer] = {}  # by the position of the first argument in each

    def send(self, device: c_void_p, arguments: Sequence[Passed]) -> dict[int, Buffer]:
        """The buffer of each argument that needs one. Raises ValueError."""
        described = self._function["arguments"]
        arrays = {
            i: passed
            for i, passed in enumerate(arguments)
            if isinstance(passed, HostArray) and described[i]["kind"] == "buffer"
        }
        buffers = {i: passed.buffer for i, passed in enumerate(arguments) if isinstance(passed, ResidentArray)}
        owners = self._owners(arrays)
        for i, owner in owners.items():
            if owner == i:
                size = max(arrays[other].end for other in owners if owners[other] == i)
                if i not in self._buffers or self._buffers[i].size < size:
                    self._buffers[i] = Buffer(device, size)
            buffers[i] = self._buffers[owner]
            buffers[i].copy("write", arrays[i].start, arrays[i].end, arrays[i].address + arrays[i].start)
        return buffers

    def fetch(self, arguments: Sequence[Passed], buffers: dict[int, Buffer]) -> None:
        for i, passed in enumerate(arguments):
            if isinstance(passed, HostArray) and i in buffers and "write" in self._function["arguments"][i]["access"]:
                _read_back(buffers[i], passed)

    def _owners(self, arrays: dict[int, HostArray]) -> dict[int, int]:
        """For each of `arrays`, the first that must share its buffer."""
        owners = {i: i for i in arrays}
        for i, j in self._pairs:
            if i not in arrays or j not in arrays or not overlap(arrays[i], arrays[j]):
                continue
            if arrays[i].address != arrays[j].address:
                first, second = (self._function["arguments"][n]["name"] for n in (i, j))
                raise ValueError(
                    f"{self._function['name']}: '{first}' and '{second}' overlap but start apart, which this device "
                    "cannot do; pass a copy"
                )
            low, high = sorted((owners[i], owners[j]))
            owners = {n: low if owner == high else owner for n, owner in owners.items()}
        return owners


def has_resident(arguments: Sequence[Passed]) -> bool:
    """Such a call does not wait for the device, unless it must fetch something."""
    return any(isinstance(each, ResidentArray) for each in arguments)


def _read_back(buffer: Buffer, passed: HostArray) -> None:
    """The gaps of a view are not ours to write, since another thread may have changed them meanwhile."""
    array, lowest = np.asarray(passed.array), passed.address + passed.start
    if array.flags.forc:
        buffer.copy("read", passed.start, passed.end, lowest)
        return
    span = np.empty(passed.end - passed.start, np.uint8)
    buffer.copy("read", passed.start, passed.end, span.ctypes.data)
    array[...] = np.ndarray(array.shape, array.dtype, span, array.ctypes.data - lowest, array.strides)
