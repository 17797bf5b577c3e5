"""Statements with regions: `scf` ops and calls."""

from random_kernels.plan import statement
from random_kernels.types import I32, INDEX, Number, declared, names, typed, types_of
from random_kernels.writer import Writer


def arrow(types):
    return f" -> ({names(types)})" if types else ""


def _yielding(writer, region, types):
    with writer.block(region):
        results = [writer.operand(type) for type in types]
    writer.line(f"  scf.yield {typed(results)}")


def _bindings(arguments, values):
    return ", ".join(f"{argument} = {value}" for argument, value in zip(arguments, values))


@statement("scf", weight=2, regions=(2, 2))
def conditional(writer, then, otherwise):
    types = writer.any_types(3)
    results = writer.ops(f"scf.if {writer.condition()}{arrow(types)} {{", types)
    _yielding(writer, then, types)
    if types or otherwise.children:
        writer.line("} else {")
        _yielding(writer, otherwise, types)
    writer.line("}")
    writer.keep(*results)


@statement("scf", weight=2, regions=(1, 1))
def counted_loop(writer, body):
    """It runs up to five times, and often not at all. Its bounds may be negative."""
    counter = writer.random.choice(
        [INDEX, writer.number_type(lambda t: not t.shape and not t.is_float and writer.bits(t) > 4)]
    )
    start = writer.random.randint(-3, 3)

    def bound(low, span):
        if writer.chance(0.4):
            return writer.constant(counter, low + writer.random.randrange(span))
        return writer.arith("addi", writer.below(span, counter), writer.constant(counter, low))

    types = writer.any_types(4)
    induction, carried = writer.fresh(counter), [writer.fresh(type) for type in types]
    header = f"scf.for {induction} = {bound(start, 3)} to {bound(start, 6)} step {bound(1, 2)}"
    if types:
        header += f" iter_args({_bindings(carried, map(writer.operand, types))}){arrow(types)}"
    results = writer.ops(f"{header}{'' if counter == INDEX else f' : {counter}'} {{", types)
    with writer.block(body, carried):
        writer.keep(writer.resize(induction, I32, signed=True))
        yielded = [writer.value(type) for type in types]
    writer.line(f"  scf.yield {typed(yielded)}")
    writer.line("}")
    writer.keep(*results)


@statement("scf", regions=(2, 2))
def while_loop(writer, before, after):
    """The first value that it carries is its fuel."""
    first, second = ([writer.fresh(type) for type in [I32, *writer.any_types(3)]] for _ in range(2))
    initial = [writer.below(5), *(writer.operand(value.type) for value in first[1:])]
    header = f"scf.while ({_bindings(first, initial)}) : ({types_of(first)}) -> ({types_of(second)}) {{"
    results = writer.ops(header, [value.type for value in second])
    with writer.block(before, first):
        go_on = writer.compare("sgt", first[0], writer.constant(I32, 0))
        if writer.chance(0.4):
            go_on = writer.arith("andi", go_on, writer.condition())
        forwarded = [first[0], *(writer.value(value.type) for value in second[1:])]
    writer.line(f"  scf.condition({go_on}) {typed(forwarded)}")
    writer.line("} do {")
    writer.line(f"^body({declared(second)}):")
    with writer.block(after, second):
        fuel = writer.arith("subi", second[0], writer.constant(I32, 1))
        yielded = [fuel, *(writer.value(value.type) for value in first[1:])]
    writer.line(f"  scf.yield {typed(yielded)}")
    writer.line("}")
    writer.keep(*results)


@statement("scf", regions=(1, 4))
def index_switch(writer, default, *cases):
    types = writer.any_types(3)
    selector = writer.arith("subi", writer.below(5, INDEX), writer.constant(INDEX, 1))
    results = writer.ops(f"scf.index_switch {selector}{f' -> {names(types)}' if types else ''}", types)
    labels = [f"case {number}" for number in writer.random.sample(range(-1, 4), len(cases))]
    for label, region in zip([*labels, "default"], [*cases, default]):
        writer.line(f"{label} {{")
        _yielding(writer, region, types)
        writer.line("}")
    writer.keep(*results)


@statement("calls", weight=1.5, regions=(1, 1))
def call(writer, body):
    """Defines a helper, and calls it once or twice."""
    name = f"@f{writer.fresh(None).key}"
    memref = writer.memref()
    types = [I32, *([memref.type] if memref else []), *writer.any_types(3)]
    result_types = [type for type in writer.any_types(3) if isinstance(type, Number) or type in types]

    helper = Writer(writer.setup, writer.functions)
    helper.row, helper.trace = writer.fresh(INDEX), writer.fresh(writer.trace.type)
    parameters = [writer.fresh(type) for type in types]
    helper.write_return = lambda: helper.line(f"return {typed([helper.operand(type) for type in result_types])}")
    with helper.block(body, parameters, depth=0):
        results = [helper.operand(type) for type in result_types]
    helper.line(f"return {typed(results)}")
    signature = f"{declared([helper.row, helper.trace, *parameters])}){arrow(result_types)}"
    writer.functions += [f"func.func private {name}({signature} {{", *helper.lines, "}"]

    for _ in range(writer.random.randint(1, 2)):
        operands = [writer.row, writer.trace, *map(writer.operand, types)]
        text = f"func.call {name}({names(operands)}) : ({types_of(operands)}) -> ({names(result_types)})"
        writer.keep(*writer.ops(text, result_types))
