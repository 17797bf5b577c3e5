"""Runs SPIR-V on the first OpenCL device."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from functools import cache, lru_cache

_cl = ctypes.CDLL("libOpenCL.so.1")

_DEVICE_TYPE_ALL = 0xFFFFFFFF
_MEM_READ_WRITE = 1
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
    program = _create("clCreateProgramWithIL", context, code, c_size_t(len(code)))
    if _cl.clBuildProgram(program, 1, byref(device), b"", None, None):
        log = ctypes.create_string_buffer(1 << 16)
        _cl.clGetProgramBuildInfo(program, device, _PROGRAM_BUILD_LOG, c_size_t(len(log)), log, None)
        raise RuntimeError(f"clBuildProgram: {log.value.decode(errors='replace')}")
    return program


def run_opencl(launch):
    _, context, queue = _open()
    kernel = _create("clCreateKernel", _build(launch.code), launch.entry.encode())

    # Fine-grained shared memory, unlike sub-buffers, lets arguments overlap at any offset.
    _cl.clSVMAlloc.restype = c_void_p
    flags = c_uint64(_MEM_READ_WRITE | 1 << 10)
    starts = [_cl.clSVMAlloc(context, flags, c_size_t(len(content)), 0) for content in launch.memory]
    for start, content in zip(starts, launch.memory):
        ctypes.memmove(start, content, len(content))

    def set_value(position, value):
        _call("clSetKernelArg", kernel, position, c_size_t(len(value)), value)

    for position, argument in enumerate(launch.arguments):
        if argument.reflection["storage"] == "value":
            set_value(position, launch.value(argument))
        else:
            _call("clSetKernelArgSVMPointer", kernel, position, c_void_p(starts[argument.allocation] + argument.offset))
    width = launch.index_bits // 8
    for position, start in enumerate(range(0, len(launch.constants), width), len(launch.arguments)):
        set_value(position, launch.constants[start : start + width])

    total = (c_size_t * 3)(*(groups * size for groups, size in zip(launch.grid, launch.block)))
    _call("clEnqueueNDRangeKernel", queue, kernel, 3, None, total, (c_size_t * 3)(*launch.block), 0, None, None)
    _call("clFinish", queue)
    _call("clReleaseKernel", kernel)
    memory = [ctypes.string_at(start, len(content)) for start, content in zip(starts, launch.memory)]
    for start in starts:
        _cl.clSVMFree(context, c_void_p(start))
    return memory
