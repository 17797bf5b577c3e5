"""A folder in which a test writes sources and runs the command or SCons, as a user would."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import spvforge

COMMAND = [sys.executable, "-m", "spvforge"]
SCONS = [sys.executable, "-m", "SCons", "-Q"]
PRELUDE = 'import spvforge.scons\nenv = Environment(tools=["default", spvforge.scons.generate])\n'
DATABASE = "spvforge.store/cache.db"
ROOT = Path(__file__).parents[2]


def kernel(name="scale", factor="2.0", size="8", additions=0):
    """Multiplies a buffer by `factor`, and then adds that to it `additions` times."""
    chain = "".join(f"      %v{i + 1} = arith.addf %v{i}, %factor : f32\n" for i in range(additions))
    return f"""module attributes {{gpu.container_module}} {{
  gpu.module @kernels {{
    gpu.func @{name}(%x: memref<{size}xf32>) kernel {{
      %i = gpu.global_id x
      %factor = arith.constant {factor} : f32
      %old = memref.load %x[%i] : memref<{size}xf32>
      %v0 = arith.mulf %old, %factor : f32
{chain}      memref.store %v{additions}, %x[%i] : memref<{size}xf32>
      gpu.return
    }}
  }}
}}
"""


BROKEN = kernel().replace("arith.mulf", "arith.nope")  # on line 7, column 13
TEMPLATE = kernel(factor="${FACTOR}", size="${N}")


def without_privileges():
    """For `preexec_fn`: makes file modes bind root too, by giving up the capabilities that override them."""
    pr_capbset_drop, cap_dac_override, cap_dac_read_search = 24, 1, 2
    if os.geteuid() == 0:
        for capability in (cap_dac_override, cap_dac_read_search):
            assert ctypes.CDLL(None).prctl(pr_capbset_drop, capability, 0, 0, 0) == 0


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def counts(done):
    """Compiled, cached and failed, from the closing line."""
    (line,) = re.findall(r"^spvforge: (\d+) compiled, (\d+) cached, (\d+) failed$", done.stdout, re.MULTILINE)
    return tuple(map(int, line))


def warnings(done):
    return [line for line in done.stderr.splitlines() if "warning" in line]


class Workspace:
    def __init__(self, path):
        self.path = path / "my prøject"
        self.path.mkdir(parents=True)
        self.cache = path / "the $HOME cache?"
        self.database = self.cache / DATABASE
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("SPVFORGE_")}
        self.environment["SPVFORGE_CACHE_DIR"] = str(self.cache)
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of many runs would compile all the Python.

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_kernels(self, count, folder="src", additions=0):
        for number in range(count):
            self.write(f"{folder}/k{number}.mlir", kernel(f"k{number}", f"{number}.5", additions=additions))

    def script(self, name, body):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def files(self, folder="out"):
        paths = sorted(path for path in (self / folder).rglob("*") if path.is_file())
        return {path.relative_to(self / folder).as_posix(): path.read_bytes() for path in paths}

    def start(self, words, env=None, **keywords):
        keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
        environment = self.environment | (env or {})
        return subprocess.Popen(list(map(str, words)), cwd=self.path, env=environment, text=True, **keywords)

    def run(self, words, status=0, **keywords):
        with self.start(words, **keywords) as process:
            try:
                stdout, stderr = process.communicate(timeout=120)
            finally:
                process.kill()
        stderr = stderr or ""
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stdout + stderr, stdout + stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def spvforge(self, *words, **keywords):
        return self.run([*COMMAND, *words], **keywords)

    def compile(self, *words, **keywords):
        """Compiles the folder src into an empty folder out."""
        shutil.rmtree(self / "out", ignore_errors=True)
        return self.spvforge("compile", "src", "-o", "out", *words, **keywords)

    def report(self, *words, **keywords):
        done = self.compile("--report", "report.json", *words, **keywords)
        return done, json.loads((self / "report.json").read_text())

    def sconstruct(self, body):
        self.write("SConstruct", PRELUDE + body + "\n")

    def scons(self, *words, **keywords):
        return self.run([*SCONS, *words], **keywords)

    def change_compiler(self):
        """From now on, runs a copy of spvforge with one more comment in it."""
        copy = shutil.copytree(Path(spvforge.__file__).parent, self.path.parent / "changed/spvforge")
        with (copy / "ir/ops.py").open("a") as file:
            file.write("# changed\n")
        self.environment["PYTHONPATH"] = os.pathsep.join([str(copy.parent), *filter(None, sys.path)])
