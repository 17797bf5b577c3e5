"""Checks Python values against the types of arguments, and finds the memory and constants that the ABI wants."""

import ctypes
import math
import numbers
import re
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spvforge.back.c.kernel_table import Reflected, element_size, is_index, is_struct
from spvforge.float_formats import FORMATS
from spvforge.runtime.dlpack import view_of
from spvforge.runtime.packed import PackedCopy, shape_of_elements
from spvforge.runtime.vulkan_device import Buffer, DeviceArray, buffer_of

Array = np.ndarray[Any, Any]

_SPECIAL_DTYPES = {"i1": ("bool",), "bf16": ("bfloat16", "uint16")}  # NumPy has no bfloat16; ml_dtypes adds it.
_SMALL_SCALAR = re.compile(r"(?:^|[x<])(?:(f[468]E\w+)|[su]?(i[24]))(?:[>,]|$)")
PACKED_BITS = {"i2": 2, "i4": 4, "f4E2M1FN": 4}
_PLAIN_SCALARS = {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "f16": "e", "f32": "f", "f64": "d"}  # for `struct`
_BYTES = ("int8", "uint8")
_MOST_LAYOUTS = 256


@dataclass(slots=True)
class HostArray:
    """An array, ready for a launch."""

    array: Array  # keeps the memory alive
    address: int  # of the buffer: the first element's, less the offset
    start: int  # the elements lie from this byte of the buffer
    end: int  # up to this one
    constants: dict[tuple[str, int], int]  # by role and dimension
    copy: PackedCopy | None = None  # if `array` is its bytes


class ResidentArray(NamedTuple):
    """A DeviceArray, ready for a launch."""

    buffer: Buffer
    constants: dict[tuple[str, int], int]


Passed = HostArray | ResidentArray | bytes  # a scalar is its bytes, and so is an unused binding, which has none


class _Layout(NamedTuple):
    """What follows from an array's dtype, shape, strides and flags, wherever it lies."""

    offset: int  # in bytes
    start: int
    end: int
    constants: dict[tuple[str, int], int]


class Parameter:
    """Checks the values for one argument. It remembers the layouts that passed, so the next call is quick."""

    def __init__(self, argument: Reflected, index_bits: int, device: str) -> None:
        self._argument = argument
        self._device = device
        self._index_bits = index_bits
        self._is_scalar = argument["kind"] == "scalar" and bool(argument["element"])
        self._is_struct = is_struct(argument)
        self.packed_bits = PACKED_BITS.get(argument["element"], 0)
        is_plain = argument["element_count"] == 1 and not small_scalar(argument) and not self._is_struct
        code = _PLAIN_SCALARS.get(argument["element"]) if is_plain else None
        self._plain = struct.Struct(f"={code}") if code else None
        self._layouts: dict[object, _Layout] = {}

    def take(self, value: object) -> Passed:
        """An array in its place, or the bytes of a scalar. Raises TypeError, ValueError or OverflowError."""
        if self._is_scalar:
            if self._plain and type(value) in (int, float):
                try:
                    return self._plain.pack(value)
                except (struct.error, OverflowError):
                    pass  # It is unsigned, rounds to infinity, or is wrong.
            return _struct(self._argument, value) if self._is_struct else _scalar(self._argument, value).tobytes()
        if not isinstance(value, np.ndarray) or (type(value) is not np.ndarray and np.ma.isMaskedArray(value)):
            if isinstance(value, DeviceArray):
                return self._take_resident(value)
            value = self._convert(value)
        if self.packed_bits:
            return self._take_packed(value)
        key = (value.dtype, value.shape, value.strides, value.flags.num)
        offset, start, end, constants = self._layouts.get(key) or self._check(key, value)
        return HostArray(value, address_of(value) - offset, start, end, constants)

    def _convert(self, value: object) -> Array:
        if isinstance(value, np.generic) and self._argument["type"].startswith("tensor"):
            return np.asarray(value)  # NumPy's arithmetic makes these of arrays of rank 0.
        return view_of(value, self._argument["element"])

    def _take_resident(self, value: DeviceArray) -> ResidentArray:
        if self._device != "vulkan" or self._argument["kind"] != "buffer":
            raise TypeError("expected an array on the host, not a DeviceArray; pass its numpy()")
        key = (value.dtype, value.shape)
        if self.packed_bits:
            layout = self._check_bytes(value.shape, value.dtype)
        else:
            layout = self._layouts.get(key) or self._check(key, np.empty(value.shape, value.dtype))  # never touched
        if layout.offset:
            raise ValueError("a DeviceArray starts at its first element, so the offset must be 0")
        return ResidentArray(buffer_of(value), layout.constants)

    def _take_packed(self, value: Array) -> HostArray:
        if value.dtype.name in _BYTES:
            _require_writable(self._argument, value)
            _require_contiguous(value)
            offset, start, end, constants = self._check_bytes(value.shape, value.dtype)
            return HostArray(value, address_of(value) - offset, start, end, constants)
        offset, _, end, constants = self._check(None, value)
        copy = PackedCopy(value, offset, end, self.packed_bits)
        return HostArray(copy.bytes, address_of(copy.bytes), 0, copy.bytes.size, constants, copy)

    def _check_bytes(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> _Layout:
        """For elements that are packed already."""
        argument, in_byte = self._argument, 8 // self.packed_bits
        if dtype.name not in _BYTES:
            raise TypeError(f"expected packed bytes of the dtype uint8, not {dtype.name}")
        wanted = [*argument["shape"], *inner_shape(argument, dtype)]
        elements = np.empty(shape_of_elements(wanted, shape, in_byte), dtype)
        try:
            _check_type(argument, elements)
        except ValueError as error:
            raise ValueError(f"{error}: each {dtype.name} of the shape {shape} packs {in_byte} elements") from None
        offset, start, end, constants = self._check(None, elements)
        if offset % in_byte:
            raise ValueError("its offset is no whole number of bytes, so pass an array of ml_dtypes")
        return _Layout(offset // in_byte, start // in_byte, -(-end // in_byte), constants)

    def _check(self, key: object, array: Array) -> _Layout:
        layout = _check_array(self._argument, array)
        _check_indices(self._argument, layout, self._index_bits)
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[key] = layout
        return layout


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))  # twice as quick, where it works
    except (TypeError, ValueError):
        return array.ctypes.data


