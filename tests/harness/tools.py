"""Calls the tools that judge our output: the two validators, the disassembler and upstream's mlir-opt."""

import subprocess
from pathlib import Path


def source_bytes(source):
    """Of text, bytes or a Path."""
    if isinstance(source, Path):
        return source.read_bytes()
    return source.encode() if isinstance(source, str) else source


def output_of(command, source):
    done = subprocess.run(command, input=source_bytes(source), capture_output=True, timeout=120)
    assert done.returncode == 0, f"{command[0]} failed: {(done.stderr + done.stdout).decode(errors='replace')[:3000]}"
    return done.stdout


def mlir_opt(source, *flags):
    return output_of(["mlir-opt", *flags], source).decode()


def disassembled(binary):
    return output_of(["spirv-dis", "-"], binary).decode()


def validate_spirv(binary, environment):
    output_of(["spirv-val", "--target-env", *environment.split(), "-"], binary)


def validate_llvm(text):
    from llvmlite import binding

    try:
        binding.parse_assembly(text.decode(), binding.create_context()).verify()
    except RuntimeError as error:
        raise AssertionError(f"invalid LLVM IR: {error}") from None
