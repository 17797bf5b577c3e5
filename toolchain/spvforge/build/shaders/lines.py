"""Moves diagnostics from the words of a binary to the lines of the shader that it was made from."""

import os
import re
from collections.abc import Iterable, Mapping

from spvforge.diagnostics import Diagnostic, SourceError
from spvforge.front.spirv.binary.words import PLACED_MESSAGE, Binary, Instruction
from spvforge.spec.operands import INSTRUCTIONS

_Place = tuple[str, int]  # a file and a line
_INNER_KERNEL = "__clang_ocl_kern_imp_"  # clang's name for a kernel's body starts so


def move_to_lines(
    diagnostics: Iterable[Diagnostic], binary: bytes, with_lines: bytes, texts: Mapping[str, bytes]
) -> list[Diagnostic]:
    """`with_lines` is the same module with debug information, and `texts` are its sources by name."""
    try:
        plain, annotated = Binary(binary).instructions(), Binary(with_lines).instructions()
    except SourceError:
        return list(diagnostics)
    if [each.name for each in _code(plain)] != [each.name for each in _code(annotated)]:
        annotated = plain
    places = _places(annotated, texts)
    by_word = {each.at: places.get(twin.at) for each, twin in zip(_code(plain), _code(annotated))}
    moved = []
    for diagnostic in diagnostics:
        if found := re.fullmatch(PLACED_MESSAGE, diagnostic.message):
            file, line = by_word.get(int(found["word"])) or ("", 0)
            message = found["message"] if line else f"{found['what']}: {found['message']}"
            diagnostic = Diagnostic(diagnostic.severity, message, line, file=file)
        moved.append(diagnostic)
    return moved


def _code(instructions: list[Instruction]) -> list[Instruction]:
    return [each for each in instructions if INSTRUCTIONS[each.name][1] != "Debug"]


def _places(instructions: list[Instruction], texts: Mapping[str, bytes]) -> dict[int, _Place]:
    """By word. In a function it is that of the last OpLine, or of the function; outside, that of the first use."""
    strings = {each.id: os.path.normpath(each.values[0]) for each in instructions if each.name == "String"}
    names = {each.values[0]: each.values[1] for each in instructions if each.name == "Name"}
    places: dict[int, _Place] = {}
    place, is_inside = None, False
    for each in instructions:
        if each.name == "Line":
            place = strings.get(each.values[0], ""), each.values[1]
        elif each.name == "Function":
            place, is_inside = place or _definition(names.get(each.id, ""), texts), True
        if place and is_inside:
            places[each.at] = place
        if each.name == "FunctionEnd":
            place, is_inside = None, False
    definitions = {each.id: each for each in instructions if each.id}
    for each in instructions:
        users = [each] if each.at in places else []
        for user in users:  # It grows.
            for used in filter(None, map(definitions.get, _ids(user))):
                if used.at not in places:
                    places[used.at] = places[each.at]
                    users.append(used)
    for each in instructions:
        if each.name.startswith(("Decorate", "MemberDecorate", "ExecutionMode", "EntryPoint")):
            target = definitions.get(_ids(each)[1])
            if target and target.at in places:
                places[each.at] = places[target.at]
    return places


def _ids(instruction: Instruction) -> list[int]:
    return [instruction.type, *(value for kind, value in instruction.operands if kind == "IdRef")]


def _definition(function: str, texts: Mapping[str, bytes]) -> _Place | None:
    """Where the text defines a function of that name. clang's own back end writes no OpLine."""
    name = re.escape(function.removeprefix(_INNER_KERNEL).encode())
    for file, text in texts.items():
        if name and (found := re.search(rb"\b%s\s*\([^;{}]*\)\s*\{" % name, text)):
            return file, text.count(b"\n", 0, found.start()) + 1
    return None
