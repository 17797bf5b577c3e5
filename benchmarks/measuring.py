"""Times commands as whole processes, and prints figures beside their goals."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))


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
    environment = dict(os.environ, SPVFORGE_CACHE_DIR=str(command.folder / "cache"), no_proxy="*")
    environment.pop("SPVFORGE_REMOTE_CACHE", None)
    launcher = [sys.executable, "-S", Path(__file__).with_name("launcher.py")]
    with tempfile.TemporaryFile() as output:
        report = subprocess.check_output(
            [*launcher, *command.words], cwd=command.folder, env=environment, stderr=output
        )
        status, seconds, kilobytes = map(float, report.split())
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command.words))} failed:\n{output.read()[-3000:].decode(errors='replace')}")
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


def print_ratio(label: str, value: float) -> None:
    print(f"  {label:<58}{value:8.2f} x")


def at_least(label: str, value: float, goal: float, unit: str = "x") -> None:
    print(f"  {label:<58}{value:8.2f} {unit:<3} goal >= {goal:g}: {'met' if value >= goal else 'MISSED'}")


def at_most(label: str, value: float, goal: float, unit: str = "x") -> None:
    print(f"  {label:<58}{value:8.2f} {unit:<3} goal <= {goal:g}: {'met' if value <= goal else 'MISSED'}")
