"""Builds and runs host programs in a scratch folder, as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = Path(__file__).with_name("project")
COMMAND = [sys.executable, "-m", "spvforge"]
SCONS = [sys.executable, "-m", "SCons", "-Q", "-j2"]
VALIDATION = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true"}
NO_DRIVER = {"VK_DRIVER_FILES": os.devnull}
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]


def run(folder, *words, status=0, **variables):
    """Gives standard output and standard error together."""
    environment = os.environ | {"SPVFORGE_CACHE_DIR": str(folder / ".cache")} | variables
    done = subprocess.run(
        words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def copy_of(project, scratch):
    return Path(shutil.copytree(project, scratch / "a prøject"))


def sconstruct(folder, body):
    prelude = 'import spvforge.scons\nenv = Environment(tools=["default", spvforge.scons.generate])\n'
    (folder / "SConstruct").write_text(prelude + body)
