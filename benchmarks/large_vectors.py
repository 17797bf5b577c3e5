"""The time to build an object for a kernel on a vector of 2,048, against that for one on a vector of 4."""

import argparse
import tempfile
from pathlib import Path

import generated_kernels as kernels
from measuring import Command, at_most, compare, measure, print_costs

SIZES = (4, 2048)
# Each makes `%result` from `%x`. T stands for the vector's type.
BODIES = {
    "product": ["%result = arith.mulf %x, %x : T"],
    "softmax": [
        "%powers = math.exp %x : T",
        "%sum = vector.reduction <add>, %powers : T into f32",
        "%sums = vector.broadcast %sum : f32 to T",
        "%result = arith.divf %powers, %sums : T",
    ],
}


def source(body: list[str], size: int) -> str:
    buffer, vector = "memref<?xf32>", f"vector<{size}xf32>"
    return kernels.module(
        f"gpu.func @main(%in: {buffer}, %out: {buffer}) kernel",
        "attributes {known_block_size = array<i32: 64, 1, 1>} {",
        "%i = gpu.global_id x",
        f"%size = arith.constant {size} : index",
        "%first = arith.muli %i, %size : index",
        f"%x = vector.load %in[%first] : {buffer}, {vector}",
        *(line.replace("T", vector) for line in body),
        f"vector.store %result, %out[%first] : {buffer}, {vector}",
        "gpu.return",
        "}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench large_vectors", description=__doc__)
    parser.add_argument("--cpu", default="native", help="the CPU that the objects are for")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command; the median counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, body in BODIES.items():
            commands = {}
            for size in SIZES:
                Path(scratch, f"{size}.mlir").write_text(source(body, size), encoding="utf-8")
                words = ["spvforge", "compile", f"{size}.mlir", "--emit", "o", "--cpu", arguments.cpu, "--no-cache"]
                commands[f"{name} of {size:,}"] = Command(words, Path(scratch))
            measure(next(iter(commands.values())))  # so that compiling Python's bytecode counts in no run
            costs = compare(commands, arguments.rounds)
            print_costs(costs)
            small, large = costs.values()
            at_most("time of the larger, as whole processes", large.seconds / small.seconds, 4)


if __name__ == "__main__":
    main()
