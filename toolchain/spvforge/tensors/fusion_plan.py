"""Decides which tensors get a buffer and a kernel. The others are computed where they are read.

It goes from the last tensor to the first, so all the sites that read one are known when its turn comes.

- What only moves data is always inlined, and so is what each site would compute about once for each element.
- What is cheap may be computed again at a few sites.
- A fold goes into the one kernel that reads it. If that kernel reads it once for a whole row, as softmax and layer
  norm do, it is computed once for each row.
- What depends on weights alone is kept apart, for `setup`.
"""

from bisect import bisect_right
from dataclasses import dataclass, field

from spvforge.ir.nodes import Function, Generated, Nest, Value
from spvforge.tensors import costs
from spvforge.tensors.bodies import KERNEL_OPS, Body, describe, host_code, size_of
from spvforge.tensors.folds import folds_of
from spvforge.tensors.indices import Sum
from spvforge.tensors.setup import known_at_setup
from spvforge.tensors.sites import Site, Tracer

_MOST_COST = 1500  # of all that is inlined in one kernel, but for its folds
_MOST_BUFFERS = 24  # that one kernel reads; every GPU can bind that many
_MOST_MOVED_SITES = 64
_MOST_REPEATS = 4  # sites, for what is computed again
_MOST_GUARDED_READS = 25  # of each element by a contraction, past which its padding is written out
_CHEAP = 3  # instructions that cost about as much as a store and a load
_ROW_REPEAT_COST = 40  # what a kernel may compute again as it passes over a row that is in its cache
_LONGEST_ROW = 1 << 15  # elements of a row, or steps of a fold, where the row shares the fold
_HOST_TRIPS = 8  # what a loop of the host counts as
_MOST_FRAME = 1.5  # a guarded site counts as read in the frame around a tensor too


@dataclass
class Kernel:
    """What has been inlined in a root so far."""

    cost: int = 0
    tensors: set[Value] = field(default_factory=set)  # that it reads and that are not yet inlined
    fold_depth: int | None = None  # how many of the root's loops are around its folds
    has_contraction: bool = False
    early: list[tuple[Nest, tuple[Sum, ...]]] = field(default_factory=list)  # computed first, as whole rows share them
    extra: list[Nest] = field(default_factory=list)  # further results, which later kernels read


