"""Splits a SPIR-V binary into instructions, and decodes their operands by Khronos's grammar."""

import struct
from bisect import bisect_right
from functools import cache, cached_property
from typing import Any, NamedTuple

from spvforge.diagnostics import Diagnostic, SourceError, printable
from spvforge.front.syntax.lexer import LITTLE_ENDIAN_MAGIC
from spvforge.spec.opcodes import ENUMS, OPCODES
from spvforge.spec.operands import ENUM_PARAMETERS, INSTRUCTIONS

_HEADER_WORDS = 5
_NAMES = {opcode: name for name, opcode in OPCODES.items()}
# Only the reader of their instruction can tell how many words these have, so they take all that remain.
_RAW = ("LiteralContextDependentNumber", "LiteralSpecConstantOpInteger", "PairLiteralIntegerIdRef")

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


@cache
def enumerants(kind: str) -> dict[int, str]:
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
        return self.words[1] >> 8 & 0xFF

    def instructions(self) -> list[Instruction]:
        words, at, found = self.words, _HEADER_WORDS, []
        if len(self.data) % 4 or len(words) < _HEADER_WORDS:
            raise SourceError(f"the binary is truncated: {len(self.data)} bytes are not a header and whole words")
        if words[1] & 0xFFFF00FF != 0x10000 or self.minor_version > 6:
            raise SourceError(f"the binary has the version {words[1]:#010x}; SPIR-V 1.0 to 1.6 are supported")
        while at < len(words):
            self._starts.append(at)
            count, name = words[at] >> 16, _NAMES.get(words[at] & 0xFFFF)
            if at + count > len(words):
                raise SourceError("the binary is truncated, or corrupt: this instruction runs past its end", at)
            if not count or not name:
                raise corrupt("this is not an instruction of SPIR-V 1.6 or its extensions", at)
            found.append(decode(name, words[at + 1 : at + count], at))
            if found[-1].id >= words[3]:
                raise corrupt(f"the id %{found[-1].id} is not below the header's bound, {words[3]}", at)
            at += count
        return found

    def position(self, at: int) -> tuple[int, int]:
        """For debug information: the number of the instruction, as its line."""
        return bisect_right(self._starts, at), 1

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        opcode = self.words[at] & 0xFFFF
        what = f"Op{_NAMES[opcode]}" if opcode in _NAMES else f"opcode {opcode}"
        return Diagnostic(severity, printable(f"{what} at word {at}: {message}"))


@cache
def _kinds(text: str) -> tuple[tuple[str, str], ...]:
    """Each operand's kind and quantifier, the last first."""
    return tuple((kind.rstrip("?*"), kind[-1] if kind[-1] in "?*" else "") for kind in reversed(text.split()))


def name_of(opcode: int) -> str | None:
    return _NAMES.get(opcode)


def decode(name: str, words: tuple[int, ...], at: int) -> Instruction:
    pending, position = list(_kinds(INSTRUCTIONS[name][0])), 0
    ids = {"IdResultType": 0, "IdResult": 0}
    operands: list[Operand] = []
    while position < len(words):
        if not pending:
            raise corrupt("this instruction has too many operands", at)
        kind, quantifier = pending[-1]
        if quantifier != "*" and kind not in _RAW:
            pending.pop()
        value: Any = words[position]
        position += 1
        if kind in ids:
            if not value:
                raise corrupt("an id cannot be 0", at)
            ids[kind] = value
            continue
        if kind == "LiteralString":
            data, terminator, _ = struct.pack(f"<{len(words) - position + 1}I", *words[position - 1 :]).partition(b"\0")
            if not terminator:
                raise corrupt("this string has no end", at)
            value, position = data.decode("utf-8", "replace"), position + len(data) // 4
        elif kind in ENUMS:
            value = _enumerated(kind, value, at)
            for enumerant in reversed(value if isinstance(value, list) else [value]):
                pending += _kinds(ENUM_PARAMETERS.get(f"{kind}.{enumerant}", ""))
        operands.append((kind, value))
    if any(not quantifier and not (kind in _RAW and operands) for kind, quantifier in pending):
        raise corrupt("this instruction has too few operands", at)
    return Instruction(name, at, ids["IdResultType"], ids["IdResult"], operands)


def _enumerated(kind: str, word: int, at: int) -> str | list[str]:
    is_mask = "None" in ENUMS[kind]
    names = enumerants(kind)
    parts = [1 << bit for bit in range(word.bit_length()) if word >> bit & 1] if is_mask else [word]
    if not all(part in names for part in parts):
        raise corrupt(f"{word} is not a {kind} of SPIR-V 1.6 or its extensions", at)
    return [names[part] for part in parts] if is_mask else names[word]
