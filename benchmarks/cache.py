"""The caches on a large project: a second checkout served by rclone on loopback, and a no-op SCons build."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import generated_kernels as kernels
from measuring import CORES, Command, at_least, at_most, compare, measure, print_costs

SCONSTRUCT = """import spvforge.scons
env = Environment(tools=["default", spvforge.scons.generate])
env.Kernels("made/", Glob("sources/*.mlir"))
"""
# As many actions, sources and targets. The targets are copies of ours, so that they cost as much to check.
TRIVIAL_SCONSTRUCT = """import shutil
def copy(target, source, env):
    for node in target:
        shutil.copyfile(f"made/{node.name}", node.path)
env = Environment(BUILDERS={"Trivial": Builder(action=copy)})
for source in Glob("sources/*.mlir"):
    env.Trivial([f"copied/{source.name[:-5]}.{kind}" for kind in ("spv", "ll")], source)
SConsignFile(".trivial")
"""

COMPILING, UNCACHED, SERVED = "compiling, empty cache", "compiling, --no-cache", "second checkout, from the server"
NO_OP, TRIVIAL_NO_OP = "no-op scons, Kernels", "no-op scons, trivial function actions"


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    for name in ("ac", "cas"):
        (folder / name).mkdir(parents=True)
    words = ["rclone", "serve", "webdav", str(folder), "--addr", "127.0.0.1:0", "--config", ""]
    log = folder.with_suffix(".log")
    with log.open("w") as output, subprocess.Popen(words, stderr=output) as server:
        try:
            while not (address := re.search(r"http://[\d.]+:\d+(?=/)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.01)
            yield address[0]
        finally:
            server.kill()


def contents(folder: Path) -> dict[str, int]:
    return {path.name: hash(path.read_bytes()) for path in folder.iterdir()}


def benchmark_remote(first: Path, second: Path, url: str, rounds: int) -> None:
    ours, fresh = ["spvforge", "compile", "sources", "-o", "out"], ["out", "cache"]
    shared = [*ours, "--remote-cache", url, "--report", "report.json"]
    uploading = measure(Command(shared, first, fresh))
    commands = {
        SERVED: Command(shared, second, fresh),
        UNCACHED: Command([*ours, "--no-cache"], first, fresh),
        COMPILING: Command(ours, first, fresh),
    }
    measure(commands[SERVED])
    # Only the first run's hits count, since a later one could hit what an earlier one uploaded.
    files = json.loads((second / "report.json").read_text())["files"]
    assert contents(second / "out") == contents(first / "out"), "the checkouts' outputs differ"
    costs = compare(commands, rounds)
    print_costs({"compiling and uploading, once": uploading, **costs})
    at_least("hits in the second checkout", 100 * sum(f["status"] == "cached" for f in files) / len(files), 100, "%")
    at_least("the second checkout against compiling", costs[COMPILING].seconds / costs[SERVED].seconds, 2)


def benchmark_no_op(project: Path, rounds: int) -> None:
    (project / "SConstruct").write_text(SCONSTRUCT)
    (project / "trivial.py").write_text(TRIVIAL_SCONSTRUCT)
    calls = {NO_OP: ["scons", "-Q", "made"], TRIVIAL_NO_OP: ["scons", "-Q", "-f", "trivial.py", "copied"]}
    for words in calls.values():
        measure(Command(words, project))
        measure(Command([*words, "--question"], project))  # Fails unless all is up to date.
    costs = compare({name: Command(words, project) for name, words in calls.items()}, rounds)
    print_costs(costs)
    at_most("a no-op build against trivial actions", costs[NO_OP].seconds / costs[TRIVIAL_NO_OP].seconds, 1.25)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench cache", description=__doc__)
    parser.add_argument("--kernels", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command; the median counts")
    arguments = parser.parse_args()
    print(f"{arguments.kernels} generated kernels, {CORES} cores, median of {arguments.rounds} runs\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(scratch, "first"), Path(scratch, "another/checkout")
        kernels.write(first / "sources", arguments.kernels)
        shutil.copytree(first, second)
        # In a process of its own, because `measure` waits for every child, and the server would be one.
        with serve(Path(scratch, "server")) as url, ProcessPoolExecutor(1) as apart:
            apart.submit(benchmark_remote, first, second, url, arguments.rounds).result()
        print(flush=True)
        benchmark_no_op(first, arguments.rounds)


if __name__ == "__main__":
    main()
