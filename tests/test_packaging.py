"""A wheel, and an install from a git URL, each work outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def output_of(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree's packages, committed to a repository of their own."""
    folder = tmp_path / "repository"
    for name in ("toolchain", "cache"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        output_of(*git, *arguments, cwd=folder)
    return folder


def installed(requirement, repository):
    """Installs into a new environment, and gives a function that runs its programs in a copy of the quickstart."""
    home = repository.parent
    venv.create(home / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python"]
    output_of(*pip, "install", "--no-compile", requirement, cwd=home)
    shutil.rmtree(repository)
    project = shutil.copytree(ROOT / "examples/quickstart", home / "project")
    variables = {"SPVFORGE_CACHE_DIR": str(home / "cache"), "PYTHONPATH": ""}
    return lambda program, *arguments: output_of(home / "venv/bin" / program, *arguments, cwd=project, **variables)


def test_a_wheel_compiles_without_the_host_extra(repository, tmp_path):
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository, cwd=tmp_path)
    run = installed(next(tmp_path.glob("spvforge-*.whl")), repository)
    run("spvforge", "compile", "--validate", "scale.mlir")
    assert (tmp_path / "project/scale.spv").read_bytes().startswith(b"\x03\x02\x23\x07")
    assert "@scale_dispatch" in (tmp_path / "project/scale.ll").read_text()


def test_an_install_from_git_builds_the_quickstart(repository, tmp_path):
    # Older releases of pip take a file URL here only if it names a host.
    run = installed(f"spvforge[host] @ git+file://localhost{repository}", repository)
    run("scons", "-Q")
    assert output_of(tmp_path / "project/app", cwd=tmp_path)
