"""Times engines in turns, and sums their figures up."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

Key = TypeVar("Key")
Timer = Callable[[float], float]  # runs for about so many seconds, and gives the mean seconds of a run

_REST = 0.05  # in which the last engine's threads stop spinning


def mean_time(function: Callable[[], object], seconds: float) -> float:
    start, runs = time.perf_counter(), 0
    while not runs or time.perf_counter() - start < seconds:
        function()
        runs += 1
    return (time.perf_counter() - start) / runs


def in_turns(timers: Mapping[Key, Timer], rounds: int, seconds: float) -> dict[Key, float]:
    """Each one's median. They take turns, so that noise falls on all alike."""
    times: dict[Key, list[float]] = {key: [] for key in timers}
    for _ in range(rounds):
        for key, timer in timers.items():
            time.sleep(_REST)
            times[key].append(timer(seconds))
    return {key: statistics.median(each) for key, each in times.items()}


def ratios(rows: Iterable[Mapping[Key, float]], numerator: Key, denominator: Key) -> list[float]:
    """Of the rows that have both."""
    return [row[numerator] / row[denominator] for row in rows if numerator in row and denominator in row]


def geometric_mean(values: list[float]) -> float:
    """NaN if there are none, which misses every goal."""
    return statistics.geometric_mean(values) if values else math.nan


def print_heading(title: str, columns: Iterable[str]) -> None:
    print(f"\n{title}\n  {'':<14}{''.join(f'{column:>14}' for column in columns)}", flush=True)


def print_row(name: str, values: Iterable[float | None], scale: float = 1) -> None:
    cells = ("failed" if value is None else f"{value * scale:.{1 if value * scale >= 10 else 2}f}" for value in values)
    print(f"  {name:<14}{''.join(f'{cell:>14}' for cell in cells)}", flush=True)
