"""The members of the default ranker: five ways to score nodes, for groups of different shapes.

Each works on a block of sources, whose columns are folds of one list of seeds, or different lists.
"""

import numpy as np

from propagule.ranking.mixture import profile
from propagule.ranking.places import Standings
from propagule.ranking.walks import Terrain

# A member is a spread, and the power of degree by which it favours well-connected nodes.
PLAIN = ("far", 0.0)
SEEDED = (("near", 1.0), PLAIN)
GROWN = (("near", 0.5), PLAIN, ("far", 0.5))
# The damping and most steps of the far spread. From a few seeds it goes a long way; from a group it only smooths.
FROM_SEEDS, FROM_GROUP = (0.99, 30), (0.85, 6)


def seeded_members(terrain: Terrain, sources: np.ndarray, far: np.ndarray | None = None) -> list[np.ndarray]:
    """Walks from the seeds: of one or two steps, and of any length. `far` is the latter, if it is at hand."""
    first = terrain.average(sources / terrain.degrees)
    spreads = {"near": first + terrain.average(first), "far": far_walk(terrain, sources) if far is None else far}
    return [favour_degree(terrain, spreads[spread], power) for spread, power in SEEDED]


def far_walk(terrain: Terrain, sources: np.ndarray) -> np.ndarray:
    """The last of the seeded members, and the one that suits most groups."""
    return terrain.walk(sources, *FROM_SEEDS)


def grown_members(terrain: Terrain, group: np.ndarray) -> list[np.ndarray]:
    """Walks from a grown group: the share of a node's neighbours that is in it, and a smoothed form of that."""
    smoothed = terrain.walk(group * terrain.degrees, *FROM_GROUP)
    spreads = {"near": terrain.average(group), "far": terrain.average(smoothed)}
    return [favour_degree(terrain, spreads[spread], power) for spread, power in GROWN]


def grow(standings: Standings, size: float) -> np.ndarray:
    """A soft step of the epidemic: about the first `size` nodes join the group, and count alike however they scored.

    A walk is steepest beside its sources, so it mostly finds their neighbours. This flattens those peaks.
    """
    last = profile(np.array(len(standings.ascending)), size)
    return standings.through(lambda places: profile(places, size) - last)


def favour_degree(terrain: Terrain, scores: np.ndarray, power: float) -> np.ndarray:
    """Multiply what a node has above the mean by a power of its degree.

    At a power of ½ this is a z-score: a high mean over many neighbours says more than the same mean over one.
    """
    if not power:
        return scores
    means = np.einsum("i,ij->j", terrain.degrees[:, 0], scores) / terrain.volume
    capped = np.minimum(scores, means)
    excess = scores - capped
    excess *= terrain.degrees**power
    return np.add(excess, capped, out=excess)
