"""Runs programs through the C runtime: on the CPU in the caller's own arrays, or on Vulkan."""

import ctypes
import mmap
import os
import struct
import threading
import weakref
from collections import defaultdict
from collections.abc import Sequence
from ctypes import c_char_p, c_int64, c_size_t, c_void_p
from typing import Any, NamedTuple

import numpy as np

from spvforge.back.c.kernel_table import Reflected
from spvforge.runtime.arrays import Array, HostArray, Passed, address_of
from spvforge.runtime.c_runtime import Runtime, Tables, runtime
from spvforge.runtime.results import Results, Shape, size_in_bytes
from spvforge.runtime.transfers import Transfers, has_resident
from spvforge.runtime.vulkan_device import Buffer, DeviceArray, free_with, locked_device


class Weights(NamedTuple):
    memory: mmap.mmap | None
    is_shared: bool  # by several programs; else the one gives up the pages that it needs only for set-up


class _Instance:
    """A program with its weights, its globals and its buffers. One thread at a time may use it."""

    def __init__(
        self, runtime: Runtime, device: c_void_p | None, program: Reflected, table: object, weights: Weights
    ) -> None:
        self._runtime = runtime
        memory = weights.memory if program["has_weights"] else None
        self._weights = memory and ctypes.byref(ctypes.c_char.from_buffer(memory))
        size = c_size_t(len(memory or b""))
        self.pointer = runtime.make("python_new", device, table, self._weights, size, not weights.is_shared)
        self._first_result = len(program["arguments"])

    def run(
        self, threads: c_void_p | None, values: object, sizes_in_bytes: bytes, constants: bytes, sizes: object
    ) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if status := self._runtime.run(self.pointer, threads, values, sizes_in_bytes, constants, sizes, is_main):
            raise self._runtime.error(status)

    def forget_weights(self) -> None:
        """After a run on Vulkan, which has its own copy."""
        self._weights = None

    def result(self, number: int) -> c_void_p:
        """The buffer of one that the last run was given no place for."""
        return self._runtime.make("python_result", self.pointer, self._first_result + number)

    def read_result(self, number: int, shape: Shape, dtype: np.dtype[Any]) -> Array:
        array = np.empty(shape, dtype)
        self._runtime.call(
            "read", self.result(number), c_size_t(0), c_size_t(array.nbytes), c_void_p(address_of(array))
        )
        return array


class _Layout:
    """The C arrays of a call."""

    def __init__(self, program: Reflected, results: Results) -> None:
        count = len(program["arguments"]) + len(program["results"])
        self.values: Any = c_char_p * count  # It takes an array's address, and a scalar's bytes.
        self.bytes = struct.Struct(f"{count}Q")
        self.constants = struct.Struct(f"{len(program['constants'])}q")
        self.sizes: Any = c_int64 * results.size_count


# Each run borrows a CPU device for its threads. So programs share them, and still run at once.
_idle_threads: defaultdict[int, list[c_void_p]] = defaultdict(list)
_cpu_programs: weakref.WeakSet["CpuProgram"] = weakref.WeakSet()


