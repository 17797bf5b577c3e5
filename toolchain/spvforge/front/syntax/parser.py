"""Parses operations, regions and SSA names. Each dialect reads its own custom forms, through this parser."""

from collections.abc import Sequence
from itertools import repeat
from typing import Protocol

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.attribute_parser import AttributeParser
from spvforge.front.syntax.cursor import is_identifier
from spvforge.front.syntax.tree import ANY, Operation, Region, Rule, SourceBlock, SourceValue
from spvforge.front.syntax.types import SourceType

Parameter = tuple[int, SourceType]  # the token that names it, and its type


class Dialects(Protocol):
    """Where the parser finds what it does not know itself."""

    def find_rule(self, name: str, /) -> tuple[str, Rule]:
        """An op's full name and rule. Raises SourceError if it has none."""

    def parse_type(self, parser: "Parser", name: str, /) -> SourceType | None:
        """Reads the rest of the type `!name`, if its dialect knows it."""


class Parser(AttributeParser):
    def __init__(self, tokens: list[str], dialects: Dialects, errors: list[SourceError]) -> None:
        super().__init__(tokens)
        self.dialects = dialects
        self._rules: dict[str, Rule] = {}  # of the ops seen so far
        self.errors = errors  # gathers those in function bodies, after which parsing goes on
        self.broken: set[Operation] = set()  # the functions that those are in
        self.values: dict[str, SourceValue] = {}
        self._awaited: dict[str, SourceValue] = {}  # used before their definition
        self._blocks: dict[str, SourceBlock] = {}
        self._region_start = 0
        self.skips_host_code = False

    def dialect_type(self, name: str) -> SourceType | None:
        return self.dialects.parse_type(self, name)

    # Operands. Their types come later in the text, so a use is first read as a token's index, and then resolved.

    def use(self) -> int:
        at = self.at
        if self.tokens[at][:1] != "%":
            raise self.expected("a value such as '%name'")
        self.at = at + 1
        return at

    def uses(self) -> list[int]:
        """Any number of uses, with commas between them."""
        tokens, at = self.tokens, self.at
        if tokens[at][:1] != "%":
            return []
        found = [at]
        while tokens[at + 1] == "," and tokens[at + 2][:1] == "%":
            at += 2
            found.append(at)
        self.at = at + 1
        return found

    def uses_in(self, opener: str) -> list[int]:
        self.expect(opener)
        found = self.uses()
        self.expect("]" if opener == "[" else ")")
        return found

    def resolve(self, use: int, type: SourceType) -> SourceValue:
        name = self.tokens[use]
        value = self.values.get(name)
        if value is None:
            name = name.removesuffix("#0")
            value = self.values.get(name) or self._awaited.setdefault(name, SourceValue(type, use))
        if value.type is not type:
            note = f"'{name}' is {'first used' if name in self._awaited else 'defined'} here"
            raise SourceError(f"'{name}' has type {value.type}, but is used as {type}", use, [(note, value.at)])
        return value

    def resolve_all(self, uses: Sequence[int], types: Sequence[SourceType] | SourceType) -> list[SourceValue]:
        """Takes a type for each use, or one for all."""
        if isinstance(types, SourceType):
            return list(map(self.resolve, uses, repeat(types)))
        if len(uses) != len(types):
            raise SourceError(
                f"there are {len(uses)} operands but {len(types)} types", uses[0] if uses else self.at - 1
            )
        return list(map(self.resolve, uses, types))

    def typed_uses(self) -> list[SourceValue]:
        """`%a, %b : i32, f32`, or nothing."""
        uses = self.uses()
        if not uses:
            return []
        self.expect(":")
        return self.resolve_all(uses, self.separated(self.type))

    def trailing_type(self, op: Operation) -> SourceType:
        """`{attributes} : type`, which ends most custom forms."""
        if self.tokens[self.at] != ":":
            self.attribute_dictionary(op.attrs)
            self.expect(":")
        else:
            self.at += 1
        return self.type()

    def _define(self, name: str, type: SourceType, at: int) -> SourceValue:
        if name in self.values:
            raise SourceError(
                f"'{name}' is defined twice", at, [("the first definition is here", self.values[name].at)]
            )
        value = self._awaited.get(name) if self._awaited else None
        if value is None or value.at < self._region_start:
            value = SourceValue(type, at)
        elif value.type is not type:
            note = (f"'{name}' is defined here", at)
            raise SourceError(f"'{name}' has type {type}, but is used as {value.type}", value.at, [note])
        else:
            del self._awaited[name]
            value.at = at
        self.values[name] = value
        return value

    # Operations

    def operation(self) -> Operation:
        tokens, first = self.tokens, self.at
        groups = None
        if tokens[first][:1] != "%":
            at = first
        elif tokens[first + 1] == "=":
            at = first + 2
        else:
            groups = self.separated(self._result_group)
            self.expect("=")
            at = self.at
        name = tokens[at]
        rule = self._rules.get(name)
        if rule:
            self.at = at + 1
            op = Operation(name, rule, at)
            result_types = rule.parse(self, op)
        else:
            self.at = at
            op, result_types = self._uncommon_operation()
        if tokens[self.at] == "loc":
            self.location()
        if at == first + 2 and len(result_types) == 1:
            value = SourceValue(result_types[0], first)
            if self._awaited or self.values.setdefault(tokens[first], value) is not value:
                value = self._define(tokens[first], value.type, first)
            op.results = (value,)
        elif at == first:
            op.results = [SourceValue(type, at) for type in result_types]
        else:
            self._name_results(op, groups or [(first, 1)], result_types)
        return op

    def _result_group(self) -> tuple[int, int]:
        at = self.use()
        count = self.integer() if self.accept(":") else 1
        if count < 1:
            raise SourceError("a name must stand for at least one result", at)
        return at, count

    def _name_results(self, op: Operation, groups: list[tuple[int, int]], result_types: Sequence[SourceType]) -> None:
        named = sum(count for _, count in groups)
        op.require(named == len(result_types), f"has {len(result_types)} results, but {named} are named")
        names = [(self.tokens[at] + (f"#{i}" if i else ""), at) for at, count in groups for i in range(count)]
        op.results = [self._define(name, type, at) for (name, at), type in zip(names, result_types)]

    def _uncommon_operation(self) -> tuple[Operation, Sequence[SourceType]]:
        at, generic = self.at, self.peek()[:1] == '"'
        if not generic and not is_identifier(self.peek()):
            raise self.expected("an operation")
        try:
            name, rule = self.dialects.find_rule(self.string() if generic else self.take())
        except SourceError as error:
            raise error.locate(at) from None
        self._rules[name] = rule
        op = Operation(name, rule, at)
        return op, self._generic_form(op) if generic else rule.parse(self, op)

    def _generic_form(self, op: Operation) -> Sequence[SourceType]:
        uses = self.uses_in("(")
        if self.peek() == "[":
            op.successors = self.bracketed("[", self.successor)
        if self.accept("<"):
            self.attribute_dictionary(op.attrs)
            self.expect(">")
        if self.peek() == "(":
            op.regions = self.bracketed("(", lambda: self.region_of(op))
        signature = self.trailing_type(op)
        op.require(signature.kind == "function", "needs a function type in generic form")
        op.operands = self.resolve_all(uses, signature.inputs)
        rule = op.rule
        for what, expected, found in (
            ("operands", rule.operands, uses),
            ("results", rule.results, signature.outputs),
            ("regions", rule.regions, op.regions),
            ("successors", rule.successors, op.successors),
        ):
            if expected not in (ANY, len(found)):
                raise op.error(f"has {len(found)} {what}, but takes {expected}")
        return signature.outputs

    # Regions

    def parameter(self) -> Parameter:
        at = self.use()
        self.expect(":")
        type = self.type()
        self.location()
        return at, type

    def successor(self) -> SourceBlock:
        name = self.peek()
        if name[:1] != "^":
            raise self.expected("a block such as '^name'")
        self.at += 1
        # Until the block is defined, its place is that of its first use, complemented.
        return self._blocks.setdefault(name, SourceBlock(~(self.at - 1)))

    def region_of(self, op: Operation, parameters: Sequence[Parameter] = ()) -> Region:
        """Reads a region of `op`. After an error in a function's body, parsing goes on with the next function."""
        if op.name in ("builtin.module", "gpu.module"):
            return self._module_region(op)
        if not op.rule.isolated:
            return self.region(parameters)
        start = self.at
        outer = (self.values, self._awaited, self._blocks, self._region_start, self.depth)
        self.values, self._awaited = {}, {}
        try:
            region = self.region(parameters)
            self._check_all_defined()
        except SourceError as error:
            region = self._recover(error, start)
            self.broken.add(op)
        self.values, self._awaited, self._blocks, self._region_start, self.depth = outer
        return region

    def _recover(self, error: SourceError, start: int) -> Region:
        self.at = start
        try:
            self.expect("{")
            self.at = start
            self.skip_brackets()
        except SourceError:
            raise error from None
        self.errors.append(error)
        return []

    def _check_all_defined(self) -> None:
        for name, value in self._awaited.items():
            known = {token for token in self.tokens[max(0, value.at - 5000) : self.at] if token[:1] == "%"} - {
                *self._awaited
            }
            raise SourceError(f"'{name}' is not defined here{suggest(name, known)}", value.at)

    def region(self, parameters: Sequence[Parameter] = ()) -> Region:
        tokens, visible = self.tokens, len(self.values)
        outer = (self._blocks, self._region_start)
        self._blocks, self._region_start = {}, self.at
        self.descend()
        self.expect("{")
        blocks: Region = []
        if parameters or tokens[self.at][:1] not in ("^", "}"):
            blocks.append(SourceBlock(self.at - 1))
            self._block_body(blocks[0], parameters)
        while tokens[self.at] != "}":
            at, block = self.at, self.successor()
            if block.at >= 0:
                raise SourceError(f"'{tokens[at]}' is defined twice", at, [("the first definition is here", block.at)])
            block.at = at
            arguments = self.bracketed("(", self.parameter) if tokens[self.at] == "(" else []
            self.expect(":")
            blocks.append(block)
            self._block_body(block, arguments)
        for name, block in self._blocks.items():
            if block.at < 0:
                defined = (other for other in self._blocks if self._blocks[other].at >= 0)
                raise SourceError(
                    f"the block '{name}' is not defined in this region{suggest(name, defined)}", ~block.at
                )
        self.at += 1
        self.depth -= 1
        self._blocks, self._region_start = outer
        for _ in range(len(self.values) - visible):
            self.values.popitem()
        return blocks

    def _block_body(self, block: SourceBlock, parameters: Sequence[Parameter]) -> None:
        tokens, ops = self.tokens, block.ops
        block.args = [self._define(tokens[at], type, at) for at, type in parameters]
        while tokens[self.at][:1] not in ("}", "^"):
            ops.append(self.operation())

    # Modules

    def file(self) -> list[Operation]:
        """The operations at the top of the file."""

        def has(*names: str) -> bool:
            return any(name in self.tokens or f'"{name}"' in self.tokens for name in names)

        self.skips_host_code = has("gpu.module") or (has("spirv.module") and has("spirv.EntryPoint"))
        ops = self._module_members("", self.skips_host_code)
        self._check_all_defined()
        return ops

    def _module_region(self, op: Operation) -> Region:
        block = SourceBlock(self.at)
        self.descend()
        self.expect("{")
        if self.peek()[:1] == "^" and self.peek(1) == ":":
            self.at += 2
        outer = self.skips_host_code
        self.skips_host_code &= op.name == "builtin.module"
        block.ops = self._module_members("}", self.skips_host_code)
        self.skips_host_code = outer
        self.at += 1
        self.depth -= 1
        return [block]

    def _module_members(self, closer: str, is_host: bool) -> list[Operation]:
        tokens, ops = self.tokens, []
        while (token := tokens[self.at]) != closer:
            at = self.at
            if not closer and token[0] in "#!" and tokens[at + 1] == "=" and tokens[at - 1] != ":":
                self.alias_definition()
            elif token[:3] == "{-#":
                self.at += 1
            elif not is_host or token in ("", ")", "]", "}") or token.strip('"') in _MODULES:
                ops.append(self.operation())
            else:
                self._skip_host_code()
        return ops

    def _skip_host_code(self) -> None:
        """Passes over a token, or a bracket with all that it holds. None of it may be meant for the device."""
        tokens, start = self.tokens, self.at
        if tokens[start] in ("(", "[", "{"):
            self.skip_brackets()
        else:
            self.at += 1
        for at in () if _GPU_FUNCTIONS.isdisjoint(tokens[start : self.at]) else range(start, self.at):
            if tokens[at] in _GPU_FUNCTIONS and tokens[at + 1][:1] in ("@", "("):
                raise SourceError("this 'gpu.func' is in host code; it must be directly in a 'gpu.module'", at)


_GPU_FUNCTIONS = frozenset(("gpu.func", '"gpu.func"'))
_MODULES = ("module", "builtin.module", "gpu.module", "spirv.module")
