"""Finds the functions of a file that are programs."""

from spvforge.front.lower.functions import function_type, is_kernel
from spvforge.front.lower.outline import Outline
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.attributes import Symbol
from spvforge.front.syntax.host_members import no_such_program
from spvforge.front.syntax.tree import Operation


def find_programs(outline: Outline) -> list[Operation]:
    """Those that the options name. Else, in a file without kernels, each public function that needs to be one."""
    candidates = [
        (scope, op)
        for scope, op in outline.members
        if op.name == "func.func" and not is_kernel(op) and all(m.name == "builtin.module" for m in scope.enclosing())
    ]
    names = {op.attribute("sym_name", str) for _, op in candidates}
    for name in outline.options.programs:
        if name not in names:
            raise no_such_program(name, names)
    if outline.options.programs:
        return [op for _, op in candidates if op.attrs["sym_name"] in outline.options.programs]
    if outline.roots:
        return []
    public = [(scope, op) for scope, op in candidates if op.attrs.get("sym_visibility", "public") == "public"]
    return [op for scope, op in public if op.regions[0] and _needs_a_host(scope, op)]


def _needs_a_host(scope: Scope, function: Operation) -> bool:
    """Whether it uses a tensor or an op that starts kernels, itself or through calls."""
    pending, seen = [function], {function}
    for op in pending:
        types = [value.type for value in op.results]
        if op.rule.function:
            types += (*function_type(op).inputs, *function_type(op).outputs)
        if op.rule.makes_a_program or any(type.kind == "tensor" for type in types):
            return True
        callee = op.attrs.get("callee")
        if isinstance(callee, Symbol) and (called := scope.symbols.get(callee.path[-1])) and called not in seen:
            seen.add(called)
            pending.append(called)
        pending += (inner for region in op.regions for block in region for inner in block.ops)
    return False
