"""Spells users' text and numbers as C that is also C++."""

from collections.abc import Iterable

from spvforge.options import c_identifier

# Keywords of C and C++, and lower-case macros of common headers and compilers.
_RESERVED_WORDS = """
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch cdecl char class co_await co_return
    co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else emit enum errno explicit export extern false far float for foreach friend goto i386 if
    imaginary inline int interface linux long math_errhandling mutable namespace near new noexcept noreturn not not_eq
    nullptr operator or or_eq pascal pixel private protected public register reinterpret_cast requires restrict return
    short signals signed sizeof slots small static static_assert static_cast stderr stdin stdout struct sun switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using
    vector virtual void volatile while xor xor_eq
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())


def string(text: str) -> str:
    """A literal of the UTF-8 bytes. A `?` that follows another is escaped, or they could start a trigraph."""
    data = text.encode(errors="replace")
    spelled = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in data)
    return '"' + spelled.replace("??", "?\\077") + '"'


def comment(text: str) -> str:
    """`text` with `_` for each character that could end a comment, start another or join two lines."""
    return "".join(c if c.isascii() and c.isprintable() and c not in "*\\" else "_" for c in text.replace("??", "?_"))


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def local_name(wanted: str, taken: set[str]) -> str:
    """A name near `wanted` that is no keyword, type or likely macro. It is added to `taken`."""
    name = c_identifier(wanted or "_")
    if name.startswith("_"):
        name = "arg" + name
    if name in _RESERVED or name[0].isupper() or name.endswith("_t") or name.startswith("spvforge_"):
        name += "_"
    while name in taken:
        name += "_"
    taken.add(name)
    return name
