"""Sets a problem up on each kind of device, so that it can be launched many times. The drivers are the tests'."""

import ctypes
import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import CORES
from problems import Problem

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from harness.devices import opencl, vulkan
from harness.devices.launch import Argument, Launch

_POOL = ThreadPoolExecutor(CORES)


class Launcher(NamedTuple):
    launch: Callable[[], object]  # returns when the kernel is done
    result: np.ndarray  # the device's copy of the last argument


def _view(address: int, like: np.ndarray) -> np.ndarray:
    return np.frombuffer((ctypes.c_char * like.nbytes).from_address(address), like.dtype)


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, as the devices' buffers do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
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


@cache
def _opencl_program(source: bytes) -> c_void_p:
    device, context, _ = opencl._open()
    program = opencl._create("clCreateProgramWithSource", context, 1, byref(ctypes.c_char_p(source)), None)
    opencl._call("clBuildProgram", program, 1, byref(device), b"", None, None)
    return program


def on_opencl(source: bytes, problem: Problem, block: list[int]) -> Launcher:
    _, context, queue = opencl._open()
    kernel = opencl._create("clCreateKernel", _opencl_program(source), problem.name.encode())
    opencl._cl.clSVMAlloc.restype = c_void_p
    for position, argument in enumerate(problem.arguments):
        if argument.ndim:
            address = opencl._cl.clSVMAlloc(context, c_uint64(1 | 1 << 10), c_size_t(argument.nbytes), 0)
            result = _view(address, argument)
            result[:] = argument
            opencl._call("clSetKernelArgSVMPointer", kernel, position, c_void_p(address))
        else:
            opencl._call("clSetKernelArg", kernel, position, c_size_t(argument.nbytes), argument.tobytes())
    total, size = ((c_size_t * 3)(*extents) for extents in (np.multiply(problem.grid, block), block))

    def launch() -> None:
        opencl._call("clEnqueueNDRangeKernel", queue, kernel, 3, None, total, size, 0, None, None)
        opencl._call("clFinish", queue)

    return Launcher(launch, result)


def on_vulkan(
    modules: list[tuple[bytes, str]], problem: Problem, described: dict, cleanup: ExitStack
) -> list[Launcher]:
    """A launcher for each module and entry point. They share their buffers."""
    memory = [argument.tobytes() for argument in problem.arguments]
    arguments = [Argument(i, 0, len(memory[i]), argument) for i, argument in enumerate(described["arguments"])]
    sizes, block = _sizes(problem), described["workgroup_size"]
    launches = [Launch(*module, memory, arguments, sizes, 32, problem.grid, block, False, {}) for module in modules]
    dispatches = [vulkan._Dispatch(launch, cleanup) for launch in launches]
    uploads = [dispatches[0].upload(content + bytes(vulkan.GUARD_SIZE)) for content in memory]
    result = _view(uploads[-1][1].value, problem.arguments[-1])
    return [Launcher(_record(dispatch, [buffer for buffer, _ in uploads]), result) for dispatch in dispatches]


def _record(dispatch: vulkan._Dispatch, buffers: list[c_void_p]) -> Callable[[], None]:
    """Records a command buffer once. Gives the function that submits it."""
    info, call, vk = vulkan._info, vulkan._call, vulkan._vk
    layouts, constants, compute = dispatch.set_layouts(), dispatch.launch.constants, vulkan._COMPUTE_STAGE
    push = vulkan._records("III", [(compute, 0, len(constants))])
    layout = dispatch.make("PipelineLayout", info(30, "IIPIP", 0, 1, vulkan._array("P", layouts), 1, push))
    pool = dispatch.make("CommandPool", info(39, "II", 0, 0))
    commands = vulkan._create("vkAllocateCommandBuffers", dispatch.device, info(40, "PII", pool, 0, 1))
    call("vkBeginCommandBuffer", commands, info(42, "IP", 0, 0))
    vk.vkCmdBindPipeline(commands, vulkan._COMPUTE_BIND_POINT, dispatch.pipeline(layout))
    sets = dispatch.descriptor_sets(layouts, buffers)
    vk.vkCmdBindDescriptorSets(commands, vulkan._COMPUTE_BIND_POINT, layout, 0, 1, sets, 0, None)
    vk.vkCmdPushConstants(commands, layout, compute, 0, len(constants), constants)
    vk.vkCmdDispatch(commands, *dispatch.launch.grid)
    call("vkEndCommandBuffer", commands)
    submission = info(4, "IPPIPIP", 0, 0, 0, 1, vulkan._array("P", [commands]), 0, 0)

    def launch() -> None:
        call("vkQueueSubmit", dispatch.queue, 1, submission, None)
        call("vkQueueWaitIdle", dispatch.queue)

    return launch
