"""Which members learn from seeds, on what labels. docs/methods/default-ranker.md has the equations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import SAMPLE
from propagule.graph.graph import Graph
from propagule.graph.views import View, default_edges, node_keys, views_of
from propagule.members.channels import channels_of, has_idle_columns
from propagule.members.committee import SLIGHT
from propagule.members.discriminant import Discriminant
from propagule.members.labels import Labels
from propagule.members.member import Member, MemberSpec
from propagule.members.places import Places
from propagule.members.seed_walks import SeedWalks
from propagule.members.seeds import Seeds
from propagule.model.targets.seeds.blend import blend_members, normal_scores
from propagule.model.targets.seeds.negatives import UNHEARD, BackgroundForest, Review, typical
from propagule.model.targets.seeds.verdict import Verdict

MEMBERS = (
    MemberSpec(SeedWalks, "edges", 0.1),
    MemberSpec(Discriminant, "narrow attributes", 0.45),
    MemberSpec(Discriminant, "narrow components", 0.45),
    MemberSpec(BackgroundForest, "all columns", 0.45),
)
# Sixteen columns cost a product little more than one, while the block stays within about this many values.
MOST_COLUMNS, FEWEST_COLUMNS, VALUES = 16, 4, 2_000_000
# The unlabelled nodes that members learn against, and how many seeds they weigh more than the seeds do.
BACKGROUND, BACKGROUND_WEIGHT = 600, 30
# The fewest labels that columns can be learnt from. With so many seeds, the walks weigh as much as all the rest.
FEW_LABELS = 4
# The most columns whose covariance is inverted.
WIDEST = 300


@dataclass(frozen=True, eq=False)
class Blend:
    """The members' `weights`, what to multiply each label's weight by, and the `verdict` on the hidden seeds.

    `leads` is true for the negatives that seem to come from a review of the top, from which `review` learns.
    """

    weights: np.ndarray
    trust: np.ndarray
    verdict: Verdict
    leads: np.ndarray
    review: Review | None = None

    @property
    def reviewed(self) -> bool:
        """Whether the labels seem to include verdicts on an earlier ranking."""
        return bool(self.leads.sum() >= FEW_LABELS)


def _with_degrees(view: View, shared: list[Engine]) -> np.ndarray:
    """A view's points, and with how many others each node shares identifiers, as link layers would have it."""
    return np.column_stack([view.points, *(edges.degrees.astype(np.float32) for edges in shared)])


