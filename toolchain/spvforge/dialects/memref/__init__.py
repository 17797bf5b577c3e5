"""The memref dialect. Many kernels only load and store, so the other ops are imported when one is asked for."""

from collections.abc import Iterator, Mapping
from functools import cache

from spvforge.dialects.memref import access
from spvforge.syntax.tree import Rule


@cache
def _all_rules() -> dict[str, Rule]:
    from spvforge.dialects.memref import allocation, atomics, views

    return access.RULES | allocation.RULES | atomics.RULES | views.RULES


class _Rules(Mapping[str, Rule]):
    def __getitem__(self, name: str) -> Rule:
        return access.RULES.get(name) or _all_rules()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_all_rules())

    def __len__(self) -> int:
        return len(_all_rules())


RULES = _Rules()
