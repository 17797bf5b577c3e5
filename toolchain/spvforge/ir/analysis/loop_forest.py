"""Finds the loops of a control-flow graph, reducible or not: each is a strongly connected component."""

from collections.abc import Collection, Iterator, Sequence

from spvforge.ir.nodes import Block


class Node:
    """A block, or a loop as a whole. Between the nodes of one level there is no cycle."""

    __slots__ = ("blocks", "entries", "in_degree", "is_loop", "rank")

    def __init__(self, blocks: list[Block], is_loop: bool, rank: int) -> None:
        self.blocks = blocks
        self.is_loop = is_loop
        self.rank = rank  # in a topological order
        self.entries: dict[Block, None] = {}  # the blocks that are reached from outside the node
        self.in_degree = 0


def condense(blocks: Sequence[Block], entries: Collection[Block]) -> dict[Block, Node]:
    """The node of each block, in the graph that is left when the edges to `entries` are cut."""
    inner = set(blocks).difference(entries)
    successors = {block: [edge.target for edge in block.exit.edges if edge.target in inner] for block in blocks}
    nodes = {}
    for rank, component in enumerate(reversed(list(_components(entries, successors)))):
        node = Node(component, len(component) > 1 or component[0] in successors[component[0]], rank)
        nodes.update(dict.fromkeys(component, node))
    arrivals = [target for block in blocks for target in successors[block] if nodes[target] is not nodes[block]]
    for target in (*entries, *arrivals):
        nodes[target].entries[target] = None
        nodes[target].in_degree += 1
    return nodes


def _components(roots: Collection[Block], successors: dict[Block, list[Block]]) -> Iterator[list[Block]]:
    """Tarjan's algorithm (1972), without recursion. A component comes after all that it reaches."""
    low: dict[Block, float] = {}
    open_blocks: list[Block] = []
    for root in reversed(list(roots)):
        low[root] = len(low)
        open_blocks.append(root)
        path = [(root, low[root], 0, reversed(successors[root]))]
        while path:
            block, number, height, remaining = path[-1]
            for successor in remaining:
                if successor not in low:
                    low[successor] = len(low)
                    path.append((successor, low[successor], len(open_blocks), reversed(successors[successor])))
                    open_blocks.append(successor)
                    break
                low[block] = min(low[block], low[successor])
            else:
                path.pop()
                if path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[block])
                if low[block] == number:
                    yield open_blocks[height:]
                    low.update(dict.fromkeys(open_blocks[height:], float("inf")))
                    del open_blocks[height:]
