"""Splits a SPIR-V binary into instructions, and decodes their operands by Khronos's grammar."""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from spvforge.diagnostics import Diagnostic, SourceError, printable
from spvforge.front.syntax.lexer import LITTLE_ENDIAN_MAGIC
from spvforge.spec.opcodes import ENUMS, OPCODES
from spvforge.spec.operands import ENUM_PARAMETERS, INSTRUCTIONS

_HEADER_WORDS = 5
_VERSION_WORD = 1  # its bytes are 0, the major version, the minor one and 0
_BOUND_WORD = 3  # all ids are below it
_NAMES = {opcode: name for name, opcode in OPCODES.items()}
# Only the reader of their instruction can tell how many words these have, so they take all that remain.
_RAW = ("LiteralContextDependentNumber", "LiteralSpecConstantOpInteger", "PairLiteralIntegerIdRef")

PLACED_MESSAGE = r"(?s)(?P<what>Op\w+) at word (?P<word>[0-9]+): (?P<message>.*)"  # as `Binary.diagnostic` writes it

Operand = tuple[str, Any]  # its kind in the grammar, and a word, a string, an enumerant or a list of a mask's


class Instruction(NamedTuple):
    name: str
    at: int
    type: int  # 0 if it has none, like `id`
    id: int
    operands: list[Operand]

    @property
    def values(self) -> list[Any]:
        return [value for _, value in self.operands]


def corrupt(message: str, at: int = -1) -> SourceError:
    return SourceError(f"the binary is corrupt: {message}", at)


def join_words(words: Sequence[int], bits: int) -> int:
    """The lowest `bits` of a literal number. Its low word comes first."""
    return sum(word << (32 * i) for i, word in enumerate(words)) & ((1 << bits) - 1)


@cache
def enumerants(kind: str) -> dict[int, str]:
    """The name of each value of an enumeration. Of several names, the first in the grammar."""
    return {value: name for name, value in reversed(ENUMS[kind].items())}


class Binary:
    """A file's words, and the places among them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._starts: list[int] = []  # of the instructions read so far

    @cached_property
    def words(self) -> tuple[int, ...]:
        byte_order = "<" if self.data.startswith(LITTLE_ENDIAN_MAGIC) else ">"
        return struct.unpack_from(f"{byte_order}{len(self.data) // 4}I", self.data)

    @property
    def minor_version(self) -> int:
        return (self.words[_VERSION_WORD] >> 8) & 0xFF

    def instructions(self) -> list[Instruction]:
        words = self.words
        if len(self.data) % 4 or len(words) < _HEADER_WORDS:
            raise SourceError(f"the binary is truncated: {len(self.data)} bytes are not a header and whole words")
        version = words[_VERSION_WORD]
        bound = words[_BOUND_WORD]
        if (version & 0xFFFF00FF) != 0x10000 or self.minor_version > 6:
            raise SourceError(f"the binary has the version {version:#010x}; SPIR-V 1.0 to 1.6 are supported")
        found = []
        at = _HEADER_WORDS
        while at < len(words):
            self._starts.append(at)
            count = words[at] >> 16
            name = name_of(words[at] & 0xFFFF)
            if at + count > len(words):
                raise SourceError("the binary is truncated, or corrupt: this instruction runs past its end", at)
            if not count or not name:
                raise corrupt("this is not an instruction of SPIR-V 1.6 or its extensions", at)
            instruction = decode(name, words[at + 1 : at + count], at)
            if instruction.id >= bound:
                raise corrupt(f"the id %{instruction.id} is not below the header's bound, {bound}", at)
            found.append(instruction)
            at += count
        return found

    def position(self, at: int) -> tuple[int, int]:
        """For debug information: the number of the instruction, as its line."""
        return bisect_right(self._starts, at), 1

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        opcode = self.words[at] & 0xFFFF
        what = f"Op{_NAMES[opcode]}" if opcode in _NAMES else f"opcode {opcode}"
        return Diagnostic(severity, printable(f"{what} at word {at}: {message}"))


class _Expected(NamedTuple):
    """An operand in the grammar."""

    kind: str
    is_optional: bool
    repeats: bool


@cache
def _expected(grammar: str) -> tuple[_Expected, ...]:
    """The operands that a text such as `IdRef IdRef? LiteralInteger*` stands for, as a stack: the first is last."""
    return tuple(
        _Expected(word.rstrip("?*"), is_optional=word.endswith(("?", "*")), repeats=word.endswith("*"))
        for word in reversed(grammar.split())
    )


def name_of(opcode: int) -> str | None:
    return _NAMES.get(opcode)


def decode(name: str, words: tuple[int, ...], at: int) -> Instruction:
    """The instruction `name`, from the `words` after its opcode."""
    pending = list(_expected(INSTRUCTIONS[name][0]))
    ids = {"IdResultType": 0, "IdResult": 0}
    operands: list[Operand] = []
    position = 0
    while position < len(words):
        if not pending:
            raise corrupt("this instruction has too many operands", at)
        kind = pending[-1].kind
        if not pending[-1].repeats and kind not in _RAW:
            pending.pop()
        word = words[position]
        length = 1
        if kind in ids:
            if not word:
                raise corrupt("an id cannot be 0", at)
            ids[kind] = word
        elif kind == "LiteralString":
            text, length = _string(words[position:], at)
            operands.append((kind, text))
        elif kind in ENUMS:
            value = _enumerated(kind, word, at)
            operands.append((kind, value))
            for enumerant in reversed(value if isinstance(value, list) else [value]):  # each may have parameters
                pending += _expected(ENUM_PARAMETERS.get(f"{kind}.{enumerant}", ""))
        else:
            operands.append((kind, word))
        position += length
    for expected in pending:
        has_taken_the_rest = expected.kind in _RAW and operands
        if not expected.is_optional and not has_taken_the_rest:
            raise corrupt("this instruction has too few operands", at)
    return Instruction(name, at, ids["IdResultType"], ids["IdResult"], operands)


def _string(words: tuple[int, ...], at: int) -> tuple[str, int]:
    """The string that `words` start with, and how many of them it takes."""
    data, terminator, _ = struct.pack(f"<{len(words)}I", *words).partition(b"\0")
    if not terminator:
        raise corrupt("this string has no end", at)
    return data.decode("utf-8", "replace"), len(data) // 4 + 1


def _enumerated(kind: str, word: int, at: int) -> str | list[str]:
    """The name of an enumerant or, for a mask, those of its bits."""
    is_mask = "None" in ENUMS[kind]
    names = enumerants(kind)
    parts = [1 << bit for bit in range(word.bit_length()) if word & (1 << bit)] if is_mask else [word]
    if not all(part in names for part in parts):
        raise corrupt(f"{word} is not a {kind} of SPIR-V 1.6 or its extensions", at)
    return [names[part] for part in parts] if is_mask else names[word]
