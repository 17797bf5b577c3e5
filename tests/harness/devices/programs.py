"""Runs programs. Each function gives the results and the arguments as they are afterwards, or a failure's message."""

import ctypes

import ml_dtypes
import numpy as np

from harness.devices.cpu import load_text

_DTYPES = {"i1": np.bool_, "bf16": ml_dtypes.bfloat16, **{f"f{n}": f"f{n // 8}" for n in (16, 32, 64)}}
_ROOM = 1 << 18  # elements, for a result whose size depends on data


def _dtype(described):
    element = "i64" if described["type"] == "index" else described["element"]
    dtype = np.dtype(_DTYPES.get(element) or f"i{int(element[1:]) // 8}")
    return np.dtype(f"c{2 * dtype.itemsize}") if "complex" in described["type"] else dtype


def _shape(described, sizes):
    lanes = [described["element_count"]] if "vector" in described["type"] else []
    return [next(sizes) if size is None else size for size in described["shape"]] + lanes


def _pointers(arrays):
    return (ctypes.c_void_p * (len(arrays) + 1))(*(array.ctypes.data for array in arrays))


def run_standalone(request):
    """Through the entry `_call` of the `.ll`, unoptimised. Arguments are in row-major order."""
    text, program, values, weights = request
    call = load_text(text)[f"{program['symbol']}_call"]
    call.restype = ctypes.c_char_p
    weights = weights and np.frombuffer(weights, np.uint8).copy().ctypes  # The data of `bytes` is not aligned.
    arguments = [np.array(value, _dtype(each), order="C") for value, each in zip(values, program["arguments"])]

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
