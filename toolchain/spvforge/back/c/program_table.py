"""Writes the table that describes a program to C hosts. runtime/spvforge.h declares its types."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from spvforge.back.c.kernel_table import Arrays, KernelCode, Reflected, define_kernel, describe_argument
from spvforge.back.c.text import braces, string
from spvforge.options import host_symbol


class WeightsPlace(NamedTuple):
    """Where the programs of a source find their weights, unless the host gives others."""

    file: str = ""
    symbol: str = ""  # of the embedded file


def count_sizes(program: Reflected) -> int:
    """The `?`s of its results."""
    return sum(result["shape"].count(None) for result in program["results"])


def define_program(
    codes: Sequence[KernelCode], storage: str, weights: WeightsPlace, devices: Collection[str]
) -> list[str]:
    """Defines `<symbol>_program`, with code for those of "cpu" and "gpu" that are in `devices`."""
    first, program = codes[0], codes[0].kernel
    name = f"{program['symbol']}_program"
    arrays = Arrays(name)

    def code(host: str, index_bits: int, kernels: list[str], part: str) -> str:
        arrays.lines.append(f"spvforge_host_function {host};")
        return braces([host, index_bits, len(kernels), arrays.define("const spvforge_kernel *", part, kernels, True)])

    on_cpu, on_gpu = [], []
    if "cpu" in devices:
        on_cpu.append(code(host_symbol(program["symbol"], "cpu"), first.module["index_bits"], [], ""))
    for number, each in enumerate(codes if "gpu" in devices else ()):
        host, kernels = host_symbol(program["symbol"], "gpu", number), _kernels(arrays, f"{name}_code{number}", each)
        on_gpu.append(code(host, each.module["index_bits"], kernels, f"kernels{number}"))
    passed = [describe_argument(arrays, *each) for each in enumerate(program["arguments"] + program["results"])]
    fields = [
        "SPVFORGE_PROGRAM_VERSION",
        string(program["symbol"]),
        len(program["arguments"]),
        len(program["results"]),
        arrays.define("spvforge_argument", "arguments", passed, True),
        len(program["constants"]),
        count_sizes(program),
        str(program["has_sizes"] and all(each.kernel["has_sizes"] for each in codes)).lower(),
        _weights(arrays, first.module, weights) if any(each.kernel["has_weights"] for each in codes) else "NULL",
        arrays.define("spvforge_program_code", "cpu", on_cpu),
        len(on_gpu),
        arrays.define("spvforge_program_code", "codes", on_gpu, True),
    ]
    return [*arrays.lines, f"{storage}const spvforge_program {name} = {braces(fields)};"]


def object_symbols(program: str, targets: int, devices: Collection[str]) -> list[str]:
    """What the objects define for the program of that symbol."""
    on_cpu = [host_symbol(program, "cpu"), f"{program}_call"] if "cpu" in devices else []
    return on_cpu + [host_symbol(program, "gpu", number) for number in range(targets if "gpu" in devices else 0)]


def _kernels(arrays: Arrays, prefix: str, code: KernelCode) -> list[str]:
    """Points to each kernel of the SPIR-V that the program launches. Messages know them by the program's name."""
    launched, pointers = set(code.kernel["kernels"]), []
    for number, kernel in enumerate(code.module["kernels"]):
        if kernel["name"] in launched:
            own = code._replace(kernel={**kernel, "symbol": code.kernel["symbol"]})
            arrays.lines += define_kernel([own], f"{prefix}_{number}", "static ", "NULL")
        pointers.append(f"&{prefix}_{number}" if kernel["name"] in launched else "NULL")
    return pointers


def _weights(arrays: Arrays, module: Reflected, place: WeightsPlace) -> str:
    if place.symbol:
        arrays.lines.append(f"extern const unsigned char {place.symbol}[];")
    size, layout = module["weights"]["size"], bytes.fromhex(module["weights"]["layout"])
    fields = [string(place.file), place.symbol or "NULL", size, braces(layout)]
    return arrays.define("spvforge_weights", "weights", [braces(fields)])
