"""Finds the memory that each integer may be an address in, after Andersen (1994): without regard to order or offset."""

from collections import defaultdict
from collections.abc import Collection

from spvforge.ir.analysis.pointers import flows
from spvforge.ir.nodes import Function, Nest, Value, instructions_in, root_of
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.types import BOOL, VOID

OUTSIDE = Value("outside", VOID)  # stands for memory that only the host or a caller knows of
_STARTS = ("address", "const", "undef")


class Provenance:
    """Memory is named by the operand of its `address`. For a function in which calls that take pointers are inlined."""

    def __init__(self, function: Function, plain: Collection[Value] = ()) -> None:
        """The `plain` values are taken for numbers that lead nowhere."""
        values = list(instructions_in(function.block))
        memories = dict.fromkeys(value.args[0] for value in values if value.op == "address")
        self.numbers = {memory: number for number, memory in enumerate(memories)}
        self._contents: defaultdict[Value, Value] = defaultdict(lambda: Value("contents", VOID))
        self._found: defaultdict[Value, set[Value]] = defaultdict(set)
        self._heirs: defaultdict[Value, dict[Value, None]] = defaultdict(dict)  # these get all that a value has
        self._accesses: defaultdict[Value, list[Value]] = defaultdict(list)  # by pointer
        self._pending: list[tuple[Value, Value]] = [(param, OUTSIDE) for param in function.block.params]
        self._pending += [(self._contents[each], OUTSIDE) for each in memories if each.op == "param"]
        self._sources: defaultdict[Value, list[Value]] = defaultdict(list)
        for receiver, source in flows(function):
            self._sources[receiver].append(source)
            self._link(source, receiver)
        for value in values:
            if value not in plain:
                self._note(value)
        self._spread()
        leaves = [value for sources in self._sources.values() for value in sources if value not in self._sources]
        self._computed = self._choices_of([value for value in leaves if value.op not in _STARTS])
        self._foreign = self._choices_of([value for value in leaves if self._found.get(value) == {OUTSIDE}])

    def of(self, value: Value) -> list[Value]:
        """In the order of their `numbers`."""
        return sorted(self._found.get(value, set()) - {OUTSIDE}, key=self.numbers.__getitem__)

    def may_be_foreign(self, value: Value) -> bool:
        """Whether it may be a number that no `address` has gone into."""
        return value in self._foreign or self._found.get(value) == {OUTSIDE}

    def is_start(self, value: Value) -> bool:
        """Whether it is always an `address` as it stands, unless it leads nowhere."""
        return value not in self._computed and (value in self._sources or value.op in _STARTS)

    def _note(self, value: Value) -> None:
        if value.op == "address":
            self._pending.append((value, value.args[0]))
        elif value.op == "at":  # the offset may be a difference of addresses, but does not lead to other memory
            self._link(value.args[0], value)
        elif value.op in MEMORY_ACCESS and value.args[0].op == "at":
            self._accesses[value.args[0]].append(value)
        elif value.op in MEMORY_ACCESS:
            memory = root_of(value.args[0])
            self._link_access(value, memory)
            self._pending += [] if memory.op == "variable" else [(value, OUTSIDE)]
        elif isinstance(value, Nest):
            for result in value.results if value.op == "call" else ():
                self._pending.append((result, OUTSIDE))
                for operand in value.args:
                    self._link(operand, result)
        elif value.type is not BOOL:
            for operand in value.args:
                self._link(operand, value)

    def _link(self, source: Value, heir: Value) -> None:
        if heir not in self._heirs[source]:
            self._heirs[source][heir] = None
            self._pending += [(heir, memory) for memory in self._found.get(source, ())]

    def _spread(self) -> None:
        while self._pending:
            value, memory = self._pending.pop()
            if memory in self._found[value]:
                continue
            self._found[value].add(memory)
            self._pending += [(heir, memory) for heir in self._heirs.get(value, ())]
            for access in self._accesses.get(value, ()) if memory is not OUTSIDE else ():
                self._link_access(access, memory)

    def _link_access(self, access: Value, memory: Value) -> None:
        self._link(self._contents[memory], access)
        for stored in access.args[1:]:
            self._link(stored, self._contents[memory])

    def _choices_of(self, values: list[Value]) -> set[Value]:
        """`values`, and the selects, block parameters and results that may take on one of them."""
        receivers = defaultdict(list)
        for receiver, sources in self._sources.items():
            for source in sources:
                receivers[source].append(receiver)
        found = set(values)
        for value in values:
            fresh = [receiver for receiver in receivers.get(value, ()) if receiver not in found]
            found.update(fresh)
            values += fresh
        return found
