"""The part of a large graph on which seeds are judged."""

import numpy as np

from propagule.engine.local import LocalEngine
from propagule.ranking.walks import Terrain

# A region has this many nodes, which keeps a block of folds in cache, or this many for each seed if that is more.
NODES, NODES_A_SEED = 30_000, 20
# The damping and steps of the walk that picks them.
SCOUT = (0.85, 6)
# Nodes outside a region would take some of its later places, so only this share of its places is believed.
BELIEVED = 0.25


def region_around(whole: Terrain, seeds: np.ndarray, negatives: np.ndarray) -> Terrain:
    """The nodes that walks from the seeds visit most, or the whole graph where that would save less than half."""
    count = max(NODES, NODES_A_SEED * len(seeds))
    if whole.size <= 2 * count:
        return whole
    visits = whole.walk(whole.block(seeds, np.ones((len(seeds), 1))), *SCOUT)
    # The root of degree keeps both the hubs that walks pass through and the small nodes close to the seeds.
    closeness = (visits * np.sqrt(whole.degrees))[:, 0]
    chosen = closeness > max(0, np.partition(closeness, -count)[-count])
    chosen[seeds] = chosen[negatives] = True
    rows = np.flatnonzero(chosen)
    return Terrain(LocalEngine(whole.engine.subgraph(rows)), whole.whole, rows)


def believed_places(terrain: Terrain) -> int:
    """How many of the first places on this terrain are also about the places in the whole graph."""
    return terrain.size if terrain.rows is None else int(np.ceil(BELIEVED * terrain.size))
