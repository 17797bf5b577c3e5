"""How compile time and memory grow: ten times the input may cost at most twelve times as much.

Ratios are of whole processes on one core, less the cost of compiling an empty kernel.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import generated_kernels as kernels
from measuring import Command, at_most, compare, measure

BUFFER = "memref<64xi32>"


def kernel(body: list[str]) -> str:
    """A module around `body`, which makes `%result` from `%v0` and `%one`."""
    header = f"gpu.func @main(%data: {BUFFER}) kernel attributes {{known_block_size = array<i32: 64, 1, 1>}} {{"
    start = ["%i = gpu.global_id x", f"%v0 = memref.load %data[%i] : {BUFFER}", "%one = arith.constant 1 : i32"]
    end = [f"memref.store %result, %data[%i] : {BUFFER}", "gpu.return", "}"]
    return kernels.module(header, *start, *body, *end)


def step(number: int, value: str) -> list[str]:
    """Ops that make `%next{number}` and the condition `%c{number}` from `value`."""
    return [
        f"%k{number} = arith.constant {2 * number + 3} : i32",
        f"%product{number} = arith.muli {value}, %k{number} : i32",
        f"%next{number} = arith.addi %product{number}, %one : i32",
        f"%c{number} = arith.cmpi slt, %next{number}, %v0 : i32",
    ]


def graph(blocks: int, successors: Callable[[int], tuple[int, int]]) -> list[str]:
    body = ["cf.br ^b0(%v0 : i32)"]
    for block in range(blocks):
        edges = ", ".join(f"^b{min(target, blocks)}(%next{block} : i32)" for target in successors(block))
        body += [f"^b{block}(%in{block}: i32):", *step(block, f"%in{block}"), f"cf.cond_br %c{block}, {edges}"]
    return [kernel([*body, f"^b{blocks}(%result: i32):"])]


def ladder(blocks: int) -> list[str]:
    return graph(blocks, lambda block: (block + 1, block + 2))


def early_exits(blocks: int) -> list[str]:
    return graph(blocks, lambda block: (block + 1, blocks))


def small_loops(blocks: int) -> list[str]:
    return graph(blocks, lambda block: (block + 1, block - block % 3))


def nesting(depth: int) -> list[str]:
    """Alternating `scf.if` and `scf.for`, with enough work at each level to measure."""
    opening: list[str] = []
    closing = []
    value, result = "%v0", "%result"
    for level in range(depth):
        for number in range(25 * level, 25 * level + 25):
            opening += step(number, value)
            value = f"%next{number}"
        end = f"scf.yield %inner{level} : i32 }}"
        if level % 2:
            bounds = f"%j{level} = %one to %v0 step %one"
            opening.append(f"{result} = scf.for {bounds} iter_args(%carried{level} = {value}) -> i32 : i32 {{")
            value = f"%carried{level}"
        else:
            opening.append(f"{result} = scf.if %c{number} -> i32 {{")
            end += f" else {{ scf.yield {value} : i32 }}"
        closing.append(end)
        result = f"%inner{level}"
    return [kernel([*opening, f"{result} = arith.xori {value}, %one : i32", *reversed(closing)])]


def many_ops(count: int) -> list[str]:
    return [kernels.module(kernels.function(0, count))]


def many_kernels(count: int) -> list[str]:
    return [kernels.module(*map(kernels.function, range(count)))]


def many_files(count: int) -> list[str]:
    return [kernels.module(kernels.function(seed)) for seed in range(count)]


# What grows, the function that gives the sources, and the smaller of the two sizes.
SHAPES = {
    "ops": (many_ops, 5000),
    "ladder": (ladder, 300),
    "early-exits": (early_exits, 300),
    "small-loops": (small_loops, 300),
    "nesting": (nesting, 20),
    "kernels": (many_kernels, 20),
    "files": (many_files, 30),
}


def compiling(sources: list[str], folder: Path) -> Command:
    (folder / "sources").mkdir(parents=True)
    for number, source in enumerate(sources):
        (folder / f"sources/k{number}.mlir").write_text(source)
    return Command(["spvforge", "compile", "-j1", "-o", "out", "sources"], folder, ["out", "cache"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench scaling", description=__doc__)
    parser.add_argument("--only", choices=SHAPES, help="measure one shape")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command; the median counts")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else SHAPES:
        shape, size = SHAPES[name]
        inputs = {"empty": [kernel(["%result = arith.addi %v0, %one : i32"])], "1": shape(size), "10": shape(10 * size)}
        with tempfile.TemporaryDirectory() as scratch:
            commands = {label: compiling(sources, Path(scratch, label)) for label, sources in inputs.items()}
            measure(commands["empty"])  # so that compiling Python's bytecode counts in no run
            empty, small, large = compare(commands, arguments.rounds).values()
        print(
            f"{name}: {size} in {small.seconds:.2f} s and {small.megabytes:.0f} MB, "
            f"{10 * size} in {large.seconds:.2f} s and {large.megabytes:.0f} MB"
        )
        # The floors keep noise from deciding a ratio when the smaller input costs next to nothing.
        at_most("time", (large.seconds - empty.seconds) / max(small.seconds - empty.seconds, 0.01), 12)
        at_most("memory", (large.megabytes - empty.megabytes) / max(small.megabytes - empty.megabytes, 2), 12)
        if name == "ops":
            at_most(f"memory for {10 * size} ops", large.megabytes, 300, "MB")


if __name__ == "__main__":
    main()
