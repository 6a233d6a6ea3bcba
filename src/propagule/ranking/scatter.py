"""Tell a list that spans many groups from one group with wrong seeds."""

import numpy as np

from propagule.ranking.committee import far_walk, favour_degree
from propagule.ranking.folds import MOST_FOLDS, Folds
from propagule.ranking.mixture import Fit
from propagule.ranking.places import Standings

# Seeds with this much trust are sure, and it takes three pairs of them to show several groups.
SURE, FEWEST_SURE = 0.9, 6
# One seed finds another if it places it within this many times the size of the group.
REACH = 3
# Sure seeds that find less than this share of each other lie in more than about three groups.
COHESION = 0.3


def is_scattered(folds: Folds, fit: Fit) -> bool:
    """Whether the sure seeds form several groups. A lone seed is then likely to be the only one known of another."""
    sure = folds.positions[folds.order[fit.trust[folds.order] > SURE]]
    if len(sure) < FEWEST_SURE:
        return False
    terrain, probes = folds.terrain, sure[:: -(-len(sure) // MOST_FOLDS)]
    walks = favour_degree(terrain, far_walk(terrain, terrain.block(probes, np.eye(len(probes)))), 0.5)
    found = [
        (Standings(walk, folds.marked).level(walk[sure[sure != probe]]) <= REACH * fit.size).mean()
        for probe, walk in zip(probes, walks.T, strict=True)
    ]
    return bool(np.mean(found) < COHESION)
