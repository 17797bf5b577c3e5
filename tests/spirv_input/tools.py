"""Makes binaries with glslang and spirv-as, and takes sources through the compiler."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from harness import Program, validate_llvm, validate_spirv
from spvforge.compiler import compile_source
from spvforge.diagnostics import CompileError
from spvforge.options import Options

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


def assembled(text, version="spv1.3"):
    return _tool(text, "module.spvasm", "spirv-as", "--target-env", version)


def compiled(source, emit=("spv", "ll", "json"), **options):
    """The artifacts, validated."""
    result = compile_source(source.encode() if isinstance(source, str) else source, Options(**options), emit)
    if not result.artifacts:
        raise CompileError(result.diagnostics)
    if "spv" in emit:
        validate_spirv(result.artifacts["spv"], result.validator_environment)
    if "ll" in emit:
        validate_llvm(result.artifacts["ll"])
    return result.artifacts


def rewritten(source, **options):
    """The `.spv` that the compiler writes for a source, ready to run. The harness would run a binary as it is."""
    artifacts = compiled(source, ("spv", "json"), **options)
    reflection = json.loads(artifacts["json"])
    return Program(reflection["api"], artifacts["spv"], reflection)


def refusal(source, emit=("spv", "ll"), **options):
    """The first error, as the command would print it."""
    result = compile_source(source.encode() if isinstance(source, str) else source, Options(**options), emit)
    assert not result.artifacts, "it compiled"
    return next(found for found in result.diagnostics if found.severity == "error").render("input")


def disassembled(binary):
    return subprocess.run(["spirv-dis", "-"], input=binary, capture_output=True, check=True).stdout.decode()
