"""Uses spvforge in each way that its first release offered. `record.py` and the tests both do, and compare."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import spvforge

HERE = Path(__file__).parent
WRITTEN = HERE / "written"
COMMAND = [sys.executable, "-m", "spvforge"]
SCONS = [sys.executable, "-m", "SCons", "-Q"]


def run(folder, *words, status=0, **variables):
    """Gives standard output and standard error together."""
    environment = os.environ | {"SPVFORGE_CACHE_DIR": str(folder / "cache")} | variables
    done = subprocess.run(
        words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def new_project(scratch):
    folder = Path(shutil.copytree(HERE / "inputs", scratch / "project"))
    shutil.copy(WRITTEN / "shader.spv", folder)
    np.save(folder / "x.npy", np.arange(8, dtype="f4"))
    np.save(folder / "y.npy", np.ones(8, "f4"))
    np.save(folder / "scale.npy", np.int32([10, 0, 0, 0]))
    np.save(folder / "counts.npy", np.zeros(7, "i4"))
    np.save(folder / "push.npy", np.int32([2, 1]))
    return folder


def outputs(project, *patterns):
    """The name of each file, with the content of those that are JSON."""
    paths = sorted(path for pattern in patterns for path in project.glob(pattern) if path.is_file())
    return {
        path.relative_to(project).as_posix(): json.loads(path.read_bytes()) if path.suffix == ".json" else None
        for path in paths
    }


def call_the_command(project):
    run(project, "bash", "calls.sh")
    made = outputs(project, "called/**/*")
    made["called/stats.json"] = dict.fromkeys(made["called/stats.json"])
    return made


def build_with_scons(project):
    printed = run(project, *SCONS)
    assert "Compiling kernels.mlir" in printed and "warning" not in printed
    made = outputs(project, "built/**/*", "made/**/*", "library/*", "scons-report.json")
    made["scons-report.json"] = dict.fromkeys(made["scons-report.json"])
    return made


def flags(folder):
    """Each subcommand's."""
    return {
        name: sorted(
            set(re.findall(r"(?:^  |, )(--?[a-zA-Z][a-z-]*)", run(folder, *COMMAND, name, "-h"), re.MULTILINE))
        )
        for name in ("compile", "build", "run", "runtime", "cache")
    }


def signatures():
    """For each parameter: its place, unless it is only a keyword, and its default."""
    return {
        name: {
            each.name: [place if each.kind is each.POSITIONAL_OR_KEYWORD else None, repr(each.default)]
            for place, each in enumerate(inspect.signature(getattr(spvforge, name)).parameters.values())
        }
        for name in ("compile", "load", "Artifacts", "CompileError")
    }