def small_scalar(argument: Reflected) -> str | None:
    """The name of its scalars, if they are small floats, `i4` or `i2`. Its `element` may be the byte that holds one."""
    match = argument["element"] and _SMALL_SCALAR.search(argument["type"].partition(",")[0])
    return match[1] or match[2] if match else None


def decoded(array: Array, element: str) -> Array:
    """The numbers for which the bits of `bf16`s or small floats stand. An `i4` or `i2` comes without its sign."""
    if element == "bf16":
        return np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if element not in FORMATS:
        return np.asarray(array.view(np.uint8) % (1 << PACKED_BITS[element]))
    format = FORMATS[element]
    return np.asarray(np.array([format.value(byte % (1 << format.bits)) for byte in range(256)])[array.view(np.uint8)])


def dtype_names(argument: Reflected) -> tuple[str, ...]:
    """MLIR's integers have no sign, so either of NumPy's will do."""
    element = argument["element"]
    bits = element[1:]
    if small := small_scalar(argument):  # as in ml_dtypes, or as bits
        if small in FORMATS:
            return f"float{small[1]}_{small[2:].lower()}", *(_BYTES if element in PACKED_BITS else ["uint8"])
        return "int8", f"int{small[1]}", f"uint{small[1]}", "uint8"
    if _is_complex(argument) and element in ("f32", "f64"):
        return f"complex{2 * int(bits)}", f"float{bits}"
    return _SPECIAL_DTYPES.get(element) or ((f"int{bits}", f"uint{bits}") if element[0] == "i" else (f"float{bits}",))


def _require_writable(argument: Reflected, value: Array) -> None:
    if "write" in argument["access"] and not value.flags.writeable:
        raise ValueError("it is written, but the array is read-only")


def _check_array(argument: Reflected, value: Array) -> _Layout:
    _require_writable(argument, value)
    if value.dtype.hasobject or not value.dtype.isnative or not value.flags.aligned:
        raise ValueError("the array must hold aligned numbers in this machine's byte order")
    if not argument["element"] or _is_untyped(argument, value):
        _require_contiguous(value)
        if value.nbytes < argument["fixed_size"]:
            raise ValueError(f"expected at least {argument['fixed_size']:,} bytes, not {value.nbytes:,}")
        return _Layout(0, 0, value.nbytes, {})
    _check_type(argument, value)
    return _lay_out(argument, value)


def _is_untyped(argument: Reflected, array: Array) -> bool:
    """An optimiser states bytes for what a pointer of OpenCL leads to, or the first member of its struct."""
    is_opencl = argument["type"].startswith("!spirv.ptr")
    return is_opencl and (argument["element"] == "i8" or array.dtype.names is not None)


def _check_indices(argument: Reflected, layout: _Layout, bits: int) -> None:
    """Compiled code indexes scalars, of which a vector or complex element has several."""
    last = layout.end // (element_size(argument) // argument["element_count"] or 4) - 1
    if any(abs(number) >= 2 ** (bits - 1) for number in (last, *layout.constants.values())):
        raise ValueError(f"the array is too large for an index of {bits} bits; pass --index-bits 64")


def _is_complex(argument: Reflected) -> bool:
    return "complex<" in argument["type"]


