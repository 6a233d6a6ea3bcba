"""The member that spreads seeds along edges."""

from dataclasses import replace
from functools import partial

import numpy as np

from propagule.graph.graph import Graph
from propagule.graph.views import View
from propagule.members.channels import channels_of
from propagule.members.coherence import chance_of_coherence, degree_order
from propagule.members.committee import Committee, Folds, grown, is_scattered, surroundings
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.members.mix import best_mix
from propagule.members.places import Places
from propagule.members.seeds import Seeds

# The weight of the plain sum of walks against the vote's, where all seeds are found and yet show no group.
PLAIN = 3.0
# What a node loses in log place if all the leading nodes around it are negatives.
PENALTY = 1.5


class SeedWalks(Member):
    """Chooses a `mix` of the graph's edges, and lets a committee of walks on it vote. A score is −log place.

    The labels start with the `seeds`. The committee judges them while it is judged on them, so `cross_predict` does all
    the work, and `predict` only reads the result. It leaves `bounds` on the place of each hidden seed, their `pulls`
    (see `Group`), the p-value `chance` of their coherence, and which nodes a walk `touched`.
    """

    def __init__(self, view: View, labels: Labels, prior: float, *, graph: Graph, seeds: Seeds) -> None:
        super().__init__(view, labels, prior)
        self.graph, self.seeds = graph, seeds

    @property
    def credit(self) -> dict[str, float]:
        return {each.name: float(share) for each, share in zip(self.mix.channels, self.mix.shares, strict=True)}

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        graph, count = self.graph, len(self.seeds.rows)
        channels = channels_of(graph)
        self.mix, seeded = best_mix(channels, Folds(self.seeds, folds[:count].clip(0), self.seeds.absent(graph)))
        self.scattered = self.seeds.doubted and is_scattered(seeded)
        if self.scattered:
            seeded = replace(seeded, folds=replace(seeded.folds, seeds=replace(self.seeds, may_be_wrong=False)))
        committee, edges = grown(seeded), seeded.walks.engine
        self.bounds, self.pulls = committee.group.held_out_bounds(), committee.group.pulls
        order = partial(degree_order, edges, graph.sides)
        by_degree = graph.derived((degree_order, id(edges)), order) if len(channels) == 1 else order()
        self.chance = min(1.0, self.mix.trials * chance_of_coherence(seeded, by_degree))
        plain = np.einsum("ij->i", committee.far)
        self.touched, self.scores = plain > 0, _scores(committee, plain, not self.seeds.may_be_wrong)
        # Where there are columns or links, negatives are left to the members that read them.
        if len(self.seeds.negatives) and graph.features is None and not any(each.link for each in channels):
            self.scores -= PENALTY * _refuted(committee, self.scores)
        held = self.scores[labels.rows]
        # A seed that no walk reached ties with the nodes that none did, though a fold has a few more places.
        held[:count] = np.maximum(-np.log(self.bounds[1]), self.scores.min())
        return held[:, None]

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.scores[rows, None]


def _scores(committee: Committee, plain: np.ndarray, certain: bool) -> np.ndarray:
    """A weighted mean of −log place by the vote, and by the `plain` sum of the far walks.

    Hiding seeds cannot show whether a lone seed is the only one known of a group of its own. The plain sum believes so,
    and counts for more the weaker the evidence of one group is. Each `certain` seed also lifts its neighbours.
    """
    walks, folds = committee.walks, committee.folds

    def log_places(block: np.ndarray) -> np.ndarray:
        return Places(block[:, -1], folds.unplaced).through(np.log)

    voted, summed = log_places(committee.vote(by_fold=False)), log_places(walks.favour_degree(plain[:, None]))
    if certain:
        summed = (summed + log_places(committee.orders[0].block)) / 2
    share = PLAIN * committee.belief.mean() / (1 + max(committee.group.evidence, 0) / 2)
    return (-(voted + share * summed) / (1 + share)).astype(np.float32)


def _refuted(committee: Committee, scores: np.ndarray) -> np.ndarray:
    """Around each node, the share of negatives among the negatives, the seeds and the nodes that lead in `scores`.

    Negatives tend to come from a review of the top, where a few among many others say nothing against their
    surroundings. So they are set against the nodes that score as well as a typical one of them, and lie in the group.
    """
    walks, seeds = committee.walks, committee.folds.seeds
    marks = walks.block(seeds.negatives, seeds.negative_weights[:, None] * [1, 0])
    marks[:, 1] = scores >= max(np.median(scores[seeds.negatives]), -np.log(committee.group.size))
    marks[seeds.negatives, 1], marks[seeds.rows, 1] = 0, committee.belief
    against, leading = surroundings(walks, marks).T
    return against / (against + leading + 0.01)
