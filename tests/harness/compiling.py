"""Compiles with every check on: the IR's verifier after each pass, spirv-val, and LLVM's verifier."""

from contextlib import nullcontext
from unittest import mock

from harness.tools import disassembled, source_bytes, validate_llvm, validate_spirv
from spvforge.build.sources import prepare_source
from spvforge.compiler import compile_source
from spvforge.diagnostics import CompileError
from spvforge.front.lower import long_vectors
from spvforge.ir.verify import verify
from spvforge.options import Compilation, Options
from spvforge.shaders import fit
from spvforge.target import parse_target


def vectors_as_loops():
    """Meanwhile a vector of three counts as long, so that short cases test the loops."""
    return mock.patch.object(long_vectors, "LONGEST_LIST", 2)


def _rewriting():
    return mock.patch.object(fit, "find_changes", lambda *_: [fit.Change("a test asks for it", -1)])


def attempt(source, target=None, emit=("spv", "ll", "json"), may_keep=False, **options):
    """A shader is always rewritten, unless it `may_keep`. If the source has weights, they are among the artifacts."""
    options = Options(target=parse_target(target) if target else None, **options)
    try:
        source = prepare_source(source_bytes(source), options, {})
        with nullcontext() if may_keep else _rewriting():
            made = compile_source(source.code, source.options, emit, lambda step, module: verify(module, step.removes))
        if source.weights and made.artifacts:
            made.artifacts["weights"] = b"".join(source.weights.chunks())
    except CompileError as error:
        return Compilation({}, error.diagnostics)
    return made._replace(diagnostics=tuple(source.locate(made.diagnostics)))


def complaints(compilation):
    """What the validators object to in a successful compilation, if anything."""
    try:
        if "spv" in compilation.artifacts:
            validate_spirv(compilation.artifacts["spv"], compilation.validator_environment)
        if "ll" in compilation.artifacts:
            validate_llvm(compilation.artifacts["ll"])
    except AssertionError as failure:
        return str(failure)
    return None


def rendered(compilation):
    return "\n".join(diagnostic.render("k.mlir") for diagnostic in compilation.diagnostics)


def compiled(source, target=None, **options):
    """The validated artifacts of a source that must compile."""
    compilation = attempt(source, target, **options)
    if not compilation.artifacts:
        raise CompileError(compilation.diagnostics)
    complaint = complaints(compilation)
    assert not complaint, complaint
    return compilation.artifacts


def refusal(source, target=None, **options):
    """The diagnostics of a source that must be refused. A crash is not a refusal."""
    compilation = attempt(source, target, **options)
    text = rendered(compilation)
    assert not compilation.artifacts, "it compiled"
    assert "internal error" not in text, text
    return text


def disassembly(source, target=None, **options):
    return disassembled(compiled(source, target, **options)["spv"])
