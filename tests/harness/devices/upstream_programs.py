"""Runs a program that upstream has lowered, through MLIR's C interface."""

import ctypes

import numpy as np

from harness.devices.cpu import _assemble, _load


def _descriptor(array):
    strides = [stride // array.itemsize for stride in array.strides]
    return np.int64([array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides])


def run_upstream_program(request):
    """Results are in row-major order. A scalar argument is a Python int, for an `index`."""
    code, arguments, results = request
    passed = [_descriptor(each) if isinstance(each, np.ndarray) else ctypes.c_int64(each) for each in arguments]
    returned = np.zeros(sum(3 + 2 * rank for _, rank in results), np.int64)
    passed = [returned, *passed] if results else passed
    function = _load(_assemble(code), ("-Wl,--no-as-needed", "-lgcc_s"))._mlir_ciface_program
    function(*(each.ctypes if isinstance(each, np.ndarray) else each for each in passed))
    arrays = []
    for dtype, rank in results:
        (_, start, offset, *shape), returned = returned[: 3 + rank].tolist(), returned[3 + 2 * rank :]
        data = ctypes.string_at(start + offset * dtype.itemsize, int(np.prod(shape)) * dtype.itemsize)
        arrays.append(np.frombuffer(data, dtype).reshape(shape))
    return arrays, arguments
