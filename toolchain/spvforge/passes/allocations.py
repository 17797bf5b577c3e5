"""Checks how a function uses the memory that it declares, and gives each piece of memory one element type.

Needs inlined code. Afterwards there is no `allocate` and no `view`, and nothing writes to a constant.
"""

from collections.abc import Iterator

from spvforge.diagnostics import SourceError
from spvforge.ir import compound, types
from spvforge.ir.builder import Values
from spvforge.ir.dominance import dominator_tree
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, all_functions, instructions_in, root_of
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.pointers import Origins
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import CONSTANT, VOID, Type


def settle(module: Module) -> Module:
    for function in all_functions(module):
        if "allocate" in function.ops:
            _check_not_carried(function.block, Origins(function), {})
    module = _Views(module).run()
    for function in all_functions(module):
        if "view" in function.ops:
            raise SourceError(
                "this view cannot be chosen at run time, as its memory is the host's or has several element types",
                next(value.at for value in instructions_in(function.block) if value.op == "view"),
            )
        if any(type.space == CONSTANT for type in function.types):
            _check_constants(function)
    return module


def _memory_of(pointer: Value) -> Value:
    root = root_of(pointer)
    return _memory_of(root.args[0]) if root.op == "view" else root


def _reached(origins: Origins, pointer: Value) -> Iterator[Value]:
    return map(_memory_of, origins.of(pointer))


def _check_not_carried(block: Block, origins: Origins, carried: dict[Value, None]) -> None:
    """An allocation has one piece of memory however often it runs, so no older one may be in reach when it does.

    `carried` has what the visible block parameters may lead into. Those of `block` are added to it.
    """
    for param in block.params:
        carried.update(dict.fromkeys(_reached(origins, param) if param.type.kind == "pointer" else ()))
    outside = len(carried)
    for value in block.body:
        if value.op == "allocate" and value.args[0] in carried:
            raise SourceError(
                "this memory is carried into a later iteration, where it is allocated again, and a kernel has no heap; "
                "allocate it before the loop and copy into it",
                value.at,
            )
        if isinstance(value, Nest) and value.blocks:
            tree = _dominated(value)
            pending = [(nested, outside) for nested in (value.blocks[:1] if tree else value.blocks)]
            while pending:
                nested, visible = pending.pop()
                _forget(carried, visible)
                _check_not_carried(nested, origins, carried)
                pending += ((child, len(carried)) for child in tree.get(nested, ()))
            _forget(carried, outside)


def _dominated(nest: Nest) -> dict[Block, list[Block]]:
    """The blocks that see each block's parameters directly."""
    if nest.op == "graph":
        return dominator_tree(nest.blocks[0], lambda block: [edge.target for edge in block.exit.edges])
    return {nest.blocks[0]: nest.blocks[1:]} if nest.op == "loop" else {}


def _forget(carried: dict[Value, None], keep: int) -> None:
    while len(carried) > keep:
        carried.popitem()


def _check_constants(function: Function) -> None:
    origins = Origins(function)
    for value in instructions_in(function.block):
        if value.op in MEMORY_ACCESS and value.op != "load":
            for origin in origins.of(value.args[0]):
                if origin.type.space == CONSTANT:
                    message = "this may write to a global, which a kernel can only read; pass it as an argument"
                    raise SourceError(message, value.at, [("the global is defined here", origin.at)])


class _Views(Rewriter):
    """A kernel's own bytes that it views as one type are declared with that type.

    Other viewed bytes are held as the narrowest integers that are accessed, and a wider access takes several.
    """

    def applies(self, function: Function) -> bool:
        return "allocate" in function.ops or "view" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        if "view" in old.ops:
            self._retype(old)
        return super().body(old, params)

    def _retype(self, function: Function) -> None:
        values, origins = list(instructions_in(function.block)), Origins(function)
        used: dict[Value, set[Type]] = {_memory_of(value): set() for value in values if value.op == "view"}
        for value in values:
            for pointer in value.args if value.op in (*MEMORY_ACCESS, "view", "call") else ():
                for origin in origins.of(pointer) if pointer.type.kind == "pointer" else ():
                    # A view itself is no use of the bytes, but a choice between them must keep its type.
                    if _memory_of(origin) in used and (value.op != "view" or origin is not root_of(pointer)):
                        used[_memory_of(origin)].add(origin.type.element.element)
            if value.op == "view":
                used[_memory_of(value)].add(value.type.element.element)
        for memory, scalars in used.items():
            if memory.op in ("variable", "global") and not memory.args:
                held = min(scalars, key=lambda scalar: scalar.bits)
                held = held if len(scalars) == 1 else types.integer(held.bits)
                count = max(1, memory.type.element.count // types.size_of(held))
                pointer = types.elements_pointer(held, count, memory.type.space)
                self.values[memory] = Value(memory.op, pointer, (), memory.attr, memory.at)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "allocate":
            return old
        if old.op == "view":
            memory = root_of(args[0])
            same = memory.type.element.element is old.type.element.element
            return self.b.generic(memory) if same else self.b.pure("view", old.type, (memory,))
        if old.op in MEMORY_ACCESS and root_of(args[0]).op == "view":
            return self._in_pieces(old, args)
        return super().instruction(old, args)

    def _in_pieces(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, (view, index), scalar = self.b, args[0].args, args[0].type.element
        memory, whole = view.args[0], types.integer(scalar.bits)
        piece = memory.type.element.element
        count = scalar.bits // piece.bits
        addresses = [b.access(memory, b("add", b("mul", index, count), i)) for i in range(count)]
        if count == 1:
            found = self._on_bits(old, addresses[0], args[1:])
            return found if old.type is VOID else b.convert("bitcast", found, scalar)
        if old.op == "store":
            for i, address in enumerate(addresses):
                b.store(address, b.resize(b("lshr", b.bits(args[1]), i * piece.bits), piece))
            return old
        if old.op != "load":
            raise SourceError(f"this atomic needs memory of {scalar}, but its view is of memory that holds {piece}")
        bits = b.resize(b.load(addresses[0]), whole)
        for i, address in enumerate(addresses[1:], 1):
            bits = b("or", bits, b("shl", b.resize(b.load(address), whole), i * piece.bits))
        return b.convert("bitcast", bits, scalar)

    def _on_bits(self, old: Value, address: Value, operands: Values) -> Value:
        """An access to a float that is held as an integer."""
        b = self.b
        if old.op != "atomic":
            return b.effect(
                old.op, VOID if old.type is VOID else address.type.element, (address, *map(b.bits, operands))
            )
        return compound.update_atomically(
            b,
            address,
            lambda bits: b.bits(compound.combine(b, old.attr, b.convert("bitcast", bits, old.type), *operands)),
        )
