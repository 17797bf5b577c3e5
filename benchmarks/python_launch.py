"""Times launches from Python on the CPU: what a small one costs, and how a large one uses the cores."""

import argparse
import statistics
import threading
import time
from pathlib import Path

import numpy as np
from measuring import CORES, at_most, print_ratio

import spvforge

SOURCE = Path(__file__).parents[1] / "examples/cmake/saxpy.mlir"


def microseconds(calls: dict, rounds: int) -> dict[str, float]:
    """The median time of each call. They take turns, so that noise falls on all alike."""
    times = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) * 1e6 for name, each in times.items()}


def compare(saxpy, count: int, rounds: int) -> dict[str, float]:
    x, ours, theirs = np.ones(count, np.float32), np.zeros(count, np.float32), np.zeros(count, np.float32)
    grid = -(-count // 64)
    calls = {"ours": lambda: saxpy(x, ours, 2.0, grid=grid), "numpy": lambda: np.add(theirs, 2 * x, out=theirs)}
    times = microseconds(calls, rounds)
    assert np.array_equal(ours, theirs)
    return times


def small_launch(label: str, saxpy, rounds: int) -> None:
    times = compare(saxpy, 1000, rounds)
    at_most(label, times["ours"], 40, "us")
    print_ratio("  as long as NumPy's two operations", times["ours"] / times["numpy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5000)
    rounds = parser.parse_args().rounds
    saxpy = spvforge.load(SOURCE).saxpy
    print(f"saxpy on {CORES} cores")
    small_launch("1,000 elements", saxpy, rounds)
    other = threading.Thread(target=small_launch, args=("1,000 elements, from another thread", saxpy, rounds))
    other.start()
    other.join()
    for count in (100_000, 1_000_000, 10_000_000):
        times = compare(saxpy, count, max(5, rounds * 20_000 // count // 4))
        print_ratio(f"{count:,} elements, {times['ours']:.0f} us: as fast as NumPy", times["numpy"] / times["ours"])


if __name__ == "__main__":
    main()
