"""Runs SPIR-V on the first OpenCL device."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from functools import cache, lru_cache

_cl = ctypes.CDLL("libOpenCL.so.1")
_cl.clSVMAlloc.restype = c_void_p

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_MEM_READ_WRITE = 1
_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10
_PROGRAM_BUILD_LOG = 0x1183


def _call(name, *arguments):
    if status := _cl[name](*arguments):
        raise RuntimeError(f"{name} returned {status}")


def _create(name, *arguments):
    function, status = _cl[name], c_int()
    function.restype = c_void_p
    handle = function(*arguments, byref(status))
    if status.value:
        raise RuntimeError(f"{name} returned {status.value}")
    return c_void_p(handle)


@cache
def _open():
    platform, device = c_void_p(), c_void_p()
    _call("clGetPlatformIDs", 1, byref(platform), None)
    _call("clGetDeviceIDs", platform, c_uint64(_DEVICE_TYPE_ALL), 1, byref(device), None)
    context = _create("clCreateContext", None, 1, byref(device), None, None)
    return device, context, _create("clCreateCommandQueueWithProperties", context, device, None)


@lru_cache(maxsize=8)
def _build(code):
    device, context, _ = _open()
    if isinstance(code, str):
        program = _create("clCreateProgramWithSource", context, 1, byref(ctypes.c_char_p(code.encode())), None)
    else:
        program = _create("clCreateProgramWithIL", context, code, c_size_t(len(code)))
    if _cl.clBuildProgram(program, 1, byref(device), b"-cl-std=CL3.0" if isinstance(code, str) else b"", None, None):
        log = ctypes.create_string_buffer(1 << 16)
        _cl.clGetProgramBuildInfo(program, device, _PROGRAM_BUILD_LOG, c_size_t(len(log)), log, None)
        raise RuntimeError(f"clBuildProgram: {log.value.decode(errors='replace')}")
    return program


class Kernel:
    """A kernel from SPIR-V, or from the text of OpenCL C, and its memory. `cleanup` frees both."""

    def __init__(self, code, entry, cleanup):
        _, self.context, self.queue = _open()
        self.handle = _create("clCreateKernel", _build(code), entry.encode())
        self.cleanup = cleanup
        cleanup.callback(_cl.clReleaseKernel, self.handle)

    def upload(self, content):
        """The address of a copy. Fine-grained shared memory, unlike sub-buffers, lets arguments overlap anywhere."""
        flags = c_uint64(_MEM_READ_WRITE | _MEM_SVM_FINE_GRAIN_BUFFER)
        address = _cl.clSVMAlloc(self.context, flags, c_size_t(len(content)), 0)
        self.cleanup.callback(_cl.clSVMFree, self.context, c_void_p(address))
        ctypes.memmove(address, content, len(content))
        return address

    def set_arguments(self, values):
        """Each is an address, the bytes of a scalar, or the `c_size_t` of local memory."""
        for position, value in enumerate(values):
            if isinstance(value, c_size_t):
                _call("clSetKernelArg", self.handle, position, value, None)
            elif isinstance(value, bytes):
                _call("clSetKernelArg", self.handle, position, c_size_t(len(value)), value)
            else:
                _call("clSetKernelArgSVMPointer", self.handle, position, c_void_p(value))

    def run(self, grid, block):
        total = (c_size_t * 3)(*(groups * size for groups, size in zip(grid, block)))
        _call("clEnqueueNDRangeKernel", self.queue, self.handle, 3, None, total, (c_size_t * 3)(*block), 0, None, None)
        _call("clFinish", self.queue)


def _argument(launch, argument, starts):
    if argument.reflection["storage"] == "workgroup":
        return c_size_t(int.from_bytes(launch.value(argument), "little"))
    is_value = argument.reflection["storage"] == "value"
    return launch.value(argument) if is_value else starts[argument.allocation] + argument.offset


def run_opencl(launch):
    with ExitStack() as cleanup:
        kernel = Kernel(launch.code, launch.entry, cleanup)
        starts = [kernel.upload(content) for content in launch.memory]
        values = [_argument(launch, each, starts) for each in launch.arguments]
        width = launch.index_bits // 8
        constants = [launch.constants[start : start + width] for start in range(0, len(launch.constants), width)]
        memory = [] if launch.dynamic_memory is None else [c_size_t(launch.dynamic_memory // 8 * 8 + 8)]
        kernel.set_arguments(values + constants + memory)
        kernel.run(launch.grid, launch.block)
        return [ctypes.string_at(start, len(content)) for start, content in zip(starts, launch.memory)]
