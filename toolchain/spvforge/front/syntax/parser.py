"""Parses operations, regions and SSA names. Each dialect reads its own custom forms, through this parser."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.aliases import Aliases
from spvforge.front.syntax.attribute_parser import TRAILER_TOKENS, AttributeParser
from spvforge.front.syntax.cursor import Cursor, is_identifier
from spvforge.front.syntax.host_members import HostMembers, no_such_program
from spvforge.front.syntax.tree import ANY, Operation, Region, Rule, SourceBlock, SourceValue
from spvforge.front.syntax.type_parser import TypeParser
from spvforge.front.syntax.types import SourceType

Parameter = tuple[int, SourceType]  # the token that names it, and its type

_GPU_FUNCTIONS = frozenset(("gpu.func", '"gpu.func"'))
_MODULES = ("module", "builtin.module", "gpu.module", "spirv.module")
_SEARCHED_TOKENS = 5000  # before a name that is not defined, for one to suggest


class Dialects(Protocol):
    """Where the parser finds what it does not know itself."""

    def find_rule(self, name: str, /) -> tuple[str, Rule]:
        """An op's full name and rule. Raises SourceError if it has none."""

    def parse_type(self, parser: "Parser", name: str, /) -> SourceType | None:
        """Reads the rest of the type `!name`, if its dialect knows it."""


@dataclass
class _RegionLabels:
    """The blocks of the region that is being read."""

    start: int  # the place of its opening brace
    blocks: dict[str, SourceBlock] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)  # the others are only used so far, and have the place of that