class CpuProgram:
    """With 0 `threads` it uses all usable cores."""

    def __init__(self, program: Reflected, tables: Tables, weights: Weights, threads: int) -> None:
        self._runtime = runtime(False)
        self._program, self._weights, self._threads = program, weights, threads
        self._table = tables[f"{program['symbol']}_program"]
        self._results = Results(program)
        self._layout = _Layout(program, self._results)
        self._start()
        _cpu_programs.add(self)

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._instance = _Instance(self._runtime, None, self._program, self._table, self._weights)
        self._free = weakref.finalize(self, self._runtime.call, "python_free", self._instance.pointer)
        self._free.atexit = False

    def follow_fork(self) -> None:
        """What a run was changing at that moment is of no use to the child, which takes only what set-up made."""
        if self._lock.locked():
            self._free.detach()
            old = self._instance
            self._start()
            self._runtime.call("python_inherit", self._instance.pointer, old.pointer)

    def run(self, arguments: Sequence[Passed], constants: Sequence[int]) -> Any:
        layout, results = self._layout, self._results
        pointers: list[Any] = [each.address if isinstance(each, HostArray) else each for each in arguments]
        ends = [each.end if isinstance(each, HostArray) else 0 for each in arguments]
        packed, sizes = layout.constants.pack(*constants), layout.sizes()
        arrays = self._places(pointers, packed, sizes)
        for array in arrays:
            pointers.append(None if array is None else address_of(array))
            ends.append(0 if array is None else array.nbytes)
        with self._lock:
            self._run_on_threads(layout.values(*pointers), layout.bytes.pack(*ends), packed, sizes)
            for number, shape in enumerate(results.shapes(sizes)):
                if arrays[number] is None:
                    arrays[number] = self._instance.read_result(number, shape, results.dtypes[number])
        return results.returned(arrays)

    def _places(self, pointers: list[Any], constants: bytes, sizes: Any) -> list[Any]:
        """For the results. Where the sizes are unknown or absurd, the run makes its own or says what is wrong."""
        results = self._results
        try:
            if results.size_count:
                self._runtime.call("result_sizes", self._table, self._layout.values(*pointers), constants, sizes)
            return list(map(np.empty, results.shapes(sizes), results.dtypes))
        except (ValueError, MemoryError):
            return results.scalar_places()

    def _run_on_threads(self, *call: Any) -> None:
        idle = _idle_threads[self._threads]
        try:
            threads = idle.pop()
        except IndexError:
            threads = self._runtime.make("python_open_cpu", self._threads)
        try:
            self._instance.run(threads, *call)
        finally:
            idle.append(threads)


def _follow_fork() -> None:
    _idle_threads.clear()  # A child has none of them.
    for program in _cpu_programs:
        program.follow_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_follow_fork)


class VulkanProgram:
    def __init__(self, program: Reflected, tables: Tables, weights: Weights) -> None:
        with locked_device() as device:
            self._instance = _Instance(runtime(True), device, program, tables[f"{program['symbol']}_program"], weights)
            free_with(self, "python_free", self._instance.pointer)
        self._results = Results(program)
        self._layout = _Layout(program, self._results)
        self._transfers = Transfers(program)

    def run(self, arguments: Sequence[Passed], constants: Sequence[int]) -> Any:
        """The results stay on the device if any argument is there."""
        layout, results = self._layout, self._results
        arrays, sizes = results.scalar_places(), layout.sizes()
        stay = has_resident(arguments)
        with locked_device() as device:
            buffers = self._transfers.send(device, arguments)
            pointers = [buffers[i].pointer.value if i in buffers else each for i, each in enumerate(arguments)]
            pointers += [None if array is None else address_of(array) for array in arrays]
            try:
                self._instance.run(None, layout.values(*pointers), b"", layout.constants.pack(*constants), sizes)
            except (ValueError, KeyboardInterrupt):
                self._transfers.fetch(arguments, buffers)  # They change up to the failure, as on the CPU.
                raise
            self._instance.forget_weights()
            self._transfers.fetch(arguments, buffers)
            for number, (shape, dtype) in enumerate(zip(results.shapes(sizes), results.dtypes)):
                if arrays[number] is None and stay:
                    arrays[number] = DeviceArray(self._keep(device, number, size_in_bytes(shape, dtype)), shape, dtype)
                elif arrays[number] is None:
                    arrays[number] = self._instance.read_result(number, shape, dtype)
            if not stay:
                runtime(True).call("wait", device)
        return results.returned(arrays)

    def _keep(self, device: c_void_p, number: int, size: int) -> Buffer:
        buffer, start = Buffer(device, size), c_size_t(0)
        runtime(True).call("copy", buffer.pointer, start, self._instance.result(number), start, c_size_t(size))
        return buffer
