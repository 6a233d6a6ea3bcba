"""The default ranker: a committee of walks, judged on hidden seeds, run again from the seeds that it trusts.

docs/default-ranker.md has the equations. Judging takes a column for each fold, so on a large graph most of it stays
near the seeds. Scoring takes the whole graph, but only a column for each round.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import signatures
from propagule.engine.threads import parallel_map
from propagule.ranking.coherence import FEWEST_SEEDS, chance_of_coherence, degree_order
from propagule.ranking.committee import far_walk, grow, grown_members, seeded_members
from propagule.ranking.folds import BELIEVED, Folds
from propagule.ranking.mixture import Fit
from propagule.ranking.places import Standings
from propagule.ranking.region import region_around, region_size
from propagule.ranking.rounds import Round, assume_round, fit_places, judge_round
from propagule.ranking.scatter import is_scattered
from propagule.ranking.seeds import Seeds
from propagule.ranking.walks import Terrain

# The rounds' shares of the score. The first believes every seed, so what surrounds a lone right seed never sinks.
SHARES = (0.2, 0.8)
# A node whose neighbours are all negatives loses this share of its score.
PENALTY = 0.5
# A member with less of the posterior than this is not worth sorting the graph for.
SLIGHT = 1e-4


@dataclass(frozen=True)
class Verdict:
    """What hiding the seeds showed. `chance` is the p-value of their coherence, where that was tested."""

    seeds: Seeds
    rounds: list[Round]
    trust: np.ndarray
    chance: float | None


class AutoRanker:
    """The default ranker on one graph. It keeps what all lists of seeds share."""

    def __init__(self, engine: Engine, sides: np.ndarray | None = None) -> None:
        self.whole, self.sides = Terrain(engine, engine), sides

    @cached_property
    def by_degree(self) -> np.ndarray:
        return degree_order(self.whole.engine.degrees, self.sides)

    @cached_property
    def signatures(self) -> np.ndarray:
        return signatures(self.whole.engine)

    def judge(self, seeds: Seeds, trust_all: bool = False) -> Verdict:
        """Weigh the members and the seeds. A single seed has no others to be judged by, and is believed."""
        trust = np.ones(len(seeds.rows))
        doubt = not trust_all and len(trust) > 1
        folds = Folds(self.whole, seeds, np.lexsort((seeds.weights, self.signatures[seeds.rows])))
        walks = far_walk(self.whole, folds.sources(seeds.strengths(trust)))
        tested = doubt and len(trust) >= FEWEST_SEEDS
        chance = chance_of_coherence(folds, walks, self.by_degree) if tested else None
        judged = self._narrowed(folds, walks)
        run = partial(judge_round, judged) if isinstance(judged, Folds) else partial(assume_round, seeds, judged)
        first = judge_round(folds, trust, doubt, walks) if judged is folds else run(trust, doubt)
        if not doubt:
            return Verdict(seeds, [first], trust, chance)
        if isinstance(judged, Folds) and is_scattered(judged, first.fit):
            # The graph cannot tell whether a lone seed is right, so it gets even odds and spreads like the others.
            return Verdict(seeds, [run(trust, False)], (1 + first.fit.trust) / 2, chance)
        second = run(first.fit.trust, doubt)
        return Verdict(seeds, [first, second], second.fit.trust, chance)

    def _narrowed(self, folds: Folds, walks: np.ndarray) -> Folds | Fit:
        """The folds to judge on: of a small graph or of a region. For a group too large for that, the walks' fit."""
        count = region_size(self.whole, folds.seeds)
        if count is None:
            return folds
        places = folds.places(folds.standings(walks))
        outer = fit_places(folds, [places])
        if outer.size > BELIEVED * count:
            return outer
        return Folds(region_around(self.whole, folds.seeds, walks, count), folds.seeds, folds.order, places)

    def score(self, verdicts: Sequence[Verdict]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each list of seeds, the scores and which nodes are reached. The lists share their products."""
        whole = self.whole
        runs = [(verdict.seeds.marked, run) for verdict in verdicts for run in verdict.rounds]
        block = np.zeros((whole.size, len(runs)), whole.degrees.dtype)
        for column, (marked, run) in enumerate(runs):
            block[marked, column] = run.strengths
        members = seeded_members(whole, block)
        walks = members[-1]

        def plant(column: int) -> None:
            marked, run = runs[column]
            block[:, column] = grow(Standings(members[run.seeded.best][:, column], marked), run.seeded.size)
            block[marked, column] = run.memberships

        def vote(column: int) -> np.ndarray:
            marked, run = runs[column]
            return _vote([member[:, column] for member in members], marked, run)

        parallel_map(plant, range(len(runs)))
        members += grown_members(whole, block)
        votes = parallel_map(vote, range(len(runs)))
        ends = pairwise(accumulate((len(verdict.rounds) for verdict in verdicts), initial=0))
        return [
            self._finish(verdict.seeds, votes[first:last], walks[:, first] > 0)
            for verdict, (first, last) in zip(verdicts, ends, strict=True)
        ]

    def _finish(self, seeds: Seeds, votes: list[np.ndarray], touched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Blend the rounds, and put the nodes that the far walk never `touched` last, by their distance."""
        engine = self.whole.engine
        scores = votes[0] if len(votes) == 1 else SHARES[0] * votes[0] + SHARES[1] * votes[1]
        reached = np.isin(engine.components, engine.components[seeds.rows])
        touched[seeds.rows] = True
        touched &= reached
        if (far := reached & ~touched).any():
            hops = engine.extend(np.zeros((engine.size, 1)), touched)[1]
            scores[far] = scores[touched].min() / (1 + hops[far])
        if len(seeds.negatives):
            against = self.whole.block(seeds.negatives, seeds.negative_weights[:, None])
            scores *= 1 - PENALTY * self.whole.average(against)[:, 0]
        scores *= reached
        scores[seeds.rows], scores[seeds.negatives] = 1, 0
        return scores, reached


def _vote(members: list[np.ndarray], marked: np.ndarray, run: Round) -> np.ndarray:
    """The posterior mean of each node's membership."""
    scores = np.zeros(len(members[0]))
    for index, member in enumerate(members):
        if run.fit.posterior[index].sum() > SLIGHT:
            scores += Standings(member, marked).through(partial(run.fit.membership, index))
    return scores
