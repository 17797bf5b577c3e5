"""Compares random kernels with upstream MLIR on every device, and saves a shrunk kernel for each failure."""

import argparse
import multiprocessing
import os
import sys
import textwrap
import time
from functools import partial
from pathlib import Path

from random_kernels import matrices, small_graphs
from random_kernels.case import FEATURES, Setup, write_case
from random_kernels.plan import shrink
from random_kernels.verdict import failures
from spvforge.diagnostics import CompileError

DEVICES = ("vulkan", "opencl", "cpu", "object")


def shrunk_case(setup, failure, seconds):
    deadline = time.monotonic() + seconds
    targets = [] if failure.target == "upstream" else [failure.target]

    def still_fails(plan):
        return time.monotonic() < deadline and any(
            found.kind() == failure.kind() for found in failures(write_case(setup, plan), targets)
        )

    return write_case(setup, shrink(setup.plan(), still_fails))


def try_seed(seed, arguments):
    """A line on the seed's failures, or None if it has none."""
    setup = Setup(seed, arguments.features)
    targets = [target for target in setup.targets if target.startswith(tuple(arguments.devices))]
    found = failures(write_case(setup, setup.plan()), targets)
    if not found:
        return None
    case = shrunk_case(setup, found[0], arguments.shrink)
    remaining = failures(case, targets) or found
    passing = [target for target in targets if target not in {failure.target for failure in remaining}]
    notes = [
        *(f"on {failure.target}: {failure.message}" for failure in remaining),
        f"right on: {', '.join(passing) or 'none'}" if remaining[0].target != "upstream" else "",
        f"seed {seed}, features {','.join(arguments.features)}",
        f"grid {setup.grid}, --index-bits {setup.index_bits}, --scalars {setup.scalars}",
        "with harness.compiling.vectors_as_loops" if setup.has_long_vectors else "",
    ]
    path = arguments.output / f"seed_{seed}.mlir"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(case.source + textwrap.indent("\n".join(notes), "// ") + "\n")
    return f"{path}: {' '.join(failure.target for failure in found)}: {found[0].message.splitlines()[0][:200]}"


def try_graphs(graphs, arguments):
    targets = [target for target in small_graphs.TARGETS if target.startswith(tuple(arguments.devices))]
    try:
        small_graphs.check_graphs(graphs, targets)
    except (AssertionError, CompileError) as error:
        return str(error)
    return None


def try_matrices(seed, arguments):
    try:
        matrices.check_seed(seed, arguments.devices)
    except (AssertionError, CompileError) as error:
        return f"seed {seed}: {error}"
    return None


def main():
    def words(text):
        return text.split(",")

    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("-n", "--count", type=int, default=100, help="how many kernels (100)")
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed (0)")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[2] / ".dev/failures")
    parser.add_argument("--features", type=words, default=list(FEATURES), help=f"some of {','.join(FEATURES)}")
    parser.add_argument("--devices", type=words, default=DEVICES, help=f"some of {','.join(DEVICES)}")
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS", help="time to spend on a failure (60)")
    parser.add_argument("--print", action="store_true", help="only print the first kernel")
    parser.add_argument("--graphs", action="store_true", help="run every graph of up to four blocks instead")
    parser.add_argument("--matrices", action="store_true", help="run kernels on cooperative matrices instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - {"", *FEATURES}:
        parser.error(f"unknown features: {', '.join(sorted(unknown))}")
    if unknown := set(arguments.devices) - set(DEVICES):
        parser.error(f"unknown devices: {', '.join(sorted(unknown))}")
    if arguments.print:
        setup = Setup(arguments.seed, arguments.features)
        print(write_case(setup, setup.plan()).source, end="")
        return 0

    os.environ |= {"POCL_KERNEL_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    os.environ |= {"POCL_WORK_GROUP_METHOD": "loops", "POCL_PREGION_VALUE_REMAT": "0"}  # See its faults in docs/ops.md.
    if arguments.graphs:
        graphs = [graph for size in range(1, 5) for graph in small_graphs.all_graphs(size)]
        attempt, work, unit = try_graphs, small_graphs.batches(graphs), f"batches of {len(graphs)} graphs"
    else:
        attempt = try_matrices if arguments.matrices else try_seed
        work, unit = range(arguments.seed, arguments.seed + arguments.count), "kernels"
    failed = 0
    # Fresh workers now and then, and with them fresh drivers, which keep what they have compiled.
    with multiprocessing.Pool(arguments.jobs, maxtasksperchild=100) as pool:
        for done, report in enumerate(pool.imap_unordered(partial(attempt, arguments=arguments), work), 1):
            if report:
                failed += 1
                print(report, flush=True)
            if done % 50 == 0 or done == len(work):
                print(f"{done} of {len(work)} {unit}, {failed} failed", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
