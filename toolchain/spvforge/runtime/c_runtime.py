"""The C runtime and a file's tables, loaded into this process."""

import ctypes
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from spvforge.back.c import runtime_files
from spvforge.back.c.header import Code, Module, library_texts
from spvforge.diagnostics import DeviceError
from spvforge.runtime.shared_library import load_library

_INVALID = 1  # SPVFORGE_INVALID


class Runtime:
    """The functions of spvforge.h and python*.c, named without their `spvforge_`."""

    def __init__(self, vulkan: bool) -> None:
        folder = Path(runtime_files.FOLDER)
        paths = [*map(Path, runtime_files.c_sources(vulkan)), *sorted(folder.glob("python*.c"))]
        paths += sorted(folder.glob("*.h"))
        self._library = library = load_library({path.name: path.read_bytes() for path in paths}, ["-O1"])
        library.spvforge_error.restype = ctypes.c_char_p
        for name in ("free", "python_start", "python_free", "python_start_profile", "python_take_profile"):
            getattr(library, f"spvforge_{name}").restype = None
        python = ctypes.pythonapi
        self.call("python_start", python.PyEval_SaveThread, python.PyEval_RestoreThread, python.PyErr_CheckSignals)
        self.run = ctypes.PYFUNCTYPE(ctypes.c_int)(("spvforge_python_run", library))  # It lets go of the GIL itself.

    def call(self, name: str, *arguments: object) -> None:
        """Raises ValueError for a wrong call, and else DeviceError."""
        if status := getattr(self._library, f"spvforge_{name}")(*arguments):
            raise self.error(status)

    def make(self, name: str, *arguments: object) -> ctypes.c_void_p:
        """Calls a function whose last parameter is the place for a pointer."""
        made = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(made))
        return made

    def error(self, status: int) -> Exception:
        message = self._library.spvforge_error().decode(errors="replace")
        return ValueError(message) if status == _INVALID else DeviceError(message)


@cache
def runtime(vulkan: bool) -> Runtime:
    return Runtime(vulkan)


class Tables:
    """Of a file's kernels and programs, as compiled for "cpu" or for "gpu"."""

    def __init__(self, path: str, artifacts: Mapping[str, bytes], device: str) -> None:
        try:
            module = Module(path, "kernels", [Code(artifacts["json"], artifacts["spv"])])
            texts = library_texts("kernels", [module], [device])
        except ValueError as error:
            raise DeviceError(str(error)) from None
        files = {"table.c": (texts.words + texts.table).encode()}
        self._library = load_library(files | ({"code.o": artifacts["o"]} if artifacts.get("o") else {}))

    def __getitem__(self, symbol: str) -> object:
        return ctypes.byref(ctypes.c_char.in_dll(self._library, symbol))
