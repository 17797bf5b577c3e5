"""Gathers a shader and its includes into files that need no folder, so that the same bytes are hashed and compiled.

Each include is sought anew at each build, and its directive is rewritten to the name of its copy. So a header that
comes to shadow another changes the snapshot, and the place of the checkout does not.
"""

import os
import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from spvforge.build.keys import make_key
from spvforge.build.shaders.includes import Include, clean_text, find_includes, is_in_comment
from spvforge.build.shaders.languages import OPENCL_C, FrontCompiler, Language, find_front_compiler
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.weights.text import Text, open_text
from spvforge_cache.digests import digest

_LINE_MARKER = rb'(?m)^(# [0-9]+ )"((?:[^"\\\n]|\\.)*)"((?: [1-4])*)$'


class File(NamedTuple):
    path: str  # as the user knows it
    text: bytes  # clean, and otherwise as it was written


class Snapshot(NamedTuple):
    compiler: FrontCompiler
    defines: tuple[tuple[str, str], ...]
    copies: dict[str, bytes]  # what the compiler is given, by name; the first is the source
    originals: dict[str, File]  # by the name that its messages use; the first is the source

    def digest(self) -> str:
        copies = [(name, digest(text).hex()) for name, text in self.copies.items()]
        return make_key("shader", self.compiler.identity, ascii((self.defines, copies))).hex()

    def includes(self) -> tuple[str, ...]:
        return tuple([file.path for file in self.originals.values()][1:])

    def lacks_includes(self) -> bool:
        return any(each.name not in self.copies for text in self.copies.values() for each in find_includes(text))

    def locate(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Moves diagnostics about the copies to the user's files."""
        return [self._locate(each) for each in diagnostics]

    def _locate(self, diagnostic: Diagnostic) -> Diagnostic:
        if not (file := self.originals.get(diagnostic.file)):
            if diagnostic.file.isdigit():  # GLSL's number of a source string, which is no path
                return Diagnostic(diagnostic.severity, f"at {diagnostic.file}:{diagnostic.line}: {diagnostic.message}")
            return diagnostic
        path = "" if diagnostic.file == next(iter(self.originals)) else file.path
        if re.search(rb"(?m)^[ \t]*#[ \t]*line\b", file.text):  # The number may not be that of a line of this text.
            return diagnostic._replace(column=0, file=path)
        line = b"".join(file.text.split(b"\n")[diagnostic.line - 1 : diagnostic.line])
        column = diagnostic.column and len(line[: diagnostic.column - 1].decode(errors="replace")) + 1  # from bytes
        return diagnostic._replace(column=column, source_line=line.decode(errors="replace"), file=path)


def take_snapshot(path: str, text: Text, language: Language, recipe: Recipe) -> Snapshot:
    """Raises OSError for the source, CompileError for an include, and ValueError for a missing compiler."""
    compiler = find_front_compiler(language, recipe)
    source = File(path, clean_text(text))
    files, directives = _follow_includes(source, [*recipe.include_dirs, os.path.dirname(path)])
    if language == OPENCL_C and (
        any(not include.name for found in directives for include, _ in found)
        or any(b"__has_include" in text for text in (*(file.text for file in files), str(recipe.defines).encode()))
    ):
        return _through_preprocessor(source, compiler, recipe)
    if language != OPENCL_C:
        _refuse_endless_includes(files, directives)
    unfound = [include.name for found in directives for include, number in found if number is None]
    names = _name_copies([file.path for file in files], unfound)
    copies = {name: _rewrite(file.text, found, names) for name, file, found in zip(names, files, directives)}
    return Snapshot(compiler, recipe.defines, copies, dict(zip(names, files)))


_Directives = list[tuple[Include, int | None]]  # each with the number of the file that it names, if there is one


def _follow_includes(source: File, folders: Sequence[str]) -> tuple[list[File], list[_Directives]]:
    files = [source]
    numbers = {_identify(source.path): 0}
    directives: list[_Directives] = []
    for file in files:  # It grows.
        directives.append([])
        for include in find_includes(file.text):
            places = [os.path.dirname(file.path), *folders] if include.is_quoted else folders
            path = next(filter(os.path.isfile, (os.path.join(place, include.name) for place in places)), None)
            number = numbers.setdefault(_identify(path), len(files)) if path else None
            if path and number == len(files):
                files.append(_read_include(path))
            directives[-1].append((include, number))
    return files, directives


def _refuse_endless_includes(files: list[File], directives: list[_Directives]) -> None:
    """glslc would follow a cycle of files without any condition until memory runs out."""
    graph = {
        number: [included for include, included in directives[number] if not is_in_comment(file.text, include)]
        for number, file in enumerate(files)
        if directives[number] and not re.search(rb"#\s*if", file.text)
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = " includes ".join(files[number].path for number in reversed(error.args[1]))
        message = f"{cycle}, without end; guard it with #ifndef, as GLSL has no '#pragma once'"
        raise CompileError([Diagnostic("error", message)]) from None


def _identify(path: str) -> tuple[str, str]:
    """A link to a file counts as another file, since its includes are sought beside the link."""
    return os.path.realpath(os.path.dirname(path)), os.path.basename(path)


def _read_include(path: str) -> File:
    short = os.path.normpath(path)
    path = short if short == path or _identify(short) == _identify(path) else os.path.join(*_identify(path))
    try:
        return File(path, clean_text(open_text(path)))
    except OSError as error:
        raise CompileError([Diagnostic("error", f"cannot read it: {error.strerror}", file=path)]) from None


def _name_copies(paths: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """Plain and distinct names, near to the files' own because `__FILE__` and debug information show them."""
    taken = {os.path.normpath(name).casefold() for name in reserved}
    names = []
    for path in paths:
        name = re.sub(r"[^A-Za-z0-9_.]", "_", os.path.basename(path))
        while name.casefold() in taken:
            name = f"{len(taken)}_{name}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _rewrite(text: bytes, directives: _Directives, names: Sequence[str]) -> bytes:
    for include, number in reversed(directives):
        if number is not None:
            text = b'%s"%s"%s' % (text[: include.start], names[number].encode(), text[include.end :])
    return text


def _through_preprocessor(source: File, compiler: FrontCompiler, recipe: Recipe) -> Snapshot:
    """Where macros choose the includes, clang puts them all into one text. Its line markers name the files."""
    from spvforge.build.shaders.translation import inline_includes  # Other cache hits do without it.

    folder = os.path.dirname(source.path)
    try:
        text = inline_includes(source.path, source.text, compiler, recipe)
    except CompileError as error:
        named = {each.file: os.path.join(folder, each.file) for each in error.diagnostics}
        read = {name: _read_include(path) for name, path in named.items() if os.path.isfile(path)}
        raise CompileError(Snapshot(compiler, (), {}, {"<stdin>": source, **read}).locate(error.diagnostics)) from None
    is_users: dict[bytes, bool] = {}
    for _, spelling, flags in re.findall(_LINE_MARKER, text):
        if spelling not in (b"<stdin>", b"<built-in>") and "1" in flags.decode():  # 1 enters a file; 3 is the system's.
            is_users.setdefault(spelling, "3" not in flags.decode())
    paths = {b"<stdin>": source.path} | {each: os.path.join(folder, _unescape(each)) for each in is_users}
    names = dict(zip(paths, _name_copies(paths.values(), ())))
    originals = {names[b"<stdin>"]: source} | {
        names[each]: _read_include(paths[each]) for each in is_users if is_users[each]
    }

    def rename(marker: re.Match[bytes]) -> bytes:
        return b'%s"%s"%s' % (marker[1], names[marker[2]].encode(), marker[3]) if marker[2] in names else marker[0]

    return Snapshot(compiler, recipe.defines, {names[b"<stdin>"]: re.sub(_LINE_MARKER, rename, text)}, originals)


def _unescape(literal: bytes) -> str:
    return os.fsdecode(literal.decode("unicode_escape").encode("latin-1"))