class FusionPlan:
    def __init__(self, function: Function) -> None:
        self.tracer = Tracer()
        self.inlined: set[Nest] = set()
        self.on_host: set[Nest] = set()  # tensors of one element that are the host's own scalars
        self.kernels: dict[Nest, Kernel] = {}
        self._constants = known_at_setup(function)
        self._sites: dict[Nest, dict[tuple[Nest | None, tuple[Sum, ...]], Site]] = {}
        self._bodies: dict[Nest, Body] = {}
        code = list(host_code(function.block))
        values = [placed.value for placed in code]
        self._positions = {placed.value: position for position, placed in enumerate(code)}
        self._loops = {placed.value: placed.loops for placed in code}
        self._blocks = {placed.value: placed.block for placed in code}
        self._buffered = {v.args[0].nest for v in values if v.op == "buffer_of" and isinstance(v.args[0], Generated)}
        self._updates: dict[Value, list[int]] = {}  # for each tensor or buffer, the positions of its updates
        for update in (value for value in values if isinstance(value, Nest) and value.op == "update"):
            for buffer in update.args[: len(update.results)]:  # their lengths follow
                updated = buffer.args[0] if buffer.op == "buffer_of" else buffer
                self._updates.setdefault(updated, []).append(self._positions[update])
        for value in values:
            if isinstance(value, Nest) and value.op == "generate":
                self._bodies[value] = describe(value, self._bodies)
        self._next_update = self._next_updates() if self._updates else {}
        for value in reversed(values):
            self._place(value)

    def _next_updates(self) -> dict[Nest, int]:
        """For each generate, the position of the first later update of a tensor that it may read if it is inlined."""
        found: dict[Nest, int] = {}
        for generate, body in self._bodies.items():
            candidates = [found[t.nest] for t in body.reads if isinstance(t, Generated) and t.nest in found]
            for tensor in body.reads:
                candidates += self._updates.get(tensor if isinstance(tensor, Generated) else tensor.args[0], ())
            candidates.sort()
            if later := candidates[bisect_right(candidates, self._positions[generate]) :]:
                found[generate] = later[0]
        return found

    def _place(self, value: Value) -> None:
        """Decides where an instruction's tensors are computed, and notes the sites that it reads."""
        if value.op == "element":
            self._add_site(value.args[0], Site(None, tuple(map(self.tracer.indices.opaque, value.args[1:])), ()))
        if not isinstance(value, Nest) or value.op not in KERNEL_OPS:
            return
        sites = list(self._sites.pop(value, {}).values())
        body = self._bodies.get(value)
        if body and body.is_sourceless and all(size.is_literal(1) for size in value.args):
            self.on_host.add(value)
            self._trace(value, Site(None, (Sum(),) * len(value.args), ()))
        elif body and not body.is_fixed and (shared := self._inlined_sites(value, body, sites)) is not None:
            self._inline(value, body, shared)
            if value in self._buffered:
                self._make_root(value, body)
        elif body and (site := self._sibling_site(value, body, sites)):
            assert site.root
            self._inline(value, body, [site])
            self.kernels[site.root].extra.append(value)
        else:
            self._make_root(value, body)

    def _make_root(self, root: Nest, body: Body | None) -> None:
        kernel = self.kernels[root] = Kernel()
        if body is None or body.folds:
            kernel.fold_depth, kernel.has_contraction = len(root.args), body is None or body.is_contraction
        self._trace(root, self.tracer.start(root))

    def _inline(self, generate: Nest, body: Body, sites: list[Site]) -> None:
        self.inlined.add(generate)
        for site in sites:
            if site.root:
                kernel = self.kernels[site.root]
                kernel.tensors.difference_update(generate.results)
                if body.folds:
                    kernel.fold_depth, kernel.has_contraction = len(site.loops), body.is_contraction
                else:
                    kernel.cost += body.cost
                if self._is_early(site):
                    kernel.early.append((generate, site.indices))
            self._trace(generate, site)

    def _trace(self, nest: Nest, site: Site) -> None:
        for tensor, found in self.tracer.reads(nest.blocks[0], site):
            self._add_site(tensor, found)

    def _add_site(self, tensor: Value, site: Site) -> None:
        if site.root:
            self.kernels[site.root].tensors.add(tensor)
        if isinstance(tensor, Generated):
            known = self._sites.setdefault(tensor.nest, {})
            other = known.setdefault((site.root, site.indices), site)
            if (site.is_guarded, len(site.loops)) < (other.is_guarded, len(other.loops)):
                known[site.root, site.indices] = site

    def _is_early(self, site: Site) -> bool:
        """Whether the kernel can compute it before all else, and outside any fold."""
        if not site.root or site.is_guarded or not all(map(self.tracer.indices.is_transparent, site.indices)):
            return False
        return self.tracer.outer_loops(site) <= site.own_loops

    def _hoisted(self, site: Site) -> Site:
        """The site without the inner loops that its indices do not depend on."""
        if not site.root or not self._is_early(site):
            return site
        loops, rank = site.loops[: site.own_loops], self.tracer.outer_loops(site)
        if self.kernels[site.root].has_contraction or all(loop.extent == 1 for loop in loops[rank:]):
            return site._replace(loops=loops)
        return site._replace(loops=loops[:rank], own_loops=rank)

    def _inlined_sites(self, generate: Nest, body: Body, sites: list[Site]) -> list[Site] | None:
        """The sites as they will be, if the generate is to be inlined at all of them."""
        roots = {site.root for site in sites if site.root}
        if not all(self._can_wait_for(generate, root) and self._has_room(root, body) for root in roots):
            return None
        if body.only_moves:
            return sites if self._can_move(generate, body, sites) else None
        if generate in self._buffered or any(not site.root for site in sites):
            return sites if body.is_sourceless and generate not in self._buffered and not roots else None
        leaves_setup = generate in self._constants and not roots <= self._constants.keys()
        if leaves_setup and (body.reads or body.cost > _CHEAP):
            return None
        sites = list(map(self._hoisted, sites))
        is_inlined = self._fold_fits(generate, body, sites) if body.folds else self._pays(generate, body, sites)
        return sites if is_inlined else None

    def _can_wait_for(self, generate: Nest, root: Nest) -> bool:
        """Whether the generate can be computed as late as `root`.

        Reading a tensor after its update has begun would force that update to copy it.
        """
        update = self._next_update.get(generate)
        return update is None or self._positions[root] < update

    def _has_room(self, root: Nest, body: Body) -> bool:
        kernel = self.kernels[root]
        has_buffers = len(body.reads) <= 1 or len(kernel.tensors.union(body.reads)) <= _MOST_BUFFERS
        return has_buffers and (bool(body.folds) or kernel.cost + body.cost <= _MOST_COST)

    def _can_move(self, generate: Nest, body: Body, sites: list[Site]) -> bool:
        """Whether to inline a generate that only moves data."""
        if len(sites) > _MOST_MOVED_SITES and len(body.reads) > 1:
            return False
        has_guard = any(value.op == "if" for value in generate.blocks[0].body)
        in_contraction = any(
            s.root and self.kernels[s.root].has_contraction and len(s.loops) > s.own_loops for s in sites
        )
        return not has_guard or not in_contraction or self._repeats(generate, sites) <= _MOST_GUARDED_READS

    def _repeats(self, generate: Nest, sites: list[Site]) -> float:
        """How many times each element would be computed."""
        reads = sum(
            site.reads * _HOST_TRIPS ** max(0, self._loops[site.root] - self._loops[generate])
            for site in sites
            if site.root
        )
        return reads / max(1, costs.volume(generate.args))

    def _pays(self, generate: Nest, body: Body, sites: list[Site]) -> bool:
        """Whether computing a generate without a fold at each site costs less than a kernel and a buffer."""
        times = self._repeats(generate, sites)
        is_framed = len(sites) == 1 and sites[0].is_guarded and not body.follows_fold  # as a stencil's interior is
        if times <= (_MOST_FRAME if is_framed else 1):
            return len(sites) <= _MOST_MOVED_SITES
        large_reads = {tensor for tensor in body.reads if size_of(tensor) >= costs.volume(generate.args)}
        if body.is_sourceless and body.cost <= _CHEAP and len(sites) <= _MOST_MOVED_SITES:
            in_contraction = any(self.kernels[site.root].has_contraction for site in sites if site.root)
            return times * body.cost <= _ROW_REPEAT_COST or not in_contraction
        if len(large_reads) > 1 or len(sites) > _MOST_REPEATS or times > _MOST_REPEATS:
            return False
        is_one_row = len({site.root for site in sites}) == 1 and all(
            self._passes_over_row(site) and self._repeats(generate, [site]) <= 1 for site in sites
        )
        feeding = [self._bodies[tensor.nest] for tensor in large_reads if isinstance(tensor, Generated)]
        if not is_one_row:
            return (times - 1) * body.cost <= _CHEAP and not any(each.follows_fold for each in feeding)
        small = (tensor.nest for tensor in body.reads if isinstance(tensor, Generated) and tensor not in large_reads)
        waits_for_row = any(self._bodies[each].folds for each in small if each not in self._constants)
        could_end_fold = any(each.folds for each in feeding) and not waits_for_row
        return (times - 1) * body.cost <= _ROW_REPEAT_COST and not could_end_fold

    def _passes_over_row(self, site: Site) -> bool:
        return site.root is not None and self.kernels[site.root].fold_depth is not None

    def _fold_fits(self, generate: Nest, body: Body, sites: list[Site]) -> bool:
        """Whether a generate with a fold can go into the one kernel that reads it."""
        if len(sites) != 1 or not self._is_early(sites[0]) or self._repeats(generate, sites) > 1:
            return False
        (site,) = sites
        assert site.root
        kernel = self.kernels[site.root]
        if kernel.has_contraction or kernel.fold_depth not in (None, len(site.loops)):
            return False
        if site.own_loops == len(site.root.args):
            is_plain = all(map(self.tracer.indices.is_affine, site.indices))
            return not body.is_contraction or (kernel.fold_depth is None and is_plain)
        row = costs.volume(site.root.args[len(site.loops) :])
        longest = max([row, *(costs.volume(fold.extents) for fold in folds_of(generate.blocks[0]))])
        return body.has_free_order and not body.is_contraction and longest <= _LONGEST_ROW

    def _sibling_site(self, generate: Nest, body: Body, sites: list[Site]) -> Site | None:
        """The site in the first kernel that reads the generate, if that kernel can store it for the later ones."""
        if body.folds or body.is_fixed or generate in self._buffered:
            return None
        if not sites or not all(site.root for site in sites):
            return None
        first = min((site.root for site in sites if site.root), key=self._positions.__getitem__)
        site, *others = [site for site in sites if site.root is first]
        is_plain = first.op == "generate" and self.kernels[first].fold_depth is None and first.args == generate.args
        is_same_phase = (first in self._constants) == (generate in self._constants)  # both at set-up, or neither
        is_beside = self._blocks[first] is self._blocks[generate] and is_same_phase
        fits = is_plain and is_beside and self._can_wait_for(generate, first) and self._has_room(first, body)
        return site if fits and not others and site == self.tracer.start(first) else None
