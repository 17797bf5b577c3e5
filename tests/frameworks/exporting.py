"""Has the frameworks' Python write exports."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
FAMILIES = sorted(path.stem for path in (TESTS / "frameworks/families").glob("[!_]*.py"))


def add_options(parser):
    python = os.environ.get("FRAMEWORKS_PYTHON", sys.executable)
    parser.add_argument("--python", default=python, help="one that has the frameworks (that of .dev/frameworks)")
    kept = TESTS.parent / ".dev/exports"
    parser.add_argument("--exports", type=Path, default=kept, metavar="DIR", help="keeps the exports (.dev/exports)")


def frameworks_environment():
    return os.environ | {"PYTHONPATH": str(TESTS), "PYTHONWARNINGS": "ignore", "JAX_PLATFORMS": "cpu"}


def exported(python, folder, choice, again=False):
    """The sources of `FAMILY` or `FAMILY:NAME,NAME`."""
    named = [folder / f"{name}.mlir" for name in choice.partition(":")[2].split(",") if name]
    if named and not again and all(path.exists() and path.with_suffix(".npz").exists() for path in named):
        return named
    command = [python, "-m", "frameworks.export", folder, choice, *["--again"] * again]
    run = subprocess.run(command, env=frameworks_environment(), stdout=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit(f"exporting {choice} failed")
    return list(map(Path, run.stdout.splitlines()))
