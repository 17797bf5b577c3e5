"""The modules of a file, and the symbols that each defines."""

from collections.abc import Iterator, Sequence

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.tree import Operation, Role

Member = tuple["Scope", Operation]  # an op at the top of a module, and that module


class Scope:
    """A module; or, with no `op`, the file."""

    def __init__(self, ops: Sequence[Operation], op: Operation | None = None, parent: "Scope | None" = None) -> None:
        self.op = op
        self.parent = parent
        self.ops = ops
        self.name = op.attribute("sym_name", str, "") if op else ""
        self.symbols: dict[str, Operation] = {}
        self.children: dict[Operation, Scope] = {}
        for member in ops:
            if member.rule.role is Role.MODULE:
                self.children[member] = Scope([op for block in member.regions[0] for op in block.ops], member, self)
            if "sym_name" in member.attrs:
                name = member.attribute("sym_name", str)
                first = self.symbols.setdefault(name, member)
                if first is not member:
                    raise SourceError(
                        f"'@{name}' is defined twice", member.at, [("the first definition is here", first.at)]
                    )

    def members(self) -> Iterator[Member]:
        """Each op at the top of this module or of one nested in it, but for the modules, in the order of the text."""
        for op in self.ops:
            if op in self.children:
                yield from self.children[op].members()
            else:
                yield self, op

    def enclosing(self) -> Iterator[Operation]:
        """The modules around this scope's members, innermost first."""
        scope: Scope | None = self
        while scope and scope.op:
            yield scope.op
            scope = scope.parent

    def lookup(self, user: Operation, name: str) -> Operation:
        if name not in self.symbols:
            raise user.error(f"refers to '@{name}', which this module does not define{suggest(name, self.symbols)}")
        return self.symbols[name]
