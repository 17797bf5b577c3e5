"""Runs an object's kernels in this process, on the caller's own arrays."""

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_char_p, c_uint64
from typing import Any

from spvforge.back.c.kernel_table import Reflected
from spvforge.back.llvm import native
from spvforge.back.llvm.heap import stack_symbol
from spvforge.diagnostics import DeviceError
from spvforge.runtime.call import Call
from spvforge.runtime.pool import Pace, run_workgroups
from spvforge.runtime.shared_library import load_library

_RANGE = ctypes.CFUNCTYPE(None)  # To convert the arguments by their types would take twice as long.
_THREE_SIZES = struct.Struct("3I")

Symbols = Callable[[str], int]  # gives a symbol's address, which is valid as long as this function lives


def link(code: bytes, symbols: list[str]) -> Symbols:
    """Loads an object. That needs a C compiler only for thread-local data. Raises DeviceError."""
    if _has_thread_locals(code):
        library = load_library({"kernels.o": code, "addresses.c": _address_table(symbols)}, is_shared=False)
        addresses = dict(zip(symbols, (ctypes.c_size_t * len(symbols)).in_dll(library, "addresses")))
        return addresses.__getitem__
    try:
        return native.link_in_memory(code, symbols)
    except RuntimeError as error:
        raise DeviceError(f"cannot link the kernels: {error}") from None


def _address_table(symbols: list[str]) -> bytes:
    """Writes C that exports the symbols' addresses, since a shared library keeps some of them hidden."""
    lines = ["#define TEXT(x) #x", "#define LABEL(prefix, name) __asm__(TEXT(prefix) name)"]
    lines += [f'extern const char s{n}[] LABEL(__USER_LABEL_PREFIX__, "{name}");' for n, name in enumerate(symbols)]
    lines.append(f"const void *const addresses[] = {{{', '.join(f's{n}' for n in range(len(symbols)))}}};\n")
    return "\n".join(lines).encode()


def _has_thread_locals(code: bytes) -> bool:
    return any(section in code for section in (b".tbss", b".tdata", b"__thread_vars", b".tls$"))


def kernel_symbols(kernel: Reflected) -> tuple[str, str]:
    return f"{kernel['symbol']}_range", stack_symbol(kernel["symbol"])


class CpuKernel:
    def __init__(self, kernel: Reflected, index_bits: int, symbols: Symbols, threads: int) -> None:
        self._threads = threads
        entry, stack = map(symbols, kernel_symbols(kernel))
        self._entry = _RANGE(entry)
        self._stack_bytes = c_uint64.from_address(stack).value
        self._symbols = symbols  # keeps the code loaded
        self._pace = Pace()
        count = len(kernel["arguments"])
        self._pointers: Any = c_char_p * count  # It takes an array's address, and a scalar's bytes.
        self._sizes = struct.Struct(f"{count}Q")
        self._constants = struct.Struct(f"{len(kernel['constants'])}{'q' if index_bits == 64 else 'i'}")

    def launch(self, call: Call) -> None:
        pointers, sizes = [], []
        arguments: list[Any] = call.arguments  # None is on a device.
        for passed in arguments:
            pointer, size = (passed, len(passed)) if isinstance(passed, bytes) else (passed.address, passed.end)
            pointers.append(pointer)
            sizes.append(size)
        shared = (
            self._pointers(*pointers),
            call.push_block or self._constants.pack(*call.constants),
            _THREE_SIZES.pack(*call.grid),
            _THREE_SIZES.pack(*call.block),
            self._sizes.pack(*sizes),
        )

        # The code and the arrays must outlive a caller that stops waiting, so it holds `self` and `call`.
        def work(first: int, last: int, _: Call = call) -> None:
            self._entry(*shared, c_uint64(first), c_uint64(last))

        x, y, z = call.grid
        run_workgroups(work, x * y * z, self._pace, self._stack_bytes + call.dynamic_memory, self._threads)
