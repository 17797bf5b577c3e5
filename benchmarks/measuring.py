"""Times commands as whole processes, and prints figures beside their goals."""

import ctypes
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))

_PR_SET_CHILD_SUBREAPER = 36


class Command(NamedTuple):
    words: Sequence[str | Path]
    folder: Path
    fresh: Sequence[str] = ()  # folders and files in `folder` to delete before each run


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of the largest process


def measure(command: Command) -> Cost:
    """Runs a command once, and exits if it fails. Its cache is the folder `cache` beside it."""
    for name in command.fresh:
        path = command.folder / name
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    environment = dict(os.environ, SPVFORGE_CACHE_DIR=str(command.folder / "cache"))
    environment.pop("SPVFORGE_REMOTE_CACHE", None)
    # Workers that outlive the command become our children, so that their memory counts too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command.words, cwd=command.folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command.words))} failed:\n{output.read()[-3000:].decode(errors='replace')}")
    kilobytes = usage.ru_maxrss
    with suppress(ChildProcessError):
        while True:
            kilobytes = max(kilobytes, os.wait4(-1, 0)[2].ru_maxrss)
    return Cost(seconds, kilobytes * 1024 / 1e6)


def compare(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """Each command's median time and highest memory. They take turns, so that noise falls on all alike."""
    runs = [[measure(command) for command in commands.values()] for _ in range(rounds)]
    return {
        name: Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for name, costs in zip(commands, zip(*runs))
    }


def print_costs(costs: Mapping[str, Cost]) -> None:
    for name, cost in costs.items():
        print(f"  {name:<58}{cost.seconds * 1000:8.0f} ms{cost.megabytes:6.0f} MB")


def at_least(label: str, value: float, goal: float, unit: str = "x") -> None:
    print(f"  {label:<58}{value:8.2f} {unit:<3} goal >= {goal:g}: {'met' if value >= goal else 'MISSED'}")


def at_most(label: str, value: float, goal: float, unit: str = "x") -> None:
    print(f"  {label:<58}{value:8.2f} {unit:<3} goal <= {goal:g}: {'met' if value <= goal else 'MISSED'}")
