"""The instructions and registers of nine kernels on an AMD GPU, against those of the same kernels in GLSL."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import radv
from measuring import at_most

PROGRAMS = Path(__file__).parent / "programs"
# The GLSL uses these capabilities too.
TARGET = "vulkan1.2+Float16+StorageBuffer16BitAccess+GroupNonUniformArithmetic"


def both_modules(name: str, folder: Path, may_overlap: bool) -> list[tuple[bytes, str]]:
    ours = ["spvforge", "compile", PROGRAMS / f"{name}.mlir", "--target", TARGET, "--emit", "spv", "--no-cache"]
    ours += [] if may_overlap else ["--restrict"]  # glslang does not mark its buffers as Aliased
    theirs = ["glslang", "--target-env", "vulkan1.2", f"-D{name.upper()}", "-o", "glsl.spv", PROGRAMS / "peers.comp"]
    for command in (ours, theirs):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return [((folder / f"{name}.spv").read_bytes(), name), ((folder / "glsl.spv").read_bytes(), "main")]


def main() -> None:
    names = sorted(path.stem for path in PROGRAMS.glob("*.mlir"))
    parser = argparse.ArgumentParser(prog="./dev bench machine_code", description=__doc__)
    parser.add_argument("--kernels", type=lambda text: text.split(","), default=names, help=f"of {','.join(names)}")
    parser.add_argument("--family", default=radv.FAMILY, help="the GPU, as RADV_FORCE_FAMILY names it")
    parser.add_argument("--overlap", action="store_true", help="let our arguments overlap, which those of GLSL cannot")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        modules = [
            module for name in arguments.kernels for module in both_modules(name, Path(scratch), arguments.overlap)
        ]
    found = radv.statistics(modules, arguments.family)
    titles = "".join(f"{title:>22}" for title in ("instructions", "vector registers", "scalar registers"))
    print(f"  {'spvforge and GLSL':<18}{titles}{'spilled':>14}")
    ratios = []
    for name, ours, theirs in zip(arguments.kernels, found[::2], found[1::2]):
        pairs = list(zip(ours[:3], theirs[:3]))
        shown = "".join(f"{x:8}{y:6}{x / y:6.2f} x" for x, y in pairs)
        print(f"  {name:<18}{shown}{ours.spilled:8}{theirs.spilled:6}")
        ratios.append([x / y for x, y in pairs])
    at_most("most instructions", max(row[0] for row in ratios), 1.1)
    at_most("most registers", max(max(row[1:]) for row in ratios), 1.1)


if __name__ == "__main__":
    main()
