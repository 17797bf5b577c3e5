"""What a dialect gives to the parser and to the shared lowering."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from spvforge.front.lower.converter import Converter, Representation
from spvforge.front.lower.outline import Outline
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Rule
from spvforge.front.syntax.types import SourceType


@dataclass(frozen=True)
class Dialect:
    """Most dialects have only `rules`."""

    # Its ops, by their names without the dialect's.
    rules: Mapping[str, Rule]
    # Reads the rest of one of its types, after `!name`. Gives None for a name that it does not know.
    parse_type: Callable[[Parser, str], SourceType | None] = lambda parser, name: None
    # How values are lowered whose type has the dialect's name as its kind. Called at most once for a file.
    representation: Callable[[Converter], Representation | None] = lambda types: None
    # Adds its own kinds of root. Called for a file that has any of its ops at the top of a module.
    find_roots: Callable[[Outline], None] = lambda outline: None
    # Says why it has no rule for an op, if it knows the op all the same.
    why_unsupported: Callable[[str], str | None] = lambda name: None
    # The attributes that any of its ops may have and that change no result, each with the reason.
    ignored: Mapping[str, str] = field(default_factory=dict)
