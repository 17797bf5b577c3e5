"""The dialects that there are, and what to say of an op that none has.

A dialect, and the reader of SPIR-V binaries, is imported when a source first needs it. Only this module does that.
"""

from functools import cache
from importlib import import_module

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.lower.converter import Converter, Representation
from spvforge.front.lower.dialect import Dialect
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.source import Source
from spvforge.front.syntax.tree import Rule
from spvforge.front.syntax.types import SourceType
from spvforge.options import Options
from spvforge.spec import upstream_ops

# The module that defines each one's `DIALECT`.
DIALECTS = {
    "affine": "spvforge.front.dialects.affine",
    "arith": "spvforge.front.dialects.arith",
    "bufferization": "spvforge.front.dialects.bufferization",
    "builtin": "spvforge.front.dialects.builtin",
    "cf": "spvforge.front.dialects.cf",
    "chlo": "spvforge.front.dialects.chlo",
    "complex": "spvforge.front.dialects.complex",
    "func": "spvforge.front.dialects.func",
    "gpu": "spvforge.front.dialects.gpu",
    "index": "spvforge.front.dialects.index",
    "linalg": "spvforge.front.dialects.linalg",
    "math": "spvforge.front.dialects.math",
    "memref": "spvforge.front.dialects.memref",
    "ml_program": "spvforge.front.dialects.ml_program",
    "scf": "spvforge.front.dialects.scf",
    "sdy": "spvforge.front.dialects.sdy",
    "spirv": "spvforge.front.spirv.dialect",
    "stablehlo": "spvforge.front.dialects.stablehlo",
    "tensor": "spvforge.front.dialects.tensor",
    "tm_tensor": "spvforge.front.dialects.tm_tensor",
    "tosa": "spvforge.front.dialects.tosa",
    "ub": "spvforge.front.dialects.ub",
    "vector": "spvforge.front.dialects.vector",
}
_BINARY_READER = "spvforge.front.spirv.binary.module"

# Ops that their parent's dialect lets one write without a prefix.
_UNPREFIXED = {
    "module": "builtin.module",
    "return": "func.return",
    "call": "func.call",
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
}

# Types whose meaning comes from another dialect than their own, which therefore reads them.
_TYPE_READERS = {"quant.uniform": "tosa"}

_INSTEAD = {
    "func.call_indirect": "SPIR-V has no function pointers",
    "func.constant": "SPIR-V has no function pointers",
}


@cache
def load(name: str) -> Dialect:
    dialect: Dialect = import_module(DIALECTS[name]).DIALECT
    return dialect


def binary_source(data: bytes, options: Options) -> Source:
    source: Source = import_module(_BINARY_READER).BinarySource(data, options)
    return source


def find_rule(name: str, /) -> tuple[str, Rule]:
    """An op's full name and rule."""
    name = _UNPREFIXED.get(name, name)
    prefix, _, bare = name.partition(".")
    if prefix in DIALECTS and (rule := load(prefix).rules.get(bare)):
        return name, rule
    raise SourceError(_refusal(name))


def _refusal(name: str) -> str:
    prefix, _, bare = name.partition(".")
    if name in _INSTEAD:
        return f"the op '{name}' is not supported; {_INSTEAD[name]}"
    if prefix in DIALECTS and (why := load(prefix).why_unsupported(bare)):
        return f"'{name}' cannot be compiled: {why}"
    if bare in _upstream_ops(prefix):
        return f"the op '{name}' exists in MLIR, but is not supported"
    if prefix not in DIALECTS and prefix in upstream_ops.OTHER_DIALECTS.split():
        return f"the op '{name}' is not supported, nor is any other of the dialect '{prefix}'"
    searched = [prefix] if prefix in DIALECTS else list(DIALECTS)
    known = [f"{dialect}.{op}" for dialect in searched for op in (*load(dialect).rules, *_upstream_ops(dialect))]
    return f"the op '{name}' is not supported{suggest(name, known)}"


def _upstream_ops(dialect: str) -> list[str]:
    return upstream_ops.OPS.get(dialect, "").split()


def parse_type(parser: Parser, name: str, /) -> SourceType | None:
    """Reads the rest of the type `!name`, if its dialect knows it."""
    prefix = _TYPE_READERS.get(name) or name.partition(".")[0]
    return load(prefix).parse_type(parser, name) if prefix in DIALECTS else None


def representation(types: Converter, kind: str) -> Representation | None:
    """How values of a kind of type are lowered, if the dialect of that name says so."""
    kind = "memref" if kind == "unranked_memref" else kind
    return load(kind).representation(types) if kind in DIALECTS else None
