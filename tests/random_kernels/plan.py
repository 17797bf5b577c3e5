"""A kernel's plan: a tree of statements, each with a seed that settles its details."""

from collections.abc import Callable
from typing import NamedTuple


class Statement(NamedTuple):
    """A kind of statement. `write` takes the writer and then the node's regions."""

    write: Callable
    feature: str
    weight: float
    regions: tuple  # the fewest and the most


class Node(NamedTuple):
    """A statement, whose children are regions; or a region, with no statement, whose children are statements."""

    statement: Statement | None
    seed: int
    children: tuple = ()


def statement(feature, weight=1, regions=(0, 0)):
    return lambda write: Statement(write, feature, weight, regions)


def grow(random, statements, size, depth):
    """A region of about `size` statements, nested at most `depth` deep."""
    children = []
    while size > 0:
        allowed = [kind for kind in statements if not kind.regions[1] or (depth and size > 1)]
        [kind] = random.choices(allowed, [kind.weight for kind in allowed])
        count = random.randint(*kind.regions)
        inside = random.randint(1, size - 1) if count else 0
        regions = [grow(random, statements, random.randint(0, 1 + inside // count), depth - 1) for _ in range(count)]
        children.append(Node(kind, random.getrandbits(40), tuple(regions)))
        size -= count_statements(children[-1])
    return Node(None, random.getrandbits(40), tuple(children))


def count_statements(node):
    return bool(node.statement) + sum(map(count_statements, node.children))


def prunings(node):
    """Smaller trees, the boldest cuts first."""
    children = node.children
    fewest = node.statement.regions[0] if node.statement else 0
    length = len(children) - fewest
    while length > 0:
        for start in range(0, len(children), length):
            yield node._replace(children=children[:start] + children[start + length :])
        length //= 2
    for position, child in enumerate(children):
        before, after = children[:position], children[position + 1 :]
        if child.statement:
            for region in child.children:
                yield node._replace(children=before + region.children + after)
        for smaller in prunings(child):
            yield node._replace(children=(*before, smaller, *after))


def shrink(plan, still_fails):
    """Prunes for as long as some pruning still fails."""
    passed = set()
    position, has_shrunk = 0, False
    while True:
        candidates = list(prunings(plan))
        if position >= len(candidates):
            if not has_shrunk:
                return plan
            position, has_shrunk = 0, False
        elif candidates[position] not in passed and still_fails(candidates[position]):
            plan, has_shrunk = candidates[position], True
        else:
            passed.add(candidates[position])
            position += 1