class SeedTarget:
    """The labels are the seeds with the target 1, and then the negatives and a background sample with 0."""

    def __init__(self, graph: Graph, seeds: Seeds, members: Sequence[MemberSpec]) -> None:
        self.graph, self.seeds = graph, seeds
        self.unplaced = np.union1d(seeds.absent(graph), seeds.rows)
        # Without features there are only degrees to learn from. On plain edges they do not repay their time, and a
        # few seeds cannot check them.
        roles = graph.directed or any(each.link for each in channels_of(graph))
        self.bare = graph.features is None and (not roles or len(seeds.rows) < FEW_LABELS)
        background = np.empty(0, int) if self.bare else self._sample(max(BACKGROUND, len(seeds.rows)))
        self.groups = np.repeat([0, 1, 2], [len(seeds.rows), len(seeds.negatives), len(background)])
        each = min(1, (BACKGROUND_WEIGHT + seeds.weights.sum()) / max(len(background), 1))
        weights = np.r_[seeds.weights, UNHEARD * seeds.negative_weights, np.full(len(background), each)]
        targets = (self.groups == 0)[:, None]
        self.labels = Labels(np.r_[seeds.marked, background], targets.astype(np.float32), weights.astype(np.float32))
        self.fold_count = int(np.clip(VALUES // len(graph), FEWEST_COLUMNS, MOST_COLUMNS)) - 1
        self.specs = [spec._replace(member=self._bound(spec.member)) for spec in members[: 1 if self.bare else None]]

    @cached_property
    def views(self) -> list[View]:
        """The graph's, with one for the walks, and some of columns that are few enough to invert."""
        graph, views = self.graph, views_of(self.graph)
        own = [View("edges", "edges", partial(default_edges, graph))]
        if graph.features is not None:
            narrow = [view for view in views if view.kind == "attributes" and view.points.shape[1] <= WIDEST]
            # The first components are the whole table's, and any others those of its texts and embeddings.
            narrow += [view for view in views if view.kind == "components"][len(narrow) :]
            own += [view.as_kind(f"narrow {view.kind}") for view in narrow]
        shared = [each.edges for each in channels_of(graph) if each.link and each.layer and not each.layer.link]
        if shared:
            views = [
                replace(view, build=partial(_with_degrees, view, shared)) if view.kind == "all columns" else view
                for view in views
            ]
        return [*own, *views]

    def weigh(self, members: Sequence[Member], held: Sequence[np.ndarray], folds: np.ndarray) -> Blend:
        walks, count, nodes = members[0], len(self.seeds.rows), len(self.graph) - len(self.seeds.absent(self.graph))
        assert isinstance(walks, SeedWalks)
        trust = np.ones(len(self.groups))
        if len(members) == 1:
            verdict = Verdict(walks.bounds, walks.pulls, nodes, walks.chance, walks.scattered)
            return Blend(np.ones(1), trust, verdict, typical(np.exp(-held[0][self.groups == 1, 0]) / nodes) == 0)
        rows, counts = self._reference(walks.scores)
        others = np.hstack([member.predict(self.labels, rows) for member in members])
        priors = np.array([member.prior for member in members])
        priors[0] += (FEW_LABELS / count) ** 2
        weights, bounds = blend_members(np.hstack(held)[self.groups < 2], count, others, counts, priors, self._lean)
        # A slight member is not worth a pass over the nodes, unless it must order those that no walk got to.
        if self.graph.features is None or walks.touched.all():
            weights[1:] *= weights[1:] > SLIGHT
        verdict = Verdict(bounds[:, :count], walks.pulls, nodes, walks.chance, walks.scattered, blended=True)
        if self.seeds.doubted and not walks.scattered:
            trust[:count] = verdict.group.found / verdict.group.found.max()
        usual = typical(bounds[1, count:] / nodes)
        trust[self.groups == 1] = usual / UNHEARD
        return Blend(weights, trust, verdict, usual == 0)

    def rescale(self, member: Member, scores: np.ndarray) -> np.ndarray:
        if len(self.specs) == 1:
            return scores
        places = Places(scores[:, 0], self.unplaced)
        return places.through(partial(normal_scores, count=len(self.graph) - len(self.unplaced)), middle=True)[:, None]

    @property
    def _lean(self) -> int:
        """1 for edges beside idle columns. -1 for no edges, and columns that were not made for distances."""
        if self.graph.layers or self.graph.features is None:
            return int(has_idle_columns(self.graph))
        return -all(block.kind != "embedding" for block in self.graph.features.blocks)

    @cached_property
    def _unlabelled(self) -> np.ndarray:
        """The nodes of the seeds' kind but for them, in an order that does not depend on their rows."""
        rows = np.delete(np.arange(len(self.graph)), self.unplaced)
        return rows[np.argsort(node_keys(self.graph)[rows], kind="stable")]

    def _sample(self, count: int, offset: float = 0.5) -> np.ndarray:
        """At most `count` candidates, evenly spaced. Samples with another `offset` overlap little."""
        size = len(self._unlabelled)
        return self._unlabelled[((np.arange(min(count, size)) + offset) * size / max(min(count, size), 1)).astype(int)]

    def _reference(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows that stand for all candidates, and for how many each does. A sample would miss the walks' best."""
        rest, best = self._sample(SAMPLE, 0.25), min(SAMPLE // 3, len(self._unlabelled) - 1)
        bar = np.partition(scores[self._unlabelled], -best - 1)[-best - 1]
        top, rest = self._unlabelled[scores[self._unlabelled] > bar], rest[scores[rest] <= bar]
        each = (len(self._unlabelled) - len(top)) / max(len(rest), 1)
        return np.r_[top, rest], np.repeat([1, each], [len(top), len(rest)])

    def _bound(self, member: Any) -> Any:
        """The constructor of a member, with what it needs beside the labels."""
        if member is SeedWalks:
            return partial(SeedWalks, graph=self.graph, seeds=self.seeds)
        if member is Discriminant:
            return partial(Discriminant, sample=self._sample(SAMPLE), negatives=np.flatnonzero(self.groups == 1))
        return member
