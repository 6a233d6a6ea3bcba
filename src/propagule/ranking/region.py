"""The part of a large graph on which the committee is judged."""

import numpy as np

from propagule.engine.local import LocalEngine
from propagule.ranking.committee import favour_degree
from propagule.ranking.seeds import Seeds
from propagule.ranking.walks import Terrain

# A region has this many nodes, which keeps a block of folds in cache, or this many for each seed if that is more.
NODES, NODES_A_SEED = 30_000, 20


def region_size(whole: Terrain, seeds: Seeds) -> int | None:
    """How many nodes to judge on, or None where a region would save less than half of the graph."""
    count = max(NODES, NODES_A_SEED * len(seeds.rows))
    return count if whole.size > 2 * count else None


def region_around(whole: Terrain, seeds: Seeds, walks: np.ndarray, count: int) -> Terrain:
    """The marked nodes, and up to `count` that the `walks` of all folds visit most."""
    # Favouring degree keeps both the hubs that walks pass through and the small nodes close to the seeds.
    closeness = favour_degree(whole, np.einsum("ij->i", walks)[:, None], 0.5)[:, 0]
    chosen = closeness > max(0, np.partition(closeness, -count)[-count])
    chosen[seeds.marked] = True
    rows = np.flatnonzero(chosen)
    return Terrain(LocalEngine(whole.engine.subgraph(rows)), whole.whole, rows)
