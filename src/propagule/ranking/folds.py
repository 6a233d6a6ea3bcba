"""Hide seeds a fold at a time, and find the places that they take."""

import numpy as np

from propagule.ranking.places import Standings
from propagule.ranking.seeds import Seeds
from propagule.ranking.walks import Terrain

# Sixteen columns cost a product little more than one, while the block stays within about this many values.
MOST_FOLDS, FEWEST_FOLDS, VALUES = 16, 4, 1_000_000
# Nodes outside a region would take some of its later places, so only this share of its places is believed.
BELIEVED = 0.25


class Folds:
    """A list of seeds dealt into folds. Column f of a block comes from the seeds outside fold f, and the negatives.

    `order` is the order of dealing. On a region, `outer` holds the seeds' places by a walk over the whole graph.
    """

    def __init__(self, terrain: Terrain, seeds: Seeds, order: np.ndarray, outer: np.ndarray | None = None) -> None:
        self.terrain, self.seeds, self.order, self.outer = terrain, seeds, order, outer
        self.positions, self.marked = terrain.inside(seeds.rows), terrain.inside(seeds.marked)
        self.count = min(len(order), MOST_FOLDS, max(FEWEST_FOLDS, VALUES // terrain.size))
        self.fold = np.argsort(order) % self.count
        self.shown = np.r_[self.fold, np.full(len(seeds.negatives), -1)][:, None] != np.arange(self.count)

    def sources(self, strengths: np.ndarray) -> np.ndarray:
        """The block in which each fold's shown nodes have their `strengths`."""
        return self.terrain.block(self.marked, self.shown * strengths[:, None])

    def standings(self, block: np.ndarray) -> list[Standings]:
        """The order that each column gives."""
        columns = np.ascontiguousarray(block.T)
        return [Standings(column, self.marked[shown]) for column, shown in zip(columns, self.shown.T, strict=True)]

    def places(self, standings: list[Standings]) -> np.ndarray:
        """Two rows that bound the place of each seed when it is hidden. They differ by 1 unless the seed is tied."""
        places = np.empty((2, len(self.fold)), np.int64)
        for fold, column in enumerate(standings):
            hidden = self.order[fold :: self.count]
            scores = column.scores[self.positions[hidden]]
            places[:, hidden] = column.ahead(scores), column.level(scores)
        if self.outer is None:
            return places
        believed = int(BELIEVED * self.terrain.size)
        # The region holds all of a hidden seed's neighbours, which flatters it, so the outer walk must agree.
        inside = (places[1] <= believed) & (self.outer[1] <= self.terrain.size)
        return np.where(inside, places, [[believed], [self.terrain.whole.size]])
