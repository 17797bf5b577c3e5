"""Runs kernels through the C runtime, which it builds with the system's C compiler once in a process."""

import ctypes
import os
import shlex
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from ctypes import byref, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache

from spvforge.back.c.header import Code, Module, library_texts
from spvforge.back.c.kernel_table import is_index
from spvforge.back.c.runtime_files import c_sources
from spvforge.diagnostics import DeviceError
from spvforge.runtime.arrays import HostArgument
from spvforge.runtime.call import Call, conflicts

_INVALID = 1  # SPVFORGE_INVALID
_using_devices = threading.Lock()


def _build(sources: list[str], files: dict[str, bytes]) -> ctypes.CDLL:
    """The result is never unloaded, so a table in it outlives the device."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    with tempfile.TemporaryDirectory(prefix="spvforge-", ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
        output = os.path.join(folder, f"{os.urandom(8).hex()}.so")  # The loader knows a library by its path.
        inputs = [*sources, *(os.path.join(folder, name) for name in files)]
        command = [*compiler, "-shared", "-fPIC", "-o", output, *inputs, "-lm", "-lpthread", "-ldl"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise DeviceError(f"this needs a C compiler, but {compiler[0]}: {error.strerror}; set CC") from None
        if done.returncode:
            raise DeviceError(f"{compiler[0]} could not build the runtime:\n{done.stderr.strip()}")
        try:
            return ctypes.CDLL(output)
        except OSError as error:
            raise DeviceError(f"cannot load the runtime: {error}") from None


@cache
def _runtime() -> ctypes.CDLL:
    library = _build(c_sources(vulkan=True), {})
    library.spvforge_error.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_runtime(), f"spvforge_{name}")(*arguments):
        raise (ValueError if status == _INVALID else DeviceError)(_runtime().spvforge_error().decode(errors="replace"))


@cache
def _open(device: str, _process: int) -> c_void_p:
    """A forked process has none of its parent's threads, so it opens its own."""
    handle = c_void_p()
    _call(f"open_{device}", 0, byref(handle))
    return handle


class LinkedCode:
    def __init__(self, path: str, device: str, artifacts: dict[str, bytes]) -> None:
        self._device = device
        module = Module(path, "kernels", [Code(artifacts["json"], artifacts["spv"])])
        texts = library_texts("kernels", [module], "o" in artifacts)
        files = {"words.c": texts.words.encode(), "table.c": texts.table.encode()}
        with _using_devices:
            _open(device, os.getpid())
        self._library = _build([], files | ({"kernels.o": artifacts["o"]} if "o" in artifacts else {}))

    def launch(self, call: Call) -> None:
        """Copies the arrays to the device, and back those that the kernel writes."""
        owners = _buffer_owners(call)
        table = byref(ctypes.c_char.in_dll(self._library, f"{call.kernel['symbol']}_kernel"))
        with _using_devices, ExitStack() as cleanup:
            device = _open(self._device, os.getpid())
            buffers = _allocate(device, call, owners, cleanup)
            for i, buffer in buffers.items():
                _copy("write", buffer, call.arguments[i])
            _launch(device, table, call, buffers)
            for i, buffer in buffers.items():
                if "write" in call.kernel["arguments"][i]["access"]:
                    _copy("read", buffer, call.arguments[i])


def _allocate(device: c_void_p, call: Call, owners: list[int], cleanup: ExitStack) -> dict[int, c_void_p]:
    """The buffer of each argument that has one."""
    buffers: dict[int, c_void_p] = {}
    for i, argument in enumerate(call.kernel["arguments"]):
        if argument["kind"] != "buffer":
            continue
        if owners[i] != i:
            buffers[i] = buffers[owners[i]]
        else:
            buffers[i] = c_void_p()
            size = max(passed.end for passed, owner in zip(call.arguments, owners) if owner == i)
            _call("allocate", device, c_size_t(size), None, byref(buffers[i]))
            cleanup.callback(_runtime().spvforge_free, buffers[i])
    return buffers


def _copy(direction: str, buffer: c_void_p, passed: HostArgument) -> None:
    size = passed.end - passed.start
    _call(direction, buffer, c_size_t(passed.start), c_size_t(size), c_void_p(passed.address + passed.start))


def _launch(device: c_void_p, table: object, call: Call, buffers: dict[int, c_void_p]) -> None:
    """The C runtime takes each index as an int64_t."""
    indices = {
        i: c_int64(passed.array.view(f"i{passed.array.itemsize}")[0])
        for i, (argument, passed) in enumerate(zip(call.kernel["arguments"], call.arguments))
        if is_index(argument)
    }
    values = (c_void_p * len(call.arguments))(*(passed.address for passed in call.arguments))
    for i, index in indices.items():
        values[i] = ctypes.addressof(index)
    for i, buffer in buffers.items():
        values[i] = buffer
    constants = call.push_block or (c_int64 * len(call.constants))(*call.constants)
    _call("launch", device, table, (c_uint32 * 3)(*call.grid), (c_uint32 * 3)(*call.block), values, constants)
    _call("wait", device)


def _buffer_owners(call: Call) -> list[int]:
    """For each argument, the first that must share its buffer. Raises ValueError."""
    owners = list(range(len(call.arguments)))
    for i, j in conflicts(call.kernel, call.arguments):
        if call.arguments[i].address != call.arguments[j].address:
            first, second = (call.kernel["arguments"][n]["name"] for n in (i, j))
            raise ValueError(
                f"{call.kernel['name']}: '{first}' and '{second}' overlap but start apart, which this device "
                "cannot do; pass a copy"
            )
        low, high = sorted((owners[i], owners[j]))
        owners = [low if owner == high else owner for owner in owners]
    return owners
