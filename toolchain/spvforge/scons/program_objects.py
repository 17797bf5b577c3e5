"""Declares the objects that a library needs only for programs."""

from typing import Any

from SCons.Action import Action

from spvforge.back.c.embedding import embedding_source
from spvforge.build.outputs import write_file

_ASSEMBLE = Action("$SHCC -o $TARGET -c $SHCFLAGS $SHCCFLAGS $_CCCOMCOM $SOURCE", "$SHCCCOMSTR")


def never_empty(env: Any, target: Any, hosts: Any, private: Any) -> Any:
    """An object of host functions alone is an empty file if the source has no program, and no linker takes that."""
    blank = private.File(env.subst("host/spvforge_blank$SHOBJSUFFIX"))
    if not blank.has_builder():
        env.SharedObject(blank, _text_file(env, private.File("host/blank.c"), "typedef int spvforge_blank;\n"))
    return env.Command(target, [hosts, blank], Action(_copy_first_object, None))[0]


def _copy_first_object(target: list[Any], source: list[Any], env: Any) -> None:
    write_file(target[0].abspath, source[0].get_contents() or source[1].get_contents())


def embedded(env: Any, weights: Any, symbol: str) -> Any:
    """The C compiler assembles it, since only its flags say what platform the library is for."""
    text = embedding_source({symbol: weights.get_internal_path()})
    assembly = _text_file(env, weights.target_from_source("", ".weights.S"), text)
    return env.Command(weights.target_from_source("", ".weights.o"), [assembly, weights], _ASSEMBLE)[0]


def _text_file(env: Any, file: Any, text: str) -> Any:
    return env.Command(file, env.Value(text), Action(_write_text, None))[0]


def _write_text(target: list[Any], source: list[Any], env: Any) -> None:
    write_file(target[0].abspath, source[0].read().encode())
