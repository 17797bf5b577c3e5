"""Writes NAME.mlir and NAME.npz for each chosen case, and lists their paths. It runs in the frameworks' Python.

A case has `mlir()`, and `arrays()`, which gives its inputs and the framework's results as two lists of NumPy arrays. It
may have a `tolerance`; see `checking`. A family's `prepare()`, if any, runs before each of its cases is made.
"""

import argparse
import contextlib
import importlib
import sys
from pathlib import Path

import numpy as np


def chosen_cases(choice):
    """For `FAMILY` or `FAMILY:NAME,NAME`: the family's module, and the names."""
    family_name, _, listed = choice.partition(":")
    family = importlib.import_module(f"frameworks.families.{family_name}")
    names = listed.split(",") if listed else list(family.CASES)
    if unknown := [name for name in names if name not in family.CASES]:
        sys.exit(f"{family_name} has no {', '.join(unknown)}; it has {', '.join(family.CASES)}")
    return family, names


def make_case(family, name):
    getattr(family, "prepare", lambda: None)()
    return family.CASES[name]()


def write(case, path):
    """The `.npz` comes last, so it marks a whole export."""
    inputs, results = case.arrays()
    arrays = {f"in{i}": each for i, each in enumerate(inputs)} | {f"out{i}": each for i, each in enumerate(results)}
    if getattr(case, "tolerance", None) is not None:
        arrays["tolerance"] = case.tolerance
    path.with_suffix(".npz").unlink(missing_ok=True)
    path.write_text(case.mlir(), encoding="utf-8")
    np.savez(path.with_suffix(".npz"), **arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("choices", nargs="+")
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for family, names in map(chosen_cases, arguments.choices):
        for name in names:
            path = arguments.folder / f"{name}.mlir"
            if arguments.again or not (path.exists() and path.with_suffix(".npz").exists()):
                print(f"exporting {name}", file=sys.stderr, flush=True)
                with contextlib.redirect_stdout(sys.stderr):
                    write(make_case(family, name), path)
            print(path, flush=True)


if __name__ == "__main__":
    main()
