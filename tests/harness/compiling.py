"""Compiles with every check on: the IR's verifier after each pass, spirv-val, and LLVM's verifier."""

import subprocess

from spvforge.compiler import compile_source
from spvforge.ir.verify import verify
from spvforge.llvm import native
from spvforge.options import Options
from spvforge.target import parse_target


def attempt(source, target=None, **options):
    data = source.encode() if isinstance(source, str) else source
    options = Options(target=target and parse_target(target), **options)
    return compile_source(data, options, ("spv", "ll", "json"), lambda step, module: verify(module, step.removes))


def complaints(compilation):
    """What the validators object to in a successful compilation."""
    command = ["spirv-val", "--target-env", compilation.validator_environment, "-"]
    validated = subprocess.run(command, input=compilation.artifacts["spv"], capture_output=True)
    said = (validated.stdout + validated.stderr).decode(errors="replace")
    return said if validated.returncode else native.verify(compilation.artifacts["ll"])


def rendered(compilation):
    return "\n".join(diagnostic.render("k.mlir") for diagnostic in compilation.diagnostics)


def compiled(source, target=None, **options):
    """The artifacts of a source that must compile."""
    compilation = attempt(source, target, **options)
    assert compilation.artifacts, rendered(compilation)
    assert not complaints(compilation)
    return compilation.artifacts


def refusal(source, target=None, **options):
    """The diagnostics of a source that must not."""
    compilation = attempt(source, target, **options)
    assert not compilation.artifacts
    return rendered(compilation)


def disassembly(source, target=None, **options):
    words = compiled(source, target, **options)["spv"]
    return subprocess.run(["spirv-dis", "-"], input=words, capture_output=True, check=True).stdout.decode()
