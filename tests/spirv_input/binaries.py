"""Makes binaries with glslang, clang and spirv-as, and with our compiler from those."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from harness import Program
from harness.compiling import compiled

SHADERS = Path(__file__).with_name("shaders")


def _tool(text, name, *command):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        done = subprocess.run([*command, name, "-o", "out.spv"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return Path(folder, "out.spv").read_bytes()


@cache
def glsl(text, *flags, stage="comp"):
    text = text if text.startswith("#version") else f"#version 450\n{text}"
    return _tool(text, f"shader.{stage}", "glslang", "-V", *(flags or ("--target-env", "vulkan1.1")))


@cache
def opencl_c(text, level=2, target="spirv64"):
    return _tool(text, "kernel.cl", "clang", f"--target={target}", "-cl-std=CL2.0", f"-O{level}", "-w", "-c")


def assembled(text, version="spv1.3"):
    return _tool(text, "module.spvasm", "spirv-as", "--target-env", version)


def rewritten(source, **options):
    """The `.spv` that the compiler writes for a source, ready to run. The harness would run a binary as it is."""
    artifacts = compiled(source, emit=("spv", "json"), **options)
    reflection = json.loads(artifacts["json"])
    return Program(reflection["api"], artifacts["spv"], reflection)
