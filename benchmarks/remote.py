"""A remote cache that is far away: a library with objects, built with no server, with an empty one and a full one."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import kernels
from cache import serve
from distance import far_away
from measuring import CORES, Command, Cost, at_least, at_most, measure, print_costs

SCONSTRUCT = """import spvforge.scons
env = Environment(tools=["default", spvforge.scons.generate], SPVFORGE_REPORT="report.json")
env.KernelLibrary("out/kernels", Glob("sources/*.mlir"), vulkan=False)
"""
LOAD = """import glob, spvforge
for path in sorted(glob.glob("sources/*.mlir")):
    spvforge.load(path)
"""
OPS = 30  # in a kernel
ALONE, MISSES, HITS = "no server", "all misses, with the uploads", "a second checkout"


class FrontEnd(NamedTuple):
    words: list[str]
    share: float  # of the kernels
    has_report: bool = True


FRONT_ENDS = {
    "command": FrontEnd(["spvforge", "compile", "sources", "-o=out", "--emit=spv,json,o", "--report=report.json"], 1),
    "scons": FrontEnd(["scons", "-Q", f"-j{CORES}"], 1),
    "python": FrontEnd([sys.executable, "-c", LOAD], 1 / 4, has_report=False),  # It loads one source at a time.
}


def build(front_end: FrontEnd, checkout: Path, project: Path, url: str = "") -> Cost:
    shutil.copytree(project, checkout)
    return measure(Command(["env", f"SPVFORGE_REMOTE_CACHE={url}", *front_end.words], checkout))


def outputs(checkout: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (checkout / "out").rglob("*.spv")}


def benchmark(front_end: FrontEnd, scratch: Path, count: int, round_trip: float) -> None:
    project = scratch / "project"
    kernels.write(project / "sources", count, OPS)
    (project / "SConstruct").write_text(SCONSTRUCT)
    with serve(scratch / "server") as nearby:
        url = far_away(nearby, round_trip)
        costs = {ALONE: build(front_end, scratch / "alone", project)}
        costs[MISSES] = build(front_end, scratch / "first", project, url)
        pointers = len(list((scratch / "server/ac").iterdir()))
        if front_end.has_report:
            costs[HITS] = build(front_end, scratch / "second", project, url)
    print_costs(costs)
    at_most("all misses against no server", costs[MISSES].seconds / costs[ALONE].seconds, 1.25)
    at_least("artifacts on the server after the cold build", 100 * pointers / (3 * count), 100, "%")
    if front_end.has_report:
        assert outputs(scratch / "second") == outputs(scratch / "alone") != {}, "the checkouts' outputs differ"
        files = json.loads((scratch / "second/report.json").read_text())["files"]
        at_least("hits in the second checkout", 100 * sum(f["status"] == "cached" for f in files) / count, 100, "%")
        at_least("the second checkout against no server", costs[ALONE].seconds / costs[HITS].seconds, 3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench remote", description=__doc__)
    parser.add_argument("--kernels", type=int, default=100)
    parser.add_argument("--latency", type=float, default=150, help="of a round trip, in milliseconds")
    parser.add_argument("--only", choices=FRONT_ENDS)
    arguments = parser.parse_args()
    print(f"{arguments.latency:g} ms a round trip, {CORES} cores, one run of each")
    for name in [arguments.only] if arguments.only else FRONT_ENDS:
        count = round(arguments.kernels * FRONT_ENDS[name].share)
        print(f"\n{name}, {count} generated kernels", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(FRONT_ENDS[name], Path(scratch), count, arguments.latency / 1000)


if __name__ == "__main__":
    main()
