"""Each reader under test: its sample files, how to mutate them, and what must hold for any input."""

import contextlib
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from harness.compiling import attempt, complaints, rendered
from mutated_inputs.mutators import mutate_bytes, mutate_text, mutate_words
from spvforge.back.c.header import Code, Module, standalone_header
from spvforge.build import history, records
from spvforge.config.manifest import read_manifest
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge_cache import action_result, bundle, entry

ROOT = Path(__file__).parents[2]
_TARGETS = (None, None, "vulkan1.0", "vulkan1.3+Float64", "opencl2.0")
_KEY = bytes(range(32))
_validated = set()


class Reader(NamedTuple):
    samples: Callable
    mutate: Callable
    check: Callable  # raises if the reader misbehaves


def _files(folders, pattern):
    return sorted(path for folder in (ROOT / "examples", ROOT / "tests", *folders) for path in folder.rglob(pattern))


@cache
def _texts(folders):
    """Each piece that compiles, in custom and in generic form."""
    pieces = [piece for path in _files(folders, "*.mlir") for piece in path.read_bytes().split(b"// -----")]
    texts = [re.sub(rb"(?m)^\s*//.*\n", b"", piece) for piece in pieces]
    texts = [text for text in texts if 0 < len(text) < 8000 and attempt(text).artifacts]
    command = ["mlir-opt", "--split-input-file", "--mlir-print-op-generic"]
    generic = subprocess.run(command, input=b"\n// -----\n".join(texts), capture_output=True).stdout
    printed = [text for text in generic.split(b"// -----") if text.strip()]
    assert printed, "mlir-opt printed none of the samples"  # It may refuse some, which are for other releases.
    return texts + printed


def _binaries(folders):
    binaries = [path.read_bytes() for path in _files(folders, "*.spv")]
    binaries += [attempt(text).artifacts.get("spv", b"") for text in _texts(folders)]
    return [binary for binary in dict.fromkeys(binaries) if 0 < len(binary) < 8000 and attempt(binary).artifacts]


def _check_source(data):
    named = ("main",) if b"gpu.launch_func" in data and b"func.func @main(" in data else ()
    compilation = attempt(data, _TARGETS[len(data) % len(_TARGETS)], programs=named)
    errors = [each for each in compilation.diagnostics if each.severity == "error"]
    assert bool(errors) != bool(compilation.artifacts)
    for error in errors:
        assert "internal error" not in error.message, error.message
        assert (
            error.line or b"\0" in data[:8] or data[:1] > b"\x7f" or data[:2] == b"ML" or data[:4] == b"\x03\x02#\x07"
        ), f"not located: {error.message}"
        error.render("k.mlir").encode()
    if not errors and (outputs := hash(tuple(compilation.artifacts.values()))) not in _validated:
        complaint = complaints(compilation)
        assert not complaint, f"invalid output: {complaint}"
        _validated.add(outputs)


def _check_binary(data):
    """What stays as it is may be invalid, but must give a header or an error."""
    _check_source(data)
    kept = attempt(data, _TARGETS[len(data) % len(_TARGETS)], ("spv", "json"), may_keep=True)
    assert "internal error" not in rendered(kept), rendered(kept)
    if kept.artifacts:
        with contextlib.suppress(ValueError):  # Two kernels may have one C name.
            standalone_header(Module("k.spv", "k", [Code(kept.artifacts["json"], kept.artifacts["spv"])]))


def _check_manifest(data):
    with tempfile.NamedTemporaryFile(suffix=".yaml") as file, contextlib.suppress(CompileError):
        Path(file.name).write_bytes(data)
        read_manifest.__wrapped__(file.name)


def _unit():
    warning = Diagnostic("warning", "a warning", 1, 1, "module {}")
    return SimpleNamespace(
        source=b"module {}",
        source_digest="a",
        tokens="b",
        diagnostics=[warning],
        validator_environment="vulkan1.1",
        artifacts={"spv": b"words"},
    )


def _entries(folders):
    record = records.encode_artifact(_unit(), "spv")
    past = history.encode_history([history.PastBuild("compiler", "tokens", "spv", "target=c")])
    result = action_result.encode_action_result("0" * 64, 5)
    return [record, past, result, entry.make_header(_KEY, b"value") + b"value", bundle.pack_bundle({_KEY: b"value"})]


def _check_entry(data):
    assert entry.sound_value(_KEY, data[: entry.HEADER_SIZE], data[entry.HEADER_SIZE :]) in (None, b"value")
    compilation = records.decode_artifact(_unit(), "spv", data)
    for diagnostic in compilation.diagnostics if compilation else ():
        diagnostic.render("k.mlir")
    history.decode_history(data)
    for decode in (bundle.unpack_bundle, action_result.decode_action_result):
        with contextlib.suppress(ValueError):
            decode(data)


READERS = {
    "mlir": Reader(_texts, mutate_text, _check_source),
    "spv": Reader(_binaries, mutate_words, _check_binary),
    "manifest": Reader(
        lambda folders: [p.read_bytes() for p in _files(folders, "spvforge.yaml")], mutate_text, _check_manifest
    ),
    "entry": Reader(
        _entries, lambda random, data: random.choice((mutate_text, mutate_bytes))(random, data), _check_entry
    ),
}


def mutants(reader, samples, random):
    while True:
        data = random.choice(samples)
        for _ in range(random.choice((1, 1, 1, 2, 3))):
            data = reader.mutate(random, data)
        yield data
