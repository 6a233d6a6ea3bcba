"""Hide each seed from the committee, see where it is placed, and fit the mixture to those places."""

from dataclasses import dataclass, replace

import numpy as np

from propagule.ranking.committee import grow, grown_members, seeded_members
from propagule.ranking.mixture import Fit, fit_mixture
from propagule.ranking.places import Standings
from propagule.ranking.region import believed_places
from propagule.ranking.seeds import Seeds
from propagule.ranking.walks import Terrain

# Sixteen columns cost a product no more than one. With very many seeds, a quarter of them can be spared.
FOLDS, FEW_FOLDS, MANY_SEEDS = 16, 4, 1000


@dataclass(frozen=True)
class Round:
    """One run of the committee: how the seeds were weighted, how the group was grown, and how each member did."""

    strengths: np.ndarray  # Of the seeds as sources of walks.
    memberships: np.ndarray  # Of the seeds in the grown group.
    seeded: Fit  # Of the seeded members alone, which decides how to grow the group.
    fit: Fit  # Of all members.

    def group(self, standings: list[Standings]) -> np.ndarray:
        return grown_group(self.seeded, standings)


def grown_group(seeded: Fit, standings: list[Standings]) -> np.ndarray:
    """The group that the best of the seeded members grows."""
    return grow(standings[np.argmax(seeded.posterior.sum(axis=1).round(6))], seeded.size)


class Folds:
    """A list of seeds dealt into folds. Column f of a block comes from the seeds outside fold f, and the negatives."""

    def __init__(self, terrain: Terrain, seeds: Seeds) -> None:
        self.terrain, self.seeds = terrain, seeds
        self.positions, self.marked = terrain.inside(seeds.rows), terrain.inside(seeds.marked)
        self.count = min(len(seeds.rows), FOLDS if len(seeds.rows) <= MANY_SEEDS else FEW_FOLDS)
        self.order = self._dealing_order()
        self.fold = np.argsort(self.order) % self.count
        self.shown = np.r_[self.fold, np.full(len(seeds.negatives), -1)][:, None] != np.arange(self.count)

    def run(self, trust: np.ndarray, doubt: bool) -> tuple[Round, np.ndarray]:
        """One round from seeds weighted by `trust`. Also gives the far walk of each fold."""
        strengths = self.seeds.strengths(trust)
        members = seeded_members(self.terrain, self.terrain.block(self.marked, self.shown * strengths[:, None]))
        standings = [self.standings(member) for member in members]
        places = [self._places(columns) for columns in standings]
        seeded = self._fit(places)
        memberships = self.seeds.strengths(seeded.trust if doubt else trust)
        group = np.empty_like(members[0])
        for fold, columns in enumerate(zip(*standings, strict=True)):
            group[:, fold] = grown_group(seeded, list(columns))
        group[self.marked] = np.where(self.shown, memberships[:, None], group[self.marked])
        places += [self._places(self.standings(member)) for member in grown_members(self.terrain, group)]
        return Round(strengths, memberships, seeded, self._fit(places)), members[-1]

    def standings(self, block: np.ndarray) -> list[Standings]:
        columns = np.ascontiguousarray(block.T)
        return [Standings(column, self.marked[shown]) for column, shown in zip(columns, self.shown.T, strict=True)]

    def _places(self, standings: list[Standings]) -> np.ndarray:
        """The interval of places that each seed takes when it is hidden: wide if it is tied, or late in a region."""
        places = np.empty((2, len(self.fold)), np.int64)
        for fold, column in enumerate(standings):
            hidden = self.order[fold :: self.count]
            scores = column.scores[self.positions[hidden]]
            places[:, hidden] = column.ahead(scores), column.level(scores)
        if self.terrain.rows is not None:
            believed = believed_places(self.terrain)
            places[1, places[1] > believed] = self.terrain.whole.size
            places[0] = np.minimum(places[0], believed)
        return places

    def _fit(self, places: list[np.ndarray]) -> Fit:
        whole = self.terrain.whole
        ahead, level = np.stack(places, axis=1)[..., self.order]
        fit = fit_mixture(ahead, level, whole.degrees[self.seeds.rows[self.order]] / self.terrain.volume, whole.size)
        return replace(fit, trust=fit.trust[np.argsort(self.order)])

    def _dealing_order(self) -> np.ndarray:
        """The seeds by degree, and then by the degrees around them, so that row numbers matter only between twins."""
        engine, degrees = self.terrain.engine, self.terrain.degrees[:, 0].astype(np.float64)
        around = engine.product(np.sqrt(engine.product(np.sqrt(engine.degrees))))
        keys = [key[self.positions].astype(np.float32) for key in (around, degrees)]
        return np.lexsort([self.seeds.weights, *keys])
