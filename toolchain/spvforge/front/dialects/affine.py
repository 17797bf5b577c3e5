"""The affine dialect."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from spvforge.front.dialects import affine_parallel, scf
from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.memref.access import memref_operand, mixed_values, parse_prefetch_hints, ranked
from spvforge.front.dialects.vector.access import load_block, store_block
from spvforge.front.lower import memory
from spvforge.front.lower.affine_maps import evaluate
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.elementwise import each
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap, Input
from spvforge.front.syntax.attributes import DYNAMIC
from spvforge.front.syntax.cursor import is_number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL


def _map(op: Operation, name: str = "map") -> AffineMap:
    map = op.attribute(name, AffineMap)
    op.require(map.equalities is None, f"needs an affine map as '{name}', not a set")
    return map


def _extreme(lowering: Lowering, op: Operation, choose: str, map: AffineMap, operands: Sequence[SourceValue]) -> Value:
    """The least or the greatest result of a map, as `choose` is "smin" or "smax"."""
    op.require(map.results, "needs a map with at least one result")
    return reduce(partial(lowering.b.binary, choose), evaluate(lowering, op, map, operands))


def _parse_applied(p: Parser, op: Operation, name: str) -> None:
    """Reads `map(%dimensions)[%symbols]` into the attribute `name` and the operands."""
    op.attrs[name] = p.attribute()
    dimensions = p.uses_in("(")
    symbols = p.uses_in("[") if p.peek() == "[" else []
    map = op.attribute(name, AffineMap)
    fits = (map.dimensions, map.symbols) == (len(dimensions), len(symbols))
    op.require(fits, f"needs {map.dimensions} dimensions and {map.symbols} symbols for its map")
    op.operands += p.resolve_all(dimensions + symbols, INDEX)


def _parse_apply(p: Parser, op: Operation) -> forms.Types:
    _parse_applied(p, op, "map")
    p.attribute_dictionary(op.attrs)
    return (INDEX,)


def _lower_apply(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    results = evaluate(lowering, op, _map(op), op.operands)
    op.require(len(results) == 1 and op.results[0].type is INDEX, "needs a map with one result, an index")
    return results[0]


def _lower_extreme(choose: str, lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.results, [INDEX], "its result")
    return _extreme(lowering, op, choose, _map(op), op.operands)


# Control flow


def _parse_bound(p: Parser, op: Operation, name: str, word: str) -> None:
    """Reads a value, a number or an applied map into the map `name`. Several results need `word` before them."""
    has_word = p.accept(word)
    if p.peek()[:1] == "%":
        op.attrs[name] = AffineMap(0, 1, (Input(0),))
        op.operands.append(p.resolve(p.use(), INDEX))
    elif p.peek() == "-" or is_number(p.peek()):
        op.attrs[name] = AffineMap(0, 0, (p.integer(),))
    else:
        _parse_applied(p, op, name)
        op.require(has_word or len(op.attrs[name].results) < 2, f"needs '{word}' before a bound with several results")


def _parse_for(p: Parser, op: Operation) -> forms.Types:
    counter = p.use()
    p.location()
    p.expect("=")
    _parse_bound(p, op, "lowerBoundMap", "max")
    p.expect("to")
    _parse_bound(p, op, "upperBoundMap", "min")
    op.attrs["step"] = p.integer() if p.accept("step") else 1
    names, uses = forms.assignments(p) if p.accept("iter_args") else ([], [])
    results = forms.arrow_types(p)
    op.operands += p.resolve_all(uses, results)
    op.regions = [p.region([(counter, INDEX), *zip(names, results)])]
    p.attribute_dictionary(op.attrs)
    return results


def _lower_for(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    names = ("lower_bound", "upper_bound") if "lower_bound" in op.attrs else ("lowerBoundMap", "upperBoundMap")
    maps = [_map(op, name) for name in names]
    step = op.attribute("step", int)
    op.require(step > 0, "needs a positive step")
    counts = [map.dimensions + map.symbols for map in maps]
    lower, upper, initial = op.split(op.operands, [*counts, len(op.results)], 3)
    op.require_types(initial, types_of(op.results), "its initial values")
    start = _extreme(lowering, op, "smax", maps[0], lower)
    stop = _extreme(lowering, op, "smin", maps[1], upper)
    bounds = (start, stop, lowering.types.index_constant(step))
    scf.lower_loop(lowering, op, INDEX, bounds, [value.lowered for value in initial], "affine.yield")


def _parse_if(p: Parser, op: Operation) -> forms.Types:
    _parse_applied(p, op, "condition")
    return scf.parse_then_else(p, op)


def _lower_if(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    constraints = op.attribute("condition", AffineMap)
    holds = constant(BOOL, 1)
    op.require(constraints.equalities is not None, "needs an affine set as its condition")
    for value, is_equality in zip(evaluate(lowering, op, constraints, op.operands), constraints.equalities or ()):
        holds = b("and", holds, b("eq" if is_equality else "sge", value, 0))
    scf.lower_then_else(lowering, op, holds, "affine.yield")


# Memory


def _parse_subscripts(p: Parser, op: Operation) -> list[int]:
    """Reads `[%i + 1, symbol(%n)]` into the op's map, and gives the uses. A symbol is made a dimension too."""
    uses: list[int] = []
    results = tuple(p.bracketed("[", forms.expression_of_values(p, uses)))
    op.attrs["map"] = AffineMap(len(uses), 0, results)
    return uses


