"""Views the arrays of other frameworks as NumPy's, without a copy, through the DLPack protocol."""

import ctypes
from typing import Any

import numpy as np

_UINT = 1  # DLDataTypeCode
_CODES_AS_BITS = {
    "bf16": 4, "f8E3M4": 7, "f8E4M3": 8, "f8E4M3B11FNUZ": 9, "f8E4M3FN": 10, "f8E4M3FNUZ": 11, "f8E5M2": 12,
    "f8E5M2FNUZ": 13, "f8E8M0FNU": 14,
}  # fmt: skip

# By a capsule's name, the offset of `dtype.code`. It follows the tensor's address, device and rank, and a versioned
# capsule has a version, two pointers and flags before those.
_POINTER = ctypes.sizeof(ctypes.c_void_p)
_TYPE_CODE = {b"dltensor": _POINTER + 12, b"dltensor_versioned": 16 + 3 * _POINTER + 12}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _AsBits:
    """NumPy cannot import bfloat16 or the small floats, so this exports the one of that `code` as unsigned."""

    def __init__(self, array: Any, code: int) -> None:
        self._code = code
        self._array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        name = _capsule_name(capsule)
        code = ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _TYPE_CODE[name])
        if code.value == self._code:
            code.value = _UINT
        return capsule


def view_of(array: Any, element: str | None) -> np.ndarray[Any, Any]:
    """Raises TypeError, or ValueError if the array is on another device or its framework will not share it."""
    if not hasattr(array, "__dlpack__") or isinstance(array, np.ndarray):
        raise TypeError(f"expected a NumPy array, not {type(array).__name__}")
    if hasattr(array, "is_neg") and array.is_neg():  # torch would export it without the sign.
        raise ValueError("the tensor's negation is still pending; call its resolve_neg()")
    try:
        return np.from_dlpack(_AsBits(array, _CODES_AS_BITS[element]) if element in _CODES_AS_BITS else array)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"cannot use its memory: {error}") from None
