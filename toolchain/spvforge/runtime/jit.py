"""Runs an object's kernels in this process, on the caller's own arrays. It needs no C compiler."""

import ctypes
import math
import threading
from collections import deque
from ctypes import c_uint32, c_uint64, c_void_p

from llvmlite import binding

from spvforge.back.c.kernel_table import Reflected
from spvforge.build.pool import usable_cores
from spvforge.diagnostics import DeviceError
from spvforge.runtime.call import Call

_RANGE = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_uint64, c_uint64)
_STACK_SIZE = 64 << 20  # Workgroup memory is on the stack, as in cpu.c.
_RANGES_PER_THREAD = 8
_starting = threading.Lock()  # The stack size is one setting for the whole process.


def can_load(code: bytes) -> bool:
    """LLVM's in-memory linker has no thread-local data."""
    return not any(section in code for section in (b".tbss", b".tdata", b"__thread_vars", b".tls$"))


class JitCode:
    def __init__(self, reflection: Reflected, code: bytes) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        self._index = ctypes.c_int64 if reflection["index_bits"] == 64 else ctypes.c_int32
        builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        for kernel in reflection["kernels"]:
            builder.export_symbol(f"{kernel['symbol']}_range")
        try:
            self._library = builder.link(binding.create_lljit_compiler(suppress_errors=True), "kernels")
        except RuntimeError as error:
            raise DeviceError(f"cannot link the kernels: {error}") from None

    def launch(self, call: Call) -> None:
        count = len(call.arguments)
        addresses = (c_void_p * count)(*(passed.address for passed in call.arguments))
        sizes = (c_uint64 * count)(*(passed.end for passed in call.arguments))
        constants = call.push_block or (self._index * len(call.constants))(*call.constants)
        grid, block = (c_uint32 * 3)(*call.grid), (c_uint32 * 3)(*call.block)
        groups = math.prod(call.grid)
        cores = usable_cores()
        step = groups // (cores * _RANGES_PER_THREAD) + 1
        firsts = deque(range(0, groups, step))  # the first workgroup of each range that no thread has taken

        # It holds `self` and `call`, so the code and the arrays outlive a caller that is interrupted.
        def work() -> None:
            entry = _RANGE(self._library[f"{call.kernel['symbol']}_range"])
            while True:
                try:
                    first = firsts.popleft()
                except IndexError:
                    return
                entry(addresses, constants, grid, block, sizes, first, first + step)

        threads = [threading.Thread(target=work, daemon=True) for _ in range(min(cores, len(firsts)))]
        try:
            with _starting:
                usual = threading.stack_size(_STACK_SIZE)
                try:
                    for thread in threads:
                        thread.start()
                finally:
                    threading.stack_size(usual)
            for thread in threads:
                thread.join()
        finally:
            firsts.clear()
