"""Statements that are arbitrary `cf` graphs: irreducible loops, switches, early returns and unreachable blocks.

Blocks are ranked at random. Each has an escape edge to a lower rank, the lowest being the exit, and takes it once the
fuel has run out. So every graph ends, whatever its other edges are.
"""

from random_kernels.plan import statement
from random_kernels.structured import arrow
from random_kernels.types import I32, declared, typed

_EXIT, _RETURN = -1, -2  # other blocks go by their seeds, which are their ranks too


def _dominators(entry, successors):
    """The strict dominators of each block that can be reached."""

    def reached(avoided):
        found, pending = set(), [entry]
        while pending:
            block = pending.pop()
            if block != avoided and block not in found:
                found.add(block)
                pending += successors.get(block, ())
        return found

    without = {block: reached(block) for block in successors}
    return {block: [d for d in without if d != block and block not in without[d]] for block in reached(None)}


class _Graph:
    def __init__(self, writer, regions, can_return):
        self.writer = writer
        self.regions = {region.seed: region for region in regions}
        self.name = writer.fresh(None).key
        self.arguments = {_EXIT: [writer.fresh(type) for type in [I32, *writer.any_types(3)]], _RETURN: []}
        self.successors = {}  # the escape first
        for block in self.regions:
            with writer.seeded(block + 1):
                self.arguments[block] = [writer.fresh(type) for type in [I32, *writer.any_types(3)]]
                lower = [_EXIT, *(other for other in self.regions if other < block)]
                anywhere = [_EXIT, *self.regions, *[_RETURN] * (can_return and writer.chance(0.3))]
                escape = writer.choose(lower, key=int, weight=lambda target: 1 if target == _EXIT else 4)
                others = [writer.choose(anywhere, key=int) for _ in range(writer.random.choice([0, 1, 1, 1, 1, 2, 4]))]
                self.successors[block] = [escape, *others]

    def label(self, block):
        return f"^b{self.name + abs(block) % 2**40}"

    def edge(self, block, fuel):
        if block == _RETURN:
            return self.label(block)
        values = [fuel, *(self.writer.operand(value.type) for value in self.arguments[block][1:])]
        return f"{self.label(block)}({typed(values)})"

    def terminator(self, block):
        writer = self.writer
        fuel = writer.arith("subi", self.arguments[block][0], writer.constant(I32, 1))
        escape, *others = (self.edge(target, fuel) for target in self.successors[block])
        if not others:
            return f"cf.br {escape}"
        has_fuel = writer.compare("sgt", fuel, writer.constant(I32, 0))
        if len(others) == 1 and writer.chance(0.85):
            stay = writer.arith("andi", has_fuel, writer.condition())
            weights = f" weights([{writer.random.randint(1, 99)}, 7])" if writer.chance(0.1) else ""
            if writer.chance(0.5):
                return f"cf.cond_br {stay}{weights}, {others[0]}, {escape}"
            leave = writer.arith("xori", stay, writer.constant(stay.type, 1))
            return f"cf.cond_br {leave}{weights}, {escape}, {others[0]}"
        type = writer.number_type(
            lambda t: not t.shape and t.element[1].isdigit() and not t.is_float and writer.bits(t) > 3
        )
        flag = writer.select(has_fuel, writer.below(len(others) + 1, type), writer.constant(type, len(others)))
        flag = writer.arith("subi", flag, writer.constant(type, 1))
        default, *cases = writer.random.sample(list(enumerate([*others, escape], -1)), len(others) + 1)
        listed = ", ".join(f"{number}: {edge}" for number, edge in cases)
        return f"cf.switch {flag} : {type}, [default: {default[1]}, {listed}]"

    def write(self):
        """Ends the current block, and leaves the writer in the exit block."""
        writer = self.writer
        entry = max(self.regions)
        writer.line(f"cf.br {self.edge(entry, writer.below(12))}")
        dominators = _dominators(entry, self.successors)
        outer_lines, outer_scope = writer.lines, writer.scope
        texts, defined = {}, {}

        def scope(block):
            return [*outer_scope, *(value for above in dominators.get(block, ()) for value in defined[above])]

        for block in sorted(self.regions, key=lambda block: len(dominators.get(block, ()))):
            writer.lines = texts[block] = [f"{self.label(block)}({declared(self.arguments[block])}):"]
            writer.scope = scope(block)
            start = len(writer.scope)
            with writer.block(self.regions[block], self.arguments[block], depth=0):
                terminator = self.terminator(block)
                defined[block] = writer.scope[start:]
            writer.line(terminator)

        # Blocks are printed in another order than they were written in, so values may be used above their definitions.
        writer.lines = outer_lines
        writer.lines += [line for block in self.regions for line in texts[block]]
        if any(_RETURN in targets for targets in self.successors.values()):
            writer.lines.append(f"{self.label(_RETURN)}:")
            writer.scope = scope(_RETURN)
            writer.write_return()
        writer.lines.append(f"{self.label(_EXIT)}({declared(self.arguments[_EXIT])}):")
        writer.scope = [*scope(_EXIT), *self.arguments[_EXIT]]


@statement("cf", weight=3, regions=(1, 7))
def graph(writer, *regions):
    """In the function's own region where it can be, else in an `scf.execute_region`."""
    if writer.chance(0.8) and not writer.depth:
        _Graph(writer, regions, can_return=True).write()
        return
    types = writer.any_types(3)
    results = writer.ops(f"scf.execute_region{arrow(types)} {{", types)
    with writer.block(regions[0]._replace(seed=regions[0].seed + 2, children=())):
        _Graph(writer, regions, can_return=False).write()
        yielded = [writer.operand(type) for type in types]
    writer.line(f"  scf.yield {typed(yielded)}")
    writer.line("}")
    writer.keep(*results)
