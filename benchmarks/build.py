"""Build speed against upstream MLIR, on 100 generated kernels and on any folder of real files.

spvforge writes both .spv and .ll. Upstream writes only .spv, or in its best case nothing.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import generated_kernels as kernels
from measuring import CORES, Command, at_least, at_most, compare, measure, print_costs, print_ratio

LOWERING = "convert-math-to-spirv,convert-gpu-to-spirv,spirv.module(spirv-lower-abi-attrs,spirv-update-vce)"
ANY_TARGET = (
    "#spirv.target_env<#spirv.vce<v1.3, [Shader, Int8, Int16, Int64, Float16, Float64, StorageBuffer8BitAccess, "
    "StorageBuffer16BitAccess], [SPV_KHR_storage_buffer_storage_class, SPV_KHR_8bit_storage, SPV_KHR_16bit_storage]>, "
    "#spirv.resource_limits<>>"
)
SCONSTRUCT = """import spvforge.scons
env = Environment(tools=["default", spvforge.scons.generate])
VariantDir("out", "sources", duplicate=False)
env.Kernels(Glob("out/*.mlir"))
"""

NINJA = "ninja, mlir-opt | mlir-translate"
BEST_CASE = "one mlir-opt --split-input-file"
COLD, WARM = "spvforge compile, empty cache", "spvforge compile, full cache"
SCONS_COLD, SCONS_WARM = "scons, empty cache", "scons, full cache"
THEIR_ONE, OUR_ONE = "one file, mlir-opt | mlir-translate", "one file, spvforge compile, empty cache"

# Each has its label, the peer's command, ours, and how many times as fast ours is to be on the generated kernels.
RATIOS = [
    ("the command against ninja", NINJA, COLD, 5),
    ("SCons against ninja", NINJA, SCONS_COLD, 3),
    ("empty cache against one mlir-opt", BEST_CASE, COLD, 1.5),
    ("full cache against one mlir-opt", BEST_CASE, WARM, 5),
    ("one file against mlir-opt | mlir-translate", THEIR_ONE, OUR_ONE, None),
]


class Upstream:
    def __init__(self, suffix: str) -> None:
        self.opt = [f"mlir-opt{suffix}", f"--pass-pipeline=builtin.module({LOWERING})"]
        self.translate = f"mlir-translate{suffix} --no-implicit-module --split-input-file --serialize-spirv"

    def version(self) -> str:
        return subprocess.check_output([self.opt[0], "--version"], text=True).split("version")[1].split()[0]

    def pipe(self, source: str, output: str) -> str:
        """mlir-translate wants each spirv.module on its own, so sed lifts them out."""
        lift = r"sed -n '/^  spirv.module/,/^  }/{s|^  spirv.module|// -----\n&|;p}' | sed 1d"
        return f"{self.opt[0]} '{self.opt[1]}' {source} | {lift} | {self.translate} -o {output}"

    def accepts(self, text: str) -> bool:
        command = ["bash", "-o", "pipefail", "-c", self.pipe("-", "-")]
        return not subprocess.run(command, input=text.encode(), capture_output=True).returncode


def annotated(text: str) -> str:
    """A source with the target and the entry-point attributes that upstream cannot do without."""
    if "spirv.target_env" not in text:
        text = text.replace("{gpu.container_module", f"{{spirv.target_env = {ANY_TARGET}, gpu.container_module")
    if "spirv.entry_point_abi" not in text:
        abi = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>"
        text = re.sub(r"(?<=\)) kernel attributes \{", f" kernel attributes {{{abi}, ", text)
        text = re.sub(r"(?<=\)) kernel \{", f" kernel attributes {{{abi}}} {{", text)
    return text


def benchmark(sources: list[Path], work: Path, upstream: Upstream, rounds: int, with_goals: bool) -> None:
    """Upstream gets its annotated copies for free."""
    names = [f"k{number}" for number in range(len(sources))]
    texts = [annotated(source.read_text(encoding="utf-8")) for source in sources]
    for folder in ("sources", "annotated"):
        (work / folder).mkdir(parents=True)
    for name, source, text in zip(names, sources, texts):
        shutil.copyfile(source, work / f"sources/{name}.mlir")
        (work / f"annotated/{name}.mlir").write_text(text, encoding="utf-8")
    (work / "all.mlir").write_text("\n// -----\n".join(texts), encoding="utf-8")
    (work / "SConstruct").write_text(SCONSTRUCT)
    edges = "".join(f"build out/{name}.spv: lower annotated/{name}.mlir\n" for name in names)
    (work / "build.ninja").write_text(f"rule lower\n  command = {upstream.pipe('$in', '$out')}\n{edges}")

    ours, scons = ["spvforge", "compile", "-o", "out"], ["scons", "-Q", f"-j{CORES}"]
    outputs = ["out", ".sconsign.dblite", ".ninja_log"]
    batches = {
        NINJA: Command(["ninja", f"-j{CORES}"], work, outputs),
        COLD: Command([*ours, "sources"], work, [*outputs, "cache"]),
        WARM: Command([*ours, "sources"], work, outputs),
        SCONS_COLD: Command(scons, work, [*outputs, "cache"]),
        SCONS_WARM: Command(scons, work, outputs),
    }
    # An untimed round warms the file cache and Python's bytecode, and shows that each command does the whole job.
    measure(Command([*ours, "--validate", "sources"], work))
    for label, command in batches.items():
        measure(command)
        for kind in ["spv"] if label == NINJA else ["spv", "ll"]:
            assert all((work / f"out/{name}.{kind}").stat().st_size for name in names), f"{label}: an empty .{kind}"

    best_case = Command([*upstream.opt, "--split-input-file", "all.mlir", "-o", "/dev/null"], work)
    costs = compare({BEST_CASE: best_case, **batches}, rounds)
    single = {
        THEIR_ONE: Command(["sh", "-c", upstream.pipe("annotated/k0.mlir", "one.spv")], work),
        OUR_ONE: Command([*ours, "sources/k0.mlir"], work, ["out", "cache"]),
    }
    costs |= compare(single, 5 * rounds)
    print_costs(costs)
    print()
    for label, peer, own, goal in RATIOS:
        ratio = costs[peer].seconds / costs[own].seconds
        if with_goals and goal:
            at_least(label, ratio, goal)
        else:
            print_ratio(label, ratio)
    peak = max(costs[label].megabytes for label in (COLD, WARM, SCONS_COLD, SCONS_WARM))
    at_most("peak memory of a process", peak, 100, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench build", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="also build the .mlir files here that upstream can lower")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command; the median counts")
    parser.add_argument("--mlir", default="", metavar="VERSION", help="use mlir-opt-VERSION, as Debian names it")
    arguments = parser.parse_args()
    upstream = Upstream(arguments.mlir and f"-{arguments.mlir}")
    print(f"MLIR {upstream.version()}, {CORES} cores, median of {arguments.rounds} runs")
    with tempfile.TemporaryDirectory() as scratch:
        print("\n100 generated kernels of about 220 ops", flush=True)
        generated = kernels.write(Path(scratch, "generated"))
        benchmark(generated, Path(scratch, "first"), upstream, arguments.rounds, with_goals=True)
        if arguments.folder:
            found = sorted(arguments.folder.rglob("*.mlir"))
            usable = [path for path in found if upstream.accepts(annotated(path.read_text(encoding="utf-8")))]
            print(f"\n{arguments.folder}: the {len(usable)} of {len(found)} files that upstream can lower", flush=True)
            if usable:
                benchmark(usable, Path(scratch, "second"), upstream, arguments.rounds, with_goals=False)


if __name__ == "__main__":
    main()
