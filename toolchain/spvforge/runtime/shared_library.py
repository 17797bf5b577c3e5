"""Builds a shared library with the system's C compiler, keeps it in the local cache, and loads it."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from spvforge.build.in_memory import recall
from spvforge.build.keys import make_key
from spvforge.diagnostics import DeviceError
from spvforge_cache.digests import digest

_loaded: dict[bytes, ctypes.CDLL] = {}  # None is ever unloaded, so a table in one outlives the device.


def load_library(files: Mapping[str, bytes], flags: Sequence[str] = (), is_shared: bool = True) -> ctypes.CDLL:
    """Of those sources, headers and objects, by name. Unless `is_shared`, it gets variables of its own."""
    compiler = [*shlex.split(os.environ.get("CC") or "cc"), *flags]
    parts = [f"{name} {digest(content).hex()}" for name, content in files.items()]
    key = make_key("shared library", ascii((compiler, _identify(compiler[0]))), *parts)
    if is_shared and key in _loaded:
        return _loaded[key]
    library = _open(recall(key, lambda: _build(compiler, files)))
    return _loaded.setdefault(key, library) if is_shared else library


def _identify(compiler: str) -> object:
    """Machines may share a cache's folder, and a library suits only those like the one that built it."""
    path = shutil.which(compiler)
    status = path and os.stat(path)
    return status and (status.st_size, status.st_mtime_ns), platform.machine(), platform.libc_ver()


def _build(compiler: list[str], files: Mapping[str, bytes]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="spvforge-", ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
        output = os.path.join(folder, "library.so")
        inputs = [os.path.join(folder, name) for name in files if not name.endswith(".h")]
        command = [*compiler, "-shared", "-fPIC", "-o", output, *inputs, "-lm", "-lpthread", "-ldl"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise DeviceError(f"this needs a C compiler, but {compiler[0]}: {error.strerror}; set CC") from None
        if done.returncode:
            raise DeviceError(f"{compiler[0]} could not build the runtime:\n{done.stderr.strip()}")
        with open(output, "rb") as file:
            return file.read()


def _open(content: bytes) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="spvforge-", ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, f"{os.urandom(8).hex()}.so")  # The loader knows a library by its path.
        with open(path, "wb") as file:
            file.write(content)
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            raise DeviceError(f"cannot load the runtime: {error}") from None
