"""Spells the settings that a message names as the user gives them: as flags, variables, keys or keywords.

The compiler names a setting by its flag, as in "pass --index-bits 64", so a cached warning serves every front end.
Any flag of `recipe.SETTINGS` is found here, with its value if one follows. Other flags, such as mlir-opt's, stay.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from spvforge.config.recipe import SETTINGS, FrontEnd, read_flag
from spvforge.config.settings import variable_name
from spvforge.diagnostics import Diagnostic
from spvforge.target import parse_target

_IRREGULAR_FLAGS = {"defines": "-D", "debug": "-g", "programs": "--program", "include_dirs": "-I", "werror": "-Werror"}
_WORD = r"(?!-)[^\s();:]*[^\s();:,.]"  # without the punctuation after it
_FLAG_AND_NEXT_WORD = rf"(?<![^\s(])(pass )?(--[a-z][a-z0-9-]*|-[DgI]|-Werror)(?![\w=-])(?: ({_WORD}))?"


class _Spelling(NamedTuple):
    verb: str
    name: Callable[[str], str]
    is_python: bool = True  # or else YAML


_SPELLINGS: dict[FrontEnd, _Spelling] = {
    "python": _Spelling("pass", str),
    "scons": _Spelling("set", variable_name),
    "scons targets": _Spelling("set", lambda setting: "targets" if setting == "target" else variable_name(setting)),
    "manifest": _Spelling("set", lambda setting: "targets" if setting == "target" else setting, is_python=False),
}


def flag_name(setting: str) -> str:
    """How the command spells a setting: as a flag, unless it is an environment variable."""
    return setting if setting.isupper() else _IRREGULAR_FLAGS.get(setting, "--" + setting.replace("_", "-"))


def respell_all(diagnostics: Iterable[Diagnostic], front_end: FrontEnd) -> tuple[Diagnostic, ...]:
    return tuple([each._replace(message=respell(each.message, front_end)) for each in diagnostics])


def respell(message: str, front_end: FrontEnd) -> str:
    if front_end == "command":
        return message
    spelling = _SPELLINGS[front_end]
    settings = {flag_name(setting): setting for setting in ("target", *SETTINGS)}

    def replace(found: re.Match[str]) -> str:
        verb, flag, word = found.groups("")
        if flag not in settings:
            return found[0]
        setting = settings[flag]
        text = (verb and f"{spelling.verb} ") + spelling.name(setting)
        if setting == "programs" and word:
            return text + (f'=["{word}"]' if spelling.is_python else f": [{word}]")
        if _is_value(setting, word):
            return text + _assignment(word, spelling.is_python)
        if SETTINGS.get(setting) is read_flag:
            text += "=True" if spelling.is_python else ": true"
        return f"{text} {word}".rstrip()

    return re.sub(_FLAG_AND_NEXT_WORD, replace, message)


def _is_value(setting: str, word: str) -> bool:
    """Whether the word after a flag is its value, or stands for one in capitals, and is not the sentence going on."""
    read = SETTINGS.get(setting, parse_target)
    if not word or read is read_flag:
        return False
    try:
        read(word)
    except ValueError:
        return not word.islower() or any(map(str.isdigit, word))
    return True


def _assignment(value: str, is_python: bool) -> str:
    name, equals, item = value.partition("=")
    if not is_python:
        return f": {{{name}: {item}}}" if equals else f": {value}"
    literal = name if name.isdigit() else f'"{name}"'
    return f"={{{literal}: {item}}}" if equals else f"={literal}"
