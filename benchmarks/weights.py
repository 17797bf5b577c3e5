"""Builds of sources that are nearly all weights, against upstream MLIR, which only turns them into bytecode."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import Command, at_most, compare, print_costs, print_ratio

from spvforge.back.c.embedding import embedding_source

LAYERS = 50
CHARACTERS_PER_NUMBER = {"resources": 8, "hexadecimal": 8, "lists": 16}
COLD, RETRAINED, UPSTREAM = "empty cache", "the code is cached, as after retraining", "mlir-opt --emit-bytecode"
EMBEDDING = "cc, embedding the weights"


def write_model(path: Path, form: str, size: int) -> None:
    """Adds a constant in each layer."""
    count = size // LAYERS // CHARACTERS_PER_NUMBER[form]
    type = f"tensor<{count}xf32>"
    values = np.random.default_rng(0).standard_normal(count, "f4")
    digits = values.tobytes().hex()
    data = f'"0x{digits}"' if form == "hexadecimal" else f"[{', '.join(f'{value:.8e}' for value in values)}]"
    with path.open("w") as file:
        file.write(f"func.func @main(%x0: {type}) -> {type} {{\n")
        for i in range(LAYERS):
            value = f"dense_resource<w{i}>" if form == "resources" else f"dense<{data}>"
            file.write(f"  %w{i} = arith.constant {value} : {type}\n  %x{i + 1} = arith.addf %x{i}, %w{i} : {type}\n")
        file.write(f"  return %x{LAYERS} : {type}\n}}\n")
        if form == "resources":
            file.write("{-# dialect_resources: { builtin: {\n")
            file.writelines(f'{"," if i else ""} w{i}: "0x04000000{digits}"\n' for i in range(LAYERS))
            file.write("} } #-}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200, help="the size of each source; a tenth of it for lists")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for form in CHARACTERS_PER_NUMBER:
        megabytes = arguments.megabytes // 10 if form == "lists" else arguments.megabytes
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_model(folder / "net.mlir", form, megabytes * 10**6)
            (folder / "net.S").write_text(embedding_source("out/net.weights", "net"))
            ours = ["spvforge", "compile", "net.mlir", "-o", "out"]
            commands = {
                COLD: Command(ours, folder, ["out", "cache"]),
                RETRAINED: Command(ours, folder, ["out"]),
                EMBEDDING: Command(["cc", "-c", "net.S"], folder),
                UPSTREAM: Command(["mlir-opt", "--emit-bytecode", "net.mlir", "-o", "net.mlirbc"], folder),
            }
            costs = compare(commands, arguments.rounds)
        print(f"{megabytes} MB of f32, as {form}")
        print_costs(costs)
        print_ratio("upstream's time over ours, after retraining", costs[UPSTREAM].seconds / costs[RETRAINED].seconds)
        at_most("memory", costs[COLD].megabytes, 1000, "MB")


if __name__ == "__main__":
    main()
