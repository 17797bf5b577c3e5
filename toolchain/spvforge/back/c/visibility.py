"""C that keeps symbols out of a shared library's exports. Static linking still finds them."""

from collections.abc import Iterable

# MinGW's linkers export all that they are not told to leave out. The linker of MSVC exports nothing unasked.
MACROS = r"""#if defined(__MINGW32__) || defined(__CYGWIN__)
#define SPVFORGE_HIDDEN
#define SPVFORGE_HIDE_DEFINED(name) __asm__(".section .drectve\n.ascii \" -exclude-symbols:" #name "\"\n.text");
#define SPVFORGE_HIDE(name) SPVFORGE_HIDE_DEFINED(name)
#elif defined(__ELF__)
#define SPVFORGE_HIDDEN __attribute__((visibility("hidden")))
#define SPVFORGE_HIDE_DEFINED(name)
#define SPVFORGE_HIDE(name) __asm__(".hidden " #name);
#else
#define SPVFORGE_HIDDEN
#define SPVFORGE_HIDE_DEFINED(name)
#define SPVFORGE_HIDE(name)
#endif"""


def hide_definition(symbol: str, declaration: str) -> list[str]:
    """For a symbol that this C file goes on to define. Link-time optimisation may drop it, unknown to an assembler."""
    return [f"SPVFORGE_HIDE_DEFINED({symbol})", f"extern SPVFORGE_HIDDEN {declaration};"]


def hide(symbols: Iterable[str]) -> list[str]:
    """For symbols that another object defines."""
    return [f"SPVFORGE_HIDE({symbol})" for symbol in symbols]