def _parse_access(p: Parser, op: Operation) -> forms.Types:
    """`%value, %memref[%i + 1] {attributes} : memref, vector`, of which only some ops have a value or a vector."""
    uses = p.uses()
    subscripts = _parse_subscripts(p, op)
    if op.name == "affine.prefetch":
        parse_prefetch_hints(p)
    memref = ranked(op, p.trailing_type(op))
    value = p.type() if "vector" in op.name and p.accept(",") else memref.element
    op.operands = p.resolve_all(uses, [value, memref] if op.name.endswith("store") else [memref])
    op.operands += p.resolve_all(subscripts, INDEX)
    return (value,) if op.rule.results else ()


def _indices(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> list[Value]:
    """The indices that the op's map gives. `operands` are the memref, and then those of the map."""
    type = memref_operand(op, operands)
    indices = evaluate(lowering, op, _map(op), operands[1:])
    op.require(len(indices) == len(type.shape), f"has {len(indices)} indices, but {type} has rank {len(type.shape)}")
    return indices


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    b = lowering.b
    indices = _indices(lowering, op, op.operands)
    element = op.operands[0].type.element
    op.require_types(op.results, [element], "its result")
    return memory.load(b, lowering.types, element, args[0].base, memory.position(b, args[0], indices))


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    indices = _indices(lowering, op, op.operands[1:])
    op.require_types(op.operands[:1], [op.operands[1].type.element], "its value")
    memory.store(lowering.b, args[0], args[1].base, memory.position(lowering.b, args[1], indices))


def _lower_vector_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    indices = _indices(lowering, op, op.operands)
    return load_block(lowering, op, op.operands[0], indices)


def _lower_vector_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    indices = _indices(lowering, op, op.operands[1:])
    store_block(lowering, op, op.operands[0], op.operands[1], indices)


def _lower_prefetch(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    _indices(lowering, op, op.operands)


# Linear indices


def _parse_basis(p: Parser, op: Operation) -> list[SourceType]:
    """Reads `(%a, 4) {attributes} : types`, and gives the types."""
    op.operands += forms.mixed_list(p, op, "static_basis", opener="(")
    return forms.trailing_types(p, op)


def _inner_sizes(lowering: Lowering, op: Operation, dynamic: Sequence[SourceValue], rank: int) -> Sequence[Value]:
    """The basis without its outermost size, which is optional and only a promise."""
    op.attrs.setdefault("static_basis", (DYNAMIC,) * len(dynamic))  # before LLVM 20 all sizes are operands
    basis = mixed_values(lowering, op, "static_basis", dynamic)
    op.require(rank and len(basis) in (rank, rank - 1), "needs a size for each index, of which the first is optional")
    op.require(all(size > 0 or size == DYNAMIC for size in op.integers("static_basis")), "needs positive sizes")
    return basis[len(basis) - rank + 1 :]


def _parse_delinearize(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    p.expect("into")
    types = _parse_basis(p, op)
    op.operands.insert(0, p.resolve(use, types[0]))
    return types


def _index_type(op: Operation) -> SourceType:
    """An index or, since LLVM 23, a vector of them."""
    return op.results[0].type if op.results and op.results[0].type.scalar is INDEX else INDEX


def _lower_delinearize(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(
        [*op.operands[:1], *op.results], [_index_type(op)] * (1 + len(op.results)), "its index and results"
    )
    rest = args[0]
    indices = []
    for size in reversed(_inner_sizes(lowering, op, op.operands[1:], len(op.results))):
        indices.append(each(lowering, partial(compound.modulo, y=size), [rest]))
        rest = each(lowering, partial(compound.floor_divide, y=size), [rest])
    set_results(op, [rest, *reversed(indices)])


def _parse_linearize(p: Parser, op: Operation) -> forms.Types:
    p.accept("disjoint")
    uses = p.uses_in("[")
    p.expect("by")
    types = _parse_basis(p, op)
    op.require(len(types) == 1, "has one result")
    op.attrs["operandSegmentSizes"] = (len(uses), len(op.operands))
    op.operands = p.resolve_all(uses, types[0]) + op.operands
    return types


def _lower_linearize(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    indices, dynamic = op.segments(op.operands, 2)
    op.require_types([*indices, *op.results], [_index_type(op)] * (len(indices) + 1), "its indices and result")
    sizes = _inner_sizes(lowering, op, dynamic, len(indices))

    def linearize(b: Builder, total: Value, *inner: Value) -> Value:
        for size, index in zip(sizes, inner):
            total = b("add", b("mul", total, size), index)
        return total

    return each(lowering, linearize, args[: len(indices)])


RULES = {
    "apply": Rule(_parse_apply, _lower_apply).reading("map"),
    "min": Rule(_parse_apply, partial(_lower_extreme, "smin")).reading("map"),
    "max": Rule(_parse_apply, partial(_lower_extreme, "smax")).reading("map"),
    "for": Rule(_parse_for, _lower_for, results=ANY, regions=1).reading(
        "lowerBoundMap upperBoundMap lower_bound upper_bound step"
    ),
    "if": Rule(_parse_if, _lower_if, results=ANY, regions=2).reading("condition"),
    "yield": YIELD,
    "load": Rule(_parse_access, _lower_load).reading("map"),
    "store": Rule(_parse_access, _lower_store, results=0).reading("map"),
    "vector_load": Rule(_parse_access, _lower_vector_load).reading("map"),
    "vector_store": Rule(_parse_access, _lower_vector_store, results=0).reading("map"),
    "prefetch": Rule(_parse_access, _lower_prefetch, results=0).reading("map"),
    "delinearize_index": Rule(_parse_delinearize, _lower_delinearize, results=ANY).reading("static_basis"),
    "linearize_index": Rule(_parse_linearize, _lower_linearize).reading("static_basis"),
}

DIALECT = Dialect(RULES | affine_parallel.RULES)
