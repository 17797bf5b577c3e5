"""Compares random tensor programs with NumPy on every device, and saves a shrunk program for each failure."""

import argparse
import multiprocessing
import os
import re
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np

from harness.programs import DEVICES
from random_programs.case import write_case


def kind(failure):
    """What must stay the same while a case shrinks."""
    return failure and re.sub(r"'.*?'|\d+", "", failure.splitlines()[0])[:60]


def try_seed(seed, arguments):
    """A line on the seed's failure, or None if it has none."""
    case = write_case(seed, arguments.layers)
    failure = case.failure(arguments.devices)
    if not failure:
        return None
    case = case.shrunk(lambda smaller: kind(smaller.failure(arguments.devices)) == kind(failure), arguments.shrink)
    notes = f"{case.failure(arguments.devices) or failure}\nseed {seed}, {case.options}"
    path = arguments.output / f"{'layers' if arguments.layers else 'program'}_{seed}.mlir"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(case.source + textwrap.indent(notes, "// ") + "\n")
    np.savez(path.with_suffix(".npz"), *case.arguments)
    return f"{path}: {failure.splitlines()[0][:200]}"


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz --programs", description=__doc__)
    parser.add_argument("-n", "--count", type=int, default=100, help="how many programs (100)")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed (0)")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[2] / ".dev/failures")
    parser.add_argument("--devices", type=lambda text: text.split(","), default=DEVICES, help=",".join(DEVICES))
    parser.add_argument("--layers", action="store_true", help="only products, convolutions, softmaxes and row sums")
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS", help="time to spend on a failure (60)")
    parser.add_argument("--print", action="store_true", help="only print the first program")
    arguments = parser.parse_args()
    if unknown := set(arguments.devices) - set(DEVICES):
        parser.error(f"unknown devices: {', '.join(sorted(unknown))}")
    if arguments.print:
        print(write_case(arguments.seed, arguments.layers).source, end="")
        return 0

    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    seeds, failed = range(arguments.seed, arguments.seed + arguments.count), 0
    with multiprocessing.Pool(arguments.jobs, maxtasksperchild=100) as pool:
        for done, report in enumerate(pool.imap_unordered(partial(try_seed, arguments=arguments), seeds), 1):
            if report:
                failed += 1
                print(report, flush=True)
            if done % 50 == 0 or done == len(seeds):
                print(f"{done} of {len(seeds)} programs, {failed} failed", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
