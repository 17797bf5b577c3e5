"""The schedule of a kernel that reduces rows on a GPU: a workgroup shares each row's folds."""

from collections.abc import Callable

from spvforge.ir.attributes import Launch, Reduction
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.tensors import build
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.folds import Fold, folds_of
from spvforge.tensors.schedules.invocations import work
from spvforge.tensors.schedules.rows import Rows


def by_workgroups(code: Bufferize, space: Space, rows: Rows, size: int) -> None:
    b = code.b
    folds: dict[Value, Fold] = {fold.nest: fold for fold in folds_of(space.block)}
    count = b.resize(code.count(space.sizes[: rows.rank]), code.index_type)

    def workgroup() -> None:
        number = code.indices.declare(code.id("WorkgroupId"), count)
        outer = build.delinearize(b, number, space.sizes[: rows.rank])
        code.evaluate(space.block, outer, ())
        for value in rows.shared:
            if value in folds:
                _share_fold(code, folds[value], size)
            else:
                code.copy([value])

        def element(inner: list[Value], _: Values) -> None:
            code.evaluate(space.block, outer + inner, rows.own)
            code.finish(space, outer + inner)

        _in_strides(code, space.sizes[rows.rank :], size, (), element)

    build.launch(b, Launch("rows"), [count], [size], workgroup, work(code, space))


def _in_strides(
    code: Bufferize, extents: Values, size: int, initial: Values, step: Callable[[list[Value], Values], Values | None]
) -> list[Value]:
    """Shares a loop among a workgroup. Neighbouring invocations take neighbouring indices."""
    b = code.b
    count = build.product(b, extents, code.index_type)

    def body(position: Value, carried: Values) -> Values | None:
        return step(build.delinearize(b, code.indices.declare(position, count), extents), carried)

    return b.for_((code.id("LocalInvocationId"), count, code.index(size)), initial, body)


def _share_fold(code: Bufferize, fold: Fold, size: int) -> None:
    b, terms = code.b, fold.terms() or []
    identities = [compound.identity(term.combiner, term.value.type) for term in terms]
    parts = _in_strides(
        code, code.operands(fold.extents), size, identities, lambda at, so_far: code.inline(fold.block, [*at, *so_far])
    )
    for result, term, first, part in zip(fold.nest.results, terms, code.operands(fold.initial), parts):
        whole = b.effect("reduce", part.type, (part,), Reduction("Workgroup", term.combiner))
        code.values[result] = compound.combine(b, term.combiner, first, whole)