def inner_shape(argument: Reflected, dtype: np.dtype[Any]) -> list[int]:
    """A vector or complex element takes further dimensions; a complex dtype holds both parts itself."""
    if vector := re.search(r"vector<((?:\d+x)*)", argument["type"]):
        return [int(size) for size in vector[1].split("x")[:-1]]
    count = argument["element_count"] // (2 if dtype.kind == "c" else 1)
    return [count] if count > 1 else []


def _check_type(argument: Reflected, array: Array) -> None:
    is_raw = array.dtype == np.dtype("V1") and argument["element"] in PACKED_BITS  # as a .npy file keeps ml_dtypes
    if array.dtype.name not in (names := dtype_names(argument)) and not is_raw:
        raise TypeError(f"expected the dtype {' or '.join(names)}, not {array.dtype.name}")
    wanted = [*argument["shape"], *inner_shape(argument, array.dtype)]
    if array.ndim != len(wanted) or any(size not in (None, actual) for size, actual in zip(wanted, array.shape)):
        spelled = str(tuple(wanted)).replace("None", "any")
        raise ValueError(f"expected the shape {spelled}, not {array.shape}")


def _require_contiguous(array: Array) -> None:
    if not array.flags.c_contiguous:
        raise ValueError("the array must be C-contiguous; copy it with numpy.ascontiguousarray")


def _lay_out(argument: Reflected, array: Array) -> _Layout:
    size, rank = element_size(argument), len(argument["shape"])
    shape = array.shape[:rank]
    constants = {("size", d): n for d, n in enumerate(shape)}
    lowest, highest = 0, math.prod(shape) - 1
    if argument["strides"] is None:
        _require_contiguous(array)
    else:
        if array.size:
            _require_contiguous(array[(0,) * rank + (...,)])
        reaches = []
        for d, (n, stated, step) in enumerate(zip(shape, argument["strides"], array.strides)):
            if n > 1 and array.size and (step % size or stated not in (None, step // size)):
                wanted = "a whole number of elements" if stated is None else stated
                raise ValueError(f"dimension {d} must have a stride of {wanted}, not {step / size:g}")
            constants["stride", d] = step // size
            reaches.append((n - 1) * (step // size))
        lowest, highest = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    if not array.size:
        return _Layout(0, 0, 0, {**constants, ("offset", 0): 0})
    offset = constants["offset", 0] = -lowest if argument["offset"] is None else argument["offset"]
    if offset + lowest < 0:
        raise ValueError("a negative stride needs a dynamic offset in the type")
    return _Layout(offset * size, (offset + lowest) * size, (offset + highest + 1) * size, constants)


def _struct(argument: Reflected, value: object) -> bytes:
    try:
        content = memoryview(value).tobytes()  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"expected bytes, a NumPy record or a ctypes structure, not {type(value).__name__}") from None
    if len(content) != argument["element_count"]:
        raise ValueError(f"expected {argument['element_count']:,} bytes, not {len(content):,}")
    return content


def _scalar(argument: Reflected, value: object) -> Array:
    element, count = small_scalar(argument) or argument["element"], argument["element_count"]
    if _is_complex(argument) and isinstance(value, numbers.Complex):
        value = (value.real, value.imag)
    parts = list(np.asarray(value, object).flat)
    if len(parts) != count:
        raise TypeError(f"expected {count} number{'s' if count > 1 else ''}, not {len(parts)}")
    is_integer = element[0] == "i"
    for part in parts:
        name = type(part).__name__ if isinstance(part, np.generic) else ""  # ml_dtypes registers no kind of number
        is_whole = isinstance(part, numbers.Integral | np.bool_) or "int" in name
        if not (is_whole or (not is_integer and (isinstance(part, numbers.Real) or "float" in name))):
            raise TypeError(f"expected {'an integer' if is_integer else 'a number'}, not {type(part).__name__}")
    if is_integer:
        bits = int(element[1:])
        lowest = -(1 << (bits - 1))
        end = -lowest if is_index(argument) else 1 << bits  # only an index has a sign
        for part in parts:
            if not lowest <= int(part) < end:
                raise ValueError(f"{part} does not fit in {bits} bit{'s' if bits > 1 else ''}")
        return np.array([int(part) % (1 << bits) for part in parts], f"uint{max(bits, 8)}")
    if element in FORMATS:
        return np.array([FORMATS[element].nearest(float(part)) for part in parts], np.uint8)
    with np.errstate(over="ignore", invalid="ignore"):
        exact = np.array(parts, np.float64)
        return _to_bfloat16(exact) if element == "bf16" else exact.astype(dtype_names(argument)[-1])


def _to_bfloat16(exact: Array) -> Array:
    """Rounds once, to 8 significant bits, or fewer below the smallest normal number."""
    unit = np.ldexp(1.0, np.maximum(np.frexp(exact)[1], -125) - 8)
    rounded: Array = (np.rint(exact / unit) * unit).astype(np.float32)
    return (rounded.view(np.uint32) >> 16).astype(np.uint16)
