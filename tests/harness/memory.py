"""Lays NumPy arguments out in guarded device memory, as a kernel's reflection asks, and reads them back."""

import ml_dtypes
import numpy as np
from numpy.lib.array_utils import byte_bounds

from harness.devices.launch import GUARD_SIZE, Argument

_SMALL = "f8E5M2 f8E4M3 f8E3M4 f8E4M3FN f8E5M2FNUZ f8E4M3FNUZ f8E4M3B11FNUZ f8E8M0FNU f6E2M3FN f6E3M2FN f4E2M1FN"
SMALL_FLOATS = {name: getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}") for name in _SMALL.split()}
DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "i1": np.bool_,
        "i8": np.int8,
        "i16": np.int16,
        "i32": np.int32,
        "i64": np.int64,
        "f16": np.float16,
        "bf16": ml_dtypes.bfloat16,
        "f32": np.float32,
        "f64": np.float64,
        **{
            name: dtype for name, dtype in SMALL_FLOATS.items() if name != "f4E2M1FN"
        },  # which is passed as packed bytes
    }.items()
}

_GUARD_BYTE = 0xA5


def _address(array):
    return array.__array_interface__["data"][0]


def _device_array(value, reflection):
    """`value` in the element type and layout that the kernel wants. It is not copied if it has them."""
    array = np.asarray(value)
    is_bytes = reflection["type"].startswith(("!spirv.ptr", "!spirv.struct")) and isinstance(value, np.ndarray)
    if (dtype := DTYPES.get(reflection["element"])) and not is_bytes:  # An optimiser may have stated any type.
        scalar_size = array.itemsize // (2 if array.dtype.kind == "c" else 1)
        if not isinstance(value, np.ndarray | np.generic) or "index" in reflection["type"]:
            array = array.astype(dtype, copy=False)
        elif scalar_size != dtype.itemsize or (array.dtype.kind in "biu") != (dtype.kind in "biu"):
            raise TypeError(f"an array of {array.dtype} was passed for {reflection['type']}")
    if reflection["strides"] is None and not array.flags.c_contiguous:
        array = array.copy()
    return array


class Memory:
    """Arrays that overlap on the host overlap in the same way on the device.

    A view passed for a dynamic offset has the offset that it has in its base array.
    """

    def __init__(self, values, reflections):
        if len(values) != len(reflections):
            raise TypeError(f"the kernel takes {len(reflections)} arguments, not {len(values)}")
        self.given = [np.asarray(value) for value in values]
        self.arrays = [_device_array(value, reflection) for value, reflection in zip(values, reflections)]
        self.allocations = []
        self.arguments = [None] * len(values)
        self._starts = [0] * len(values)  # of each array's first element, in its allocation

        descriptors = [self._descriptor(array, reflection) for array, reflection in zip(self.arrays, reflections)]
        pointers = [
            _address(array) - descriptor[0] * self._element_size(array, reflection)
            for array, descriptor, reflection in zip(self.arrays, descriptors, reflections)
        ]
        for group in self._overlapping_groups():
            low = min(pointers[i] for i in group) - GUARD_SIZE
            high = max(byte_bounds(self.arrays[i])[1] for i in group) + 3 + GUARD_SIZE
            allocation = bytearray([_GUARD_BYTE]) * (high - low + 4)
            for i in group:
                size = byte_bounds(self.arrays[i])[1] - pointers[i]
                self.arguments[i] = Argument(
                    len(self.allocations), pointers[i] - low, size, reflections[i], descriptors[i]
                )
                self._starts[i] = _address(self.arrays[i]) - low
                self._view(i, allocation)[...] = self.arrays[i]
            self.allocations.append(bytes(allocation))

    @staticmethod
    def _element_size(array, reflection):
        dtype = DTYPES.get(reflection["element"])
        return dtype.itemsize * reflection["element_count"] if dtype else array.itemsize

    def _descriptor(self, array, reflection):
        """The memref's offset, sizes and strides: the type's where it states them, else the array's."""
        unit = self._element_size(array, reflection)
        offset = reflection["offset"]
        if offset is None:
            base = array.base if isinstance(array.base, np.ndarray) else array
            offset = (_address(array) - byte_bounds(base)[0]) // unit
        sizes = [array.shape[axis] if size is None else size for axis, size in enumerate(reflection["shape"])]
        stated = reflection["strides"]
        if stated is None:
            stated = [int(np.prod(sizes[axis + 1 :])) for axis in range(len(sizes))]
        strides = [array.strides[axis] // unit if stride is None else stride for axis, stride in enumerate(stated)]
        return (offset, *sizes, *strides)

    def _overlapping_groups(self):
        groups = []
        for i, array in enumerate(self.arrays):
            touched = [group for group in groups if any(np.may_share_memory(array, self.arrays[j]) for j in group)]
            groups = [group for group in groups if group not in touched] + [[i, *(j for g in touched for j in g)]]
        return groups

    def _view(self, i, allocation, dtype=None):
        array = self.arrays[i]
        return np.ndarray(array.shape, dtype or array.dtype, allocation, self._starts[i], array.strides)

    def constant(self, described):
        """The value of one of the reflection's `constants`."""
        argument = self.arguments[described["argument"]]
        if described["role"] == "offset":
            return argument.descriptor[0]
        rank = len(argument.reflection["shape"])
        return argument.descriptor[1 + described["dimension"] + (rank if described["role"] == "stride" else 0)]

    def read(self, allocations):
        """The arguments after a run. Fails if any byte outside them has changed."""
        for number, (before, after) in enumerate(zip(self.allocations, allocations)):
            members = [i for i, argument in enumerate(self.arguments) if argument.allocation == number]
            restored = bytearray(after)
            for i in members:
                raw = np.dtype(f"V{self.arrays[i].itemsize}")
                self._view(i, restored, raw)[...] = self._view(i, before, raw)
            if restored != before:
                stray = np.flatnonzero(np.frombuffer(restored, np.uint8) != np.frombuffer(before, np.uint8))
                offsets = (stray[:8] - self.arguments[members[0]].offset).tolist()
                raise AssertionError(f"stray writes around argument {members[0]}, at byte offsets {offsets}")
        results = [self._view(i, allocations[argument.allocation]).copy() for i, argument in enumerate(self.arguments)]
        return [
            result.astype(given.dtype) if "index" in argument.reflection["type"] else result
            for result, given, argument in zip(results, self.given, self.arguments)
        ]
