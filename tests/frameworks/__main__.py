"""Exports models from their frameworks, runs them on each device, and compares with the frameworks' results."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from frameworks.exporting import FAMILIES, add_options, exported
from frameworks.from_c import build_runtime
from frameworks.running import DEVICES, verdict


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    parser.add_argument(
        "choices",
        nargs="*",
        default=FAMILIES,
        metavar="CASES",
        help=f"FAMILY, FAMILY:NAME,NAME or a .mlir beside its .npz; by default all families: {', '.join(FAMILIES)}",
    )
    parser.add_argument("--devices", type=lambda text: text.split(","), default=DEVICES, help=",".join(DEVICES))
    parser.add_argument("--again", action="store_true", help="replace the exports that are kept")
    parser.add_argument("--from-c", action="store_true", help="call each from a C program, not from Python")
    add_options(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.devices) - set(DEVICES):
        parser.error(f"unknown devices: {', '.join(sorted(unknown))}")
    for choice in arguments.choices:
        if not choice.endswith(".mlir") and choice.partition(":")[0] not in FAMILIES:
            parser.error(f"the families are {', '.join(FAMILIES)}, not {choice}")
    return arguments


def check_all(arguments, c_runtime):
    outcomes = []
    for choice in arguments.choices:
        is_file = choice.endswith(".mlir")
        sources = [Path(choice)] if is_file else exported(arguments.python, arguments.exports, choice, arguments.again)
        for source in sources:
            for device in arguments.devices:
                start = time.monotonic()
                is_right, text = verdict(source, device, c_runtime)
                print(f"{source.stem:28} {device:7} {time.monotonic() - start:5.1f} s  {text}", flush=True)
                outcomes.append(is_right)
    print(f"{sum(outcomes)} of {len(outcomes)} runs are right")
    return 0 if all(outcomes) else 1


def main():
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        return check_all(arguments, build_runtime(folder) if arguments.from_c else None)


if __name__ == "__main__":
    sys.exit(main())
