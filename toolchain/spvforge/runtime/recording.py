"""Times the launches of a program's runs. The program must have been compiled with -g."""

import ctypes
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any, NamedTuple

from spvforge.runtime.c_runtime import runtime

_OBSERVER = ctypes.CFUNCTYPE(
    None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint32), ctypes.c_int, ctypes.c_uint64, ctypes.c_uint64
)


class TimedLaunch(NamedTuple):
    kernel: str
    lines: tuple[int, ...]  # of the source, whose code it runs
    grid: tuple[int, ...]
    block: tuple[int, ...]
    is_set_up: bool
    start: int  # in nanoseconds, as are all times
    duration: int


class TimedRun(NamedTuple):
    duration: int  # of the whole call
    launches: list[TimedLaunch]


class Recorder:
    """From its making on, all programs on that device are timed, so a process has only one."""

    def __init__(self, device: str) -> None:
        self.runs: list[TimedRun] = []
        self._runtime = runtime(device == "vulkan")
        self._runtime.call("python_start_profile")

    def record(self, run: Callable[[], Any]) -> Any:
        """Gives what `run` gives."""
        launches = []

        def note(site: bytes, geometry: Any, is_set_up: int, start: int, end: int) -> None:
            kernel, _, lines = site.decode(errors="replace").rpartition("\n")
            shape = tuple(geometry[:3]), tuple(geometry[3:6])
            launches.append(
                TimedLaunch(kernel, tuple(map(int, lines.split())), *shape, bool(is_set_up), start, end - start)
            )

        start = perf_counter_ns()
        returned = run()
        self.runs.append(TimedRun(perf_counter_ns() - start, launches))
        self._runtime.call("python_take_profile", _OBSERVER(note))
        return returned
