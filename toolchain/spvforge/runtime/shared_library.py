"""Builds a shared library with the system's C compiler, and loads it."""

import ctypes
import os
import shlex
import subprocess
import tempfile

from spvforge.diagnostics import DeviceError


def build_library(sources: list[str], files: dict[str, bytes]) -> ctypes.CDLL:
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
