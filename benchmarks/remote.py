"""A remote cache that is far away: a library with objects, built with no server, with an empty one and a full one."""

import argparse
import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import generated_kernels as kernels
from cache import serve
from distance import far_away
from measuring import CORES, Command, Cost, at_least, at_most, measure, print_costs, print_ratio

SCONSTRUCT = """import spvforge.scons
env = Environment(tools=["default", spvforge.scons.generate], SPVFORGE_REPORT="report.json")
env.KernelLibrary("out/kernels", Glob("sources/*.mlir"), vulkan=False)
"""
LOAD = """import glob, spvforge
for path in sorted(glob.glob("sources/*.mlir")):
    spvforge.load(path)
"""
ALONE, MISSES, HITS = "no server", "all misses, with the uploads", "a second checkout"


class Case(NamedTuple):
    words: list[str]
    kernels: int
    ops: int = 30  # in a kernel
    has_objects: bool = True
    has_report: bool = True


COMPILE = ["spvforge", "compile", "sources", "-o=out", "--report=report.json"]
CASES = {
    "command": Case([*COMPILE, "--emit=spv,json,o"], 80),
    "scons": Case(["scons", "-Q", f"-j{CORES}"], 80),
    "python": Case([sys.executable, "-c", LOAD], 35, has_report=False),
    "no-objects": Case([*COMPILE, "--emit=spv"], 1000, ops=220, has_objects=False),  # The least work for a request.
}


def build(case: Case, checkout: Path, project: Path, url: str = "") -> Cost:
    shutil.copytree(project, checkout)
    return measure(Command(["env", f"SPVFORGE_REMOTE_CACHE={url}", *case.words], checkout))


def outputs(checkout: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (checkout / "out").rglob("*.spv")}


def benchmark(case: Case, scratch: Path, round_trip: float) -> None:
    project, count = scratch / "project", case.kernels
    kernels.write(project / "sources", count, case.ops)
    (project / "SConstruct").write_text(SCONSTRUCT)
    with serve(scratch / "server") as nearby:
        url = far_away(nearby, round_trip)
        costs = {ALONE: build(case, scratch / "alone", project)}
        costs[MISSES] = build(case, scratch / "first", project, url)
        pointers = len(list((scratch / "server/ac").iterdir()))
        if case.has_report:
            costs[HITS] = build(case, scratch / "second", project, url)
    print_costs(costs)
    at_most("all misses against no server", costs[MISSES].seconds / costs[ALONE].seconds, 1.25)
    artifacts = count * (3 if case.has_objects else 1)
    at_least("artifacts on the server after the cold build", 100 * pointers / artifacts, 100, "%")
    if case.has_report:
        assert outputs(scratch / "second") == outputs(scratch / "alone") != {}, "the checkouts' outputs differ"
        files = json.loads((scratch / "second/report.json").read_text())["files"]
        at_least("hits in the second checkout", 100 * sum(f["status"] == "cached" for f in files) / count, 100, "%")
        judge = partial(at_least, goal=3) if case.has_objects else print_ratio
        judge("the second checkout against no server", costs[ALONE].seconds / costs[HITS].seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench remote", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the number of kernels")
    parser.add_argument("--latency", type=float, default=150, help="of a round trip, in milliseconds")
    parser.add_argument("--only", choices=CASES)
    arguments = parser.parse_args()
    print(f"{arguments.latency:g} ms a round trip, {CORES} cores, one run of each")
    for name in [arguments.only] if arguments.only else CASES:
        case = CASES[name]._replace(kernels=round(CASES[name].kernels * arguments.scale))
        print(f"\n{name}, {case.kernels} generated kernels", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(case, Path(scratch), arguments.latency / 1000)


if __name__ == "__main__":
    main()