class Parser(Cursor):
    """The cursor that a rule's `parse` is given. It also reads types, attributes, values and regions."""

    def __init__(self, tokens: list[str], dialects: Dialects, errors: list[SourceError]) -> None:
        super().__init__(tokens)
        self.broken: set[Operation] = set()  # the functions that have an error in their body
        self.with_other_attributes: list[Operation] = []  # the ops that have more than their rules honour
        self.values: dict[str, SourceValue] = {}  # those that are visible, in the order of their definitions
        self._dialects = dialects
        self._errors = errors  # gathers those in function bodies, after which parsing goes on
        self._rules: dict[str, Rule] = {}  # of the ops seen so far
        self._awaited: dict[str, SourceValue] = {}  # used before their definition
        self._labels = _RegionLabels(start=0)
        self._skips_host_code = False
        self._host_members: list[HostMembers] = []  # of each module
        self._aliases = Aliases(self)
        self._types = TypeParser(self, self._aliases, self.attribute, lambda name: dialects.parse_type(self, name))
        self._attributes = AttributeParser(self, self._aliases, self._types.type)

    # Types and attributes

    def type(self) -> SourceType:
        return self._types.type()

    def result_types(self) -> list[SourceType]:
        """Reads what follows an arrow."""
        return self._types.result_types()

    def dimensions(self) -> list[str]:
        """Reads a `<` and the sizes that follow it."""
        return self._types.dimensions()

    def attribute(self) -> Any:
        return self._attributes.attribute()

    def attribute_dictionary(self, into: dict[str, Any]) -> None:
        """Reads `{name = value, flag}`, if that is what comes next."""
        self._attributes.attribute_dictionary(into)

    def properties(self, op: Operation) -> None:
        """Reads any of `name = value`, `name(value)` and `<name = value, flag>`, as custom forms have since LLVM 23."""
        self._attributes.properties(op.attrs)

    def number(self) -> int | float:
        return self._attributes.number()

    def elements_of(self, type: SourceType) -> Any:
        """Reads an attribute such as `dense<...>` without its `: type`, from a copy of its tokens that has one."""
        start = self.at
        if not self.peek().endswith("<"):  # the lexer may have joined the bracket to its keyword
            self.take()
            if not self.peek().startswith("<"):
                raise self.expected("'<'")
        self.skip_brackets()
        tokens = [*self.tokens[start : self.at], ":", "!elements", "", *self.tokens[-TRAILER_TOKENS:]]
        parser = Parser(tokens, self._dialects, errors=[])
        parser._aliases.values = self._aliases.values | {"!elements": type}
        try:
            return parser.attribute()
        except SourceError as error:
            raise SourceError(error.message, start + max(0, error.at)) from None

    # Operands. Their types come later in the text, so a use is first read as a token's index, and then resolved.

    def use(self) -> int:
        at = self.at
        if self.tokens[at][:1] != "%":
            raise self.expected("a value such as '%name'")
        self.at = at + 1
        return at

    def uses(self) -> list[int]:
        """Any number of uses, with commas between them."""
        tokens = self.tokens
        at = self.at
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
        """The value that a use names, which must have `type`. One that is not defined yet is awaited."""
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
            return [self.resolve(use, types) for use in uses]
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
        """`properties {attributes} : type`, which ends most custom forms."""
        if self.tokens[self.at] != ":":
            self.properties(op)
            self.attribute_dictionary(op.attrs)
            self.expect(":")
        else:
            self.at += 1
        return self.type()

    def _define(self, name: str, type: SourceType, at: int) -> SourceValue:
        """Makes a name visible. If it has been awaited inside this region, it is that value."""
        if name in self.values:
            raise SourceError(
                f"'{name}' is defined twice", at, [("the first definition is here", self.values[name].at)]
            )
        value = self._awaited.get(name) if self._awaited else None
        if value is None or value.at < self._labels.start:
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
        tokens = self.tokens
        first = self.at
        has_one_name = tokens[first + 1] == "=" and tokens[first][:1] == "%"  # as most ops have
        groups = []
        if has_one_name:
            self.at += 2
        elif tokens[first][:1] == "%":
            groups = self.separated(self._result_group)
            self.expect("=")
        at = self.at
        if rule := self._rules.get(tokens[at]):
            self.at = at + 1
            op = Operation(tokens[at], rule, at)
            result_types = rule.parse(self, op)
        else:
            op, result_types = self._new_or_generic_operation()
        if op.attrs and not op.rule.attributes.issuperset(op.attrs):
            self.with_other_attributes.append(op)
        if tokens[self.at] == "loc":
            self.location()
        if has_one_name and len(result_types) == 1:
            op.results = (self._define(tokens[first], result_types[0], first),)
        elif has_one_name or groups:
            self._name_results(op, groups or [(first, 1)], result_types)
        else:
            op.results = [SourceValue(type, at) for type in result_types]
        return op

    def _result_group(self) -> tuple[int, int]:
        """Reads `%name` or `%name:2`. Gives the place of the name, and how many results it stands for."""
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

    def bare_operation(self) -> Operation:
        """Reads the name of an op, and no more."""
        at = self.at
        try:
            return Operation(*self._dialects.find_rule(self.identifier("an operation")), at)
        except SourceError as error:
            raise error.locate(at) from None

    def _new_or_generic_operation(self) -> tuple[Operation, Sequence[SourceType]]:
        at = self.at
        generic = self.peek()[:1] == '"'
        if not generic and not is_identifier(self.peek()):
            raise self.expected("an operation")
        try:
            name, rule = self._dialects.find_rule(self.string() if generic else self.take())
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
        """Reads `%name : type`."""
        at = self.use()
        self.expect(":")
        type = self.type()
        self.location()
        return at, type

    def successor(self) -> SourceBlock:
        """Reads `^name`."""
        at = self.at
        if not self.peek().startswith("^"):
            raise self.expected("a block such as '^name'")
        return self._labels.blocks.setdefault(self.take(), SourceBlock(at))

    def region_of(self, op: Operation, parameters: Sequence[Parameter] = ()) -> Region:
        """Reads a region of `op`. After an error in a function's body, parsing goes on with the next function."""
        if op.name in ("builtin.module", "gpu.module"):
            return self._module_region(op)
        if not op.rule.isolated:
            return self.region(parameters)
        start = self.at
        outer = (self.values, self._awaited, self._labels, self.depth)
        self.values = {}
        self._awaited = {}
        try:
            region = self.region(parameters)
            self._check_all_defined()
        except SourceError as error:
            region = self._recover(error, start)
            self.broken.add(op)
        self.values, self._awaited, self._labels, self.depth = outer
        return region

    def _recover(self, error: SourceError, start: int) -> Region:
        """Notes `error`, and passes over the region at `start`. If its end cannot be found, raises `error`."""
        self.at = start
        try:
            self.expect("{")
            self.at = start
            self.skip_brackets()
        except SourceError:
            raise error from None
        self._errors.append(error)
        return []

    def _check_all_defined(self) -> None:
        if self._awaited:
            name, value = next(iter(self._awaited.items()))
            nearby = self.tokens[max(0, value.at - _SEARCHED_TOKENS) : self.at]
            known = {token for token in nearby if token.startswith("%") and token not in self._awaited}
            raise SourceError(f"'{name}' is not defined here{suggest(name, known)}", value.at)

    def region(self, parameters: Sequence[Parameter] = ()) -> Region:
        """Reads `{ blocks }`. `parameters` are those of the first block, if the op's form has named them already."""
        visible = len(self.values)
        outer = self._labels
        self._labels = _RegionLabels(start=self.at)
        self.descend()
        self.expect("{")
        blocks: Region = []
        if parameters or self.peek()[:1] not in ("^", "}"):
            blocks.append(SourceBlock(self._labels.start))
            self._block_body(blocks[0], parameters)
        while self.peek() != "}":
            blocks.append(self._labelled_block())
        self._check_blocks_defined()
        self.at += 1
        self.depth -= 1
        self._labels = outer
        for _ in range(len(self.values) - visible):  # the region's own are the last
            self.values.popitem()
        return blocks

    def _labelled_block(self) -> SourceBlock:
        at = self.at
        name = self.peek()
        block = self.successor()
        if name in self._labels.defined:
            raise SourceError(f"'{name}' is defined twice", at, [("the first definition is here", block.at)])
        self._labels.defined.add(name)
        block.at = at
        arguments = self.bracketed("(", self.parameter) if self.peek() == "(" else []
        self.expect(":")
        self._block_body(block, arguments)
        return block

    def _check_blocks_defined(self) -> None:
        defined = self._labels.defined
        for name, block in self._labels.blocks.items():
            if name not in defined:
                raise SourceError(f"the block '{name}' is not defined in this region{suggest(name, defined)}", block.at)

    def _block_body(self, block: SourceBlock, parameters: Sequence[Parameter]) -> None:
        tokens = self.tokens
        ops = block.ops
        block.args = [self._define(tokens[at], type, at) for at, type in parameters]
        while tokens[self.at][:1] not in ("}", "^"):
            ops.append(self.operation())

    # Modules

    def file(self, programs: Sequence[str] = ()) -> list[Operation]:
        """Reads the operations at the top of the file.

        Of host code beside a module for a device, it reads only what the functions in `programs` reach.
        """

        def has(*names: str) -> bool:
            return any(name in self.tokens or f'"{name}"' in self.tokens for name in names)

        self._skips_host_code = has("gpu.module") or (has("spirv.module") and has("spirv.EntryPoint"))
        ops = self._module_members("")
        self._check_all_defined()
        names = {name for members in self._host_members for name in members.unread}
        for name in programs if self._skips_host_code else ():
            if name not in names:
                raise no_such_program(name, names)
        for members in self._host_members:
            self._read_host_code(members, list(programs))
        return ops

    def _read_host_code(self, members: HostMembers, wanted: list[str]) -> None:
        for name in wanted:
            for start in members.unread.pop(name, ()):
                self.at = start
                members.ops.append(self.operation())
                wanted += members.used_in(start, self.at)
        members.ops.sort(key=lambda op: op.at)

    def _module_region(self, op: Operation) -> Region:
        block = SourceBlock(self.at)
        self.descend()
        self.expect("{")
        if self.peek()[:1] == "^" and self.peek(1) == ":":
            self.at += 2
        outer = self._skips_host_code
        self._skips_host_code = outer and op.name == "builtin.module"
        block.ops = self._module_members("}")
        self._skips_host_code = outer
        self.at += 1
        self.depth -= 1
        return [block]

    def _module_members(self, closer: str) -> list[Operation]:
        """Reads up to `closer`, which is empty for the end of the file."""
        ops: list[Operation] = []
        skipped = HostMembers(self.tokens, ops)
        self._host_members.append(skipped)
        while (token := self.peek()) != closer:
            if not closer and self._at_alias_definition():
                self._aliases.define(self.type if token.startswith("!") else self.attribute)
            elif token.startswith("{-#"):  # resources, which are read where they are used
                self.at += 1
            elif self._skips_host_code and token not in ("", ")", "]", "}") and token.strip('"') not in _MODULES:
                start = self.at
                self._skip_host_code()
                skipped.note(start, self.at)
            else:
                ops.append(self.operation())
        return ops

    def _at_alias_definition(self) -> bool:
        """After a colon, `!name =` is a type in host code, and then its initial value."""
        return self.peek().startswith(("#", "!")) and self.peek(1) == "=" and self.peek(-1) != ":"

    def _skip_host_code(self) -> None:
        """Passes over a token, or a bracket with all that it holds. None of it may be meant for the device."""
        tokens = self.tokens
        start = self.at
        if tokens[start] in ("(", "[", "{"):
            self.skip_brackets()
        else:
            self.at += 1
        if _GPU_FUNCTIONS.isdisjoint(tokens[start : self.at]):
            return
        for at in range(start, self.at):
            if tokens[at] in _GPU_FUNCTIONS and tokens[at + 1][:1] in ("@", "("):
                raise SourceError("this 'gpu.func' is in host code; it must be directly in a 'gpu.module'", at)
