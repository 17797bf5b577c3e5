"""Times a program of 100 launches that each need the last, on one CPU thread and on two."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import at_least, print_ratio

import spvforge

LAUNCHES = 100
SOURCE = f"""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %end = arith.constant {LAUNCHES} : index
  %y = scf.for %i = %first to %end step %step iter_args(%old = %x) -> tensor<?xf32> {{
    %new = math.tanh %old : tensor<?xf32>
    scf.yield %new : tensor<?xf32>
  }}
  return %y : tensor<?xf32>
}}"""


def least_times(programs: list, x: np.ndarray, seconds: float) -> list[float]:
    """They take turns, and noise only adds."""
    expected = x
    for _ in range(LAUNCHES):
        expected = np.tanh(expected)
    times, end = [[] for _ in programs], time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for program, own in zip(programs, times):
            start = time.perf_counter()
            result = program(x)
            own.append(time.perf_counter() - start)
            assert np.allclose(result, expected, rtol=1e-4)
    return list(map(min, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each size")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "steps.mlir")).write_text(SOURCE)
        programs = [spvforge.load(path, threads=threads).main for threads in (1, 2)]
    for count in (1 << power for power in range(8, 22, 2)):
        one, two = least_times(programs, np.linspace(0.1, 1, count, dtype=np.float32), seconds)
        label = f"launches of {one / LAUNCHES * 1e6:.1f} us: two threads against one"
        if one / LAUNCHES >= 1e-4:
            at_least(label, one / two, 1.7)
        else:
            print_ratio(label, one / two)


if __name__ == "__main__":
    main()
