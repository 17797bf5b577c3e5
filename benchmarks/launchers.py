"""Sets a problem up on each kind of device, so that it can be launched many times. The drivers are the tests'."""

import ctypes
import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import CORES
from problems import Problem

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from harness.devices import opencl, vulkan
from harness.devices.launch import GUARD_SIZE, Argument, Launch

_POOL = ThreadPoolExecutor(CORES)


class Launcher(NamedTuple):
    launch: Callable[[], object]  # returns when the kernel is done
    result: np.ndarray  # the device's copy of the last argument


def _view(address: int, like: np.ndarray) -> np.ndarray:
    return np.frombuffer((ctypes.c_char * like.nbytes).from_address(address), like.dtype).reshape(like.shape)


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, as the devices' buffers do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape or 1)
    copy[:] = array
    return copy


def _sizes(problem: Problem) -> bytes:
    return np.int32([len(argument) for argument in problem.arguments if argument.ndim]).tobytes()


def in_c(library: ctypes.CDLL, problem: Problem, arrays: list[np.ndarray]) -> Launcher:
    values = [
        c_void_p(array.ctypes.data) if given.ndim else np.ctypeslib.as_ctypes_type(given.dtype)(given)
        for given, array in zip(problem.arguments, arrays)
    ]
    function = library[problem.name]
    return Launcher(lambda: function(*values), arrays[-1])


def in_object(library: ctypes.CDLL, problem: Problem, arrays: list[np.ndarray], threads: int) -> Launcher:
    addresses = (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
    addresses.owners = arrays
    common = (addresses, _sizes(problem), np.uint32(problem.grid).tobytes(), None, None)
    function, groups = library[f"{problem.name}_range"], math.prod(problem.grid)

    def part(number: int) -> None:
        function(*common, c_uint64(groups * number // threads), c_uint64(groups * (number + 1) // threads))

    def launch() -> None:
        others = [_POOL.submit(part, number) for number in range(1, threads)]
        part(0)
        for other in others:
            other.result()

    return Launcher(launch, arrays[-1])


def on_opencl(source: str, problem: Problem, block: list[int], cleanup: ExitStack) -> Launcher:
    kernel = opencl.Kernel(source, problem.name, cleanup)
    values = [kernel.upload(given.tobytes()) if given.ndim else given.tobytes() for given in problem.arguments]
    kernel.set_arguments(values)
    return Launcher(lambda: kernel.run(problem.grid, block), _view(values[-1], problem.arguments[-1]))


def on_vulkan(
    modules: list[tuple[bytes, str]], problem: Problem, described: dict, cleanup: ExitStack
) -> list[Launcher]:
    """A launcher for each module and entry point. They share their buffers."""
    memory = [argument.tobytes() for argument in problem.arguments]
    arguments = [Argument(i, 0, len(memory[i]), argument) for i, argument in enumerate(described["arguments"])]
    sizes, block = _sizes(problem), described["workgroup_size"]
    launches = [Launch(*module, memory, arguments, sizes, 32, problem.grid, block, False, {}) for module in modules]
    dispatches = [vulkan.Dispatch(launch, cleanup) for launch in launches]
    uploads = [dispatches[0].upload(content + bytes(GUARD_SIZE)) for content in memory]
    result = _view(uploads[-1][1].value, problem.arguments[-1])
    return [Launcher(dispatch.record([buffer for buffer, _ in uploads]), result) for dispatch in dispatches]
