"""Puts the dimension that a kernel is best vectorised along last, in its loops and in its results.

    %a = generate %c, %h, %w { ... }                 %a = generate %h, %w, %c { ... }
    ... element %a, %i, %j, %k               ->      ... element %a, %j, %k, %i

It goes from the first tensor to the last, so each kernel sees the layouts of what it reads. That is how a convolutional
network comes to keep its channels last. Where a tensor is needed as a buffer, a copy has the order of the source.
"""

from collections.abc import Callable, Collection, Sequence

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Nest, Value
from spvforge.tensors.accesses import Accesses, Order
from spvforge.tensors.bodies import host_code, size_of
from spvforge.tensors.folds import folds_of
from spvforge.tensors.rewriter import TensorRewriter
from spvforge.tensors.schedules.rows import split_rows
from spvforge.tensors.setup import known_at_setup

# The time that a kernel would take with that loop last, given the tensors that are known at set-up.
Estimate = Callable[[Accesses, Value, Collection[Value]], float]

_COPY_COST = 1.5  # for each element, in the estimates' cycles
_LEAST_GAIN = 1.25


class Layouts(TensorRewriter):
    def __init__(self, module: Module, estimate: Estimate) -> None:
        super().__init__(module)
        self._estimate = estimate

    def applies(self, function: Function) -> bool:
        return "generate" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._constants = known_at_setup(old)
        self._buffered = {placed.value.args[0] for placed in host_code(old.block) if placed.value.op == "buffer_of"}
        self._orders: dict[Value, Order] = {}  # of old tensors
        self._originals: dict[Value, tuple[Value, Order]] = {}  # of the copies, which mostly stay unused
        self._read_as_copies: set[Value] = set()  # by the generate at hand
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "generate":
            return super().nest(old, args)
        crossed = self._crossed_by_rows(old)
        orders = {tensor: order for tensor, order in self._orders.items() if tensor not in crossed}
        self._read_as_copies = set(self.operands(crossed))
        results = self._ordered(old, args, self._order(old, orders))
        self._read_as_copies = set()
        return results

    def _crossed_by_rows(self, generate: Nest) -> set[Value]:
        """Finds the old tensors whose new order would make each pass over a row jump through memory."""
        block = generate.blocks[0]
        if not self._orders or split_rows(block).rank == len(block.params):
            return set()

        def jumping(orders: dict[Value, Order]) -> set[Value]:
            reads = Accesses(block, generate.args, orders).reads
            moves = ((read, {read.steps.get(loop, 0) for loop in read.fold_indices}) for read in reads)
            return {read.tensor for read, steps in moves if 1 not in steps and steps - {0}}

        return jumping(self._orders) - jumping({})

    def _ordered(self, old: Nest, args: tuple[Value, ...], order: Order | None) -> Values:
        if order is None:
            return super().nest(old, args)

        def element(at: list[Value]) -> Values:
            return self.inline(old.blocks[0], [at[order.index(dimension)] for dimension in range(len(at))])

        permuted = self.generate([args[dimension] for dimension in order], element)
        copies = [self._copy(tensor, order, args) for tensor in permuted]
        self._orders.update(dict.fromkeys(old.results, order))
        self._originals.update((copy, (tensor, order)) for copy, tensor in zip(copies, permuted))
        return copies

    def _copy(self, tensor: Value, order: Order, sizes: Values) -> Value:
        return self.generate(sizes, lambda at: [self.element(tensor, [at[dimension] for dimension in order])])[0]

    def element(self, tensor: Value, indices: Values) -> Value:
        if tensor not in self._originals or tensor in self._read_as_copies:
            return super().element(tensor, indices)
        tensor, order = self._originals[tensor]
        return super().element(tensor, [indices[dimension] for dimension in order])

    def _order(self, generate: Nest, orders: dict[Value, Order]) -> Order | None:
        """The best order of a generate's dimensions; None if it stays as it is."""
        block = generate.blocks[0]
        if len(block.params) < 2 or not block.body or (generate in self._constants and not folds_of(block)):
            return None
        accesses = Accesses(block, generate.args, orders)
        rank = split_rows(block).rank
        candidates = accesses.moving(block.params[rank:]) or accesses.moving(block.params)
        if not candidates:
            return None
        is_copied = not self._buffered.isdisjoint(generate.results)
        copy_cost = _COPY_COST * accesses.extent(*block.params) if is_copied else 0

        favoured = self._favoured(accesses, candidates)

        def cost(loop: Value) -> float:
            own = self._estimate(accesses, loop, self._constants)
            return own * (1 if loop is favoured else _LEAST_GAIN) + (0 if loop is candidates[-1] else copy_cost)

        best = min(reversed(candidates), key=cost) if len(candidates) > 1 else candidates[0]
        if best is block.params[-1]:
            return None
        last = block.params.index(best)
        return (*(dimension for dimension in range(len(block.params)) if dimension != last), last)

    def _favoured(self, accesses: Accesses, loops: Sequence[Value]) -> Value:
        """What is likely to suit the kernels that follow: a loop that weights move with, or else the input's last."""
        weights = [read for read in accesses.reads if read.tensor in self._constants and read.fold_indices]
        if along := [loop for loop in loops if any(loop in read.steps for read in weights)]:
            return along[-1]
        inputs = [read.tensor for read in accesses.reads if read.tensor not in self._constants]
        order = self._orders.get(max(inputs, key=size_of)) if inputs else None
        params = accesses.block.params
        if order and len(order) == len(params) and params[order[-1]] in loops:
            return params[order[-1]]
        return loops[-1]
