"""Reads generated C headers."""

import re

_DECLARATION = r"^(?!static|typedef|SPVFORGE_INLINE|extern \"C\")[a-z][^(;=\n]*\b(\w+)[(;\[]"


def declared_names(header):
    """The functions and variables that it leaves to a library."""
    return set(re.findall(_DECLARATION, header, re.MULTILINE))
