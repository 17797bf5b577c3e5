"""Compares random kernels in OpenCL C with PoCL, each at -O0 to -O3, and saves a shrunk kernel for each failure."""

import argparse
import sys
import textwrap
import time
from collections import Counter
from itertools import product
from pathlib import Path

from random_opencl.case import DEVICES, LEVELS, judge
from random_opencl.writer import Writer


def shrunk(writer, level, devices, seconds):
    """Without the statements that the failure does not need."""
    statements, end = list(writer.statements), time.monotonic() + seconds
    for statement in writer.statements:
        fewer = [each for each in statements if each is not statement]
        if time.monotonic() < end and judge(writer.source(fewer), level, devices).culprit == "spvforge":
            statements = fewer
    return writer.source(statements)


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz --opencl", description=__doc__)
    parser.add_argument("-n", "--count", type=int, default=25, help="how many kernels (25)")
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed (0)")
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[2] / ".dev/failures")
    parser.add_argument("--devices", type=lambda text: text.split(","), default=DEVICES, help=",".join(DEVICES))
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS", help="time to spend on a failure (60)")
    parser.add_argument("--print", action="store_true", help="only print the first kernel")
    arguments = parser.parse_args()
    if unknown := set(arguments.devices) - set(DEVICES):
        parser.error(f"unknown devices: {', '.join(sorted(unknown))}")
    culprits = Counter()
    for seed, level in product(range(arguments.seed, arguments.seed + arguments.count), LEVELS):
        writer = Writer(seed)
        source = writer.source(writer.statements)
        if arguments.print:
            print(source, end="")
            return 0
        culprit, detail = judge(source, level, arguments.devices)
        culprits[culprit] += 1
        if culprit:
            print(f"seed {seed}, -O{level}: a fault of {culprit}: {detail.splitlines()[0][:200]}", flush=True)
        if culprit == "spvforge":
            path = arguments.output / f"opencl_{seed}_O{level}.cl"
            path.parent.mkdir(parents=True, exist_ok=True)
            notes = textwrap.indent(f"-O{level}: {detail}", "// ")
            path.write_text(f"{shrunk(writer, level, [detail.partition(':')[0]], arguments.shrink)}{notes}\n")
    print(f"{culprits['']} right, {culprits['spvforge']} failed, and {culprits['clang']} lost to faults of clang")
    return 1 if culprits["spvforge"] else 0


if __name__ == "__main__":
    sys.exit(main())
