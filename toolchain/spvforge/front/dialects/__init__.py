"""One module for each dialect, loaded when a source first uses it.

Each has `RULES`: its ops, by their bare names. A package may instead list `PARTS`: its modules that have `RULES`, the
most used first, which are loaded only until an op is found.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from types import ModuleType

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Rule
from spvforge.front.syntax.types import SourceType

DIALECTS = tuple("affine arith builtin cf complex func gpu index math memref scf spirv ub vector".split())
RULES: dict[str, Rule] = {}

# Ops that their parent's dialect lets one write without a prefix.
_UNPREFIXED = {
    "module": "builtin.module",
    "return": "func.return",
    "call": "func.call",
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
}

_OUTLINE = "--gpu-kernel-outlining"
_TO_KERNELS = f"--gpu-map-parallel-loops --convert-parallel-loops-to-gpu {_OUTLINE}"
_SEQUENTIAL = " (or, if it is inside a kernel already: --lower-affine --convert-scf-to-cf)"
_BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"
_LINALG = f"{_BUFFERIZE} --convert-linalg-to-parallel-loops {_TO_KERNELS}"

# What stands above this compiler's level, by op or dialect, and the passes that bring it down.
_PASSES_FIRST = {
    "gpu.launch": _OUTLINE,
    "scf.parallel": _TO_KERNELS + _SEQUENTIAL,
    "scf.forall": f"--scf-forall-to-parallel {_TO_KERNELS}{_SEQUENTIAL}",
    "affine.parallel": f"--lower-affine {_TO_KERNELS}{_SEQUENTIAL}",
    "linalg": _LINALG,
    "tensor": f"--convert-tensor-to-linalg {_LINALG}",
    "bufferization": _BUFFERIZE,
    "tosa": f"--pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg))', then {_LINALG}",
}

_INSTEAD = {
    "vector.print": "use gpu.printf",
    "gpu.dynamic_shared_memory": "declare memory of a static size in the kernel's workgroup(...)",
    "func.call_indirect": "SPIR-V has no function pointers",
    "func.constant": "SPIR-V has no function pointers",
}


def _package(dialect: str) -> ModuleType:
    return import_module("spvforge.front.spirv.text" if dialect == "spirv" else f"{__name__}.{dialect}")


def _tables(dialect: str) -> Iterator[Mapping[str, Rule]]:
    module = _package(dialect)
    for part in getattr(module, "PARTS", ()):
        yield import_module(f"{module.__name__}.{part}").RULES
    yield getattr(module, "RULES", {})


def op_names(dialect: str) -> list[str]:
    return [name for rules in _tables(dialect) for name in rules]


def find(name: str, /) -> tuple[str, Rule]:
    name = _UNPREFIXED.get(name, name)
    dialect, _, bare = name.partition(".")
    for rules in _tables(dialect) if dialect in DIALECTS else ():
        if bare in rules:
            RULES[name] = rules[bare]
            return name, rules[bare]
    if passes := _PASSES_FIRST.get(name, _PASSES_FIRST.get(dialect)):
        raise SourceError(f"'{name}' is above the level that spvforge compiles; first run: mlir-opt {passes}")
    if name in _INSTEAD:
        raise SourceError(f"the op '{name}' is not supported; {_INSTEAD[name]}")
    if dialect == "spirv" and (why := _package(dialect).why_unsupported(bare)):
        raise SourceError(f"'{name}' cannot be compiled: {why}")
    known = [f"{other}.{op}" for other in ([dialect] if dialect in DIALECTS else DIALECTS) for op in op_names(other)]
    raise SourceError(f"the op '{name}' is not supported{suggest(name, known)}")


def type_parser(name: str, /) -> Callable[[Parser, str], SourceType | None] | None:
    """For the type `!name`: its dialect's `parse_type`, if it has one."""
    dialect = name.partition(".")[0]
    return getattr(_package(dialect), "parse_type", None) if dialect in DIALECTS else None
