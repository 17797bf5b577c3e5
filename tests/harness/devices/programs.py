"""Runs programs. Each function gives the results and the arguments as they are afterwards, or a failure's message."""

import ctypes
import mmap
import re

import ml_dtypes
import numpy as np

from harness.devices.cpu import load_text
from harness.memory import SMALL_FLOATS
from spvforge.build.in_memory import Built
from spvforge.diagnostics import DeviceError
from spvforge.runtime.loading import link_module

_DTYPES = {"i1": np.bool_, "bf16": ml_dtypes.bfloat16, **{f"f{n}": f"f{n // 8}" for n in (16, 32, 64)}}
_ROOM = 1 << 18  # elements, for a result whose size depends on data


def _dtype(described):
    element = "i64" if described["type"] == "index" else described["element"]
    if element in ("i2", "i4", "f4E2M1FN"):  # packed
        return np.dtype(np.uint8)
    if small := [dtype for name, dtype in SMALL_FLOATS.items() if re.search(rf"{name}\b", described["type"])]:
        return np.dtype(small[0])
    dtype = np.dtype(_DTYPES.get(element) or f"i{int(element[1:]) // 8}")
    return np.dtype(f"c{2 * dtype.itemsize}") if "complex" in described["type"] else dtype


def _shape(described, sizes):
    lanes = [described["element_count"]] if "vector" in described["type"] else []
    return [next(sizes) if size is None else size for size in described["shape"]] + lanes


def _pointers(arrays):
    return (ctypes.c_void_p * (len(arrays) + 1))(*(array.ctypes.data for array in arrays))


def _arguments(values, program):
    return [np.array(value, _dtype(each), order="C") for value, each in zip(values, program["arguments"])]


def run_loaded(request):
    """Through the C runtime, on "cpu" or "vulkan". The results get the dtypes that `run_standalone` gives."""
    artifacts, program, values, device = request
    weights = None
    if "weights" in artifacts:
        weights = mmap.mmap(-1, len(artifacts["weights"]))
        weights.write(artifacts["weights"])
    arguments = _arguments(values, program)
    passed = [
        array if each["kind"] == "buffer" else array.tolist() for array, each in zip(arguments, program["arguments"])
    ]
    try:
        results = link_module("k.mlir", Built(artifacts, (), weights), device, 0, "python")[program["name"]](*passed)
    except ValueError as error:
        return str(error).removeprefix(f"{program['symbol']}: ")
    except DeviceError as error:
        raise RuntimeError(error) from None
    results = [results] if len(program["results"]) == 1 else results or []
    return [np.asarray(result).view(_dtype(each)) for result, each in zip(results, program["results"])], arguments


def run_standalone(request):
    """Through the entry `_call` of the `.ll`, unoptimised. Arguments are in row-major order."""
    artifacts, program, values, _ = request
    weights = artifacts.get("weights")
    call = load_text(artifacts["ll"])[f"{program['symbol']}_call"]
    call.restype = ctypes.c_char_p
    weights = weights and np.frombuffer(weights, np.uint8).copy().ctypes  # The data of `bytes` is not aligned.
    arguments = _arguments(values, program)

    def constant(argument, role, dimension, **_):
        array = arguments[argument]
        return {"size": array.shape, "offset": [0], "stride": np.array(array.strides) // array.itemsize}[role][
            dimension
        ]

    constants = np.array([constant(**each) for each in program["constants"]], np.int64)
    sizes = np.zeros(sum(each["shape"].count(None) for each in program["results"]), np.int64)

    def run(results):
        return call(_pointers(arguments), constants.ctypes, results, sizes.ctypes, weights)

    def shapes():
        remaining = iter(sizes)
        return [_shape(each, remaining) for each in program["results"]]

    if sizes.size and program["has_sizes"] and (failure := run(None)):
        return failure.decode()
    counts = [int(np.prod(shape)) + (0 if program["has_sizes"] else _ROOM) for shape in shapes()]
    rooms = [np.full(count, 77).astype(_dtype(each)) for count, each in zip(counts, program["results"])]
    if failure := run(_pointers(rooms)):
        return failure.decode()
    return [room[: int(np.prod(shape))].reshape(shape) for room, shape in zip(rooms, shapes())], arguments
