"""A committee of walks from the seeds, for groups of different shapes, judged on the seeds that it is not shown.

Every fold is a column of one block, so the cost does not grow with the seeds. The last column is shown all of them.
docs/methods/default-ranker.md has the equations.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.product import aligned
from propagule.members.group import Group
from propagule.members.places import Places, count_above, tie_limits
from propagule.members.seeds import Seeds
from propagule.members.walks import WalkOperator

# The damping and most steps of the far walk from the seeds.
FROM_SEEDS = (0.99, 30)
# How often the group is grown. The last time pays only where most seeds are not found, and is otherwise left out.
ROUNDS = 3
# Seeds that are this likely to be found are sure, and it takes three pairs of them to show several groups.
SURE, FEWEST_SURE = 0.8, 6
# Sure seeds that find less than this share of each other lie in more than about three groups.
COHESION = 0.3
# An order with less of the posterior than this is not worth a pass over the nodes.
SLIGHT = 0.02
# Knots that are enough for a vote that is only to be smoothed.
ROUGH = 24


@dataclass(frozen=True, eq=False)
class Folds:
    """Seed i is hidden in column `fold[i]`. The `absent` rows take no place."""

    seeds: Seeds
    fold: np.ndarray
    absent: np.ndarray

    @cached_property
    def shown(self) -> np.ndarray:
        """Seeds × columns."""
        return self.fold[:, None] != np.arange(self.fold.max() + 2)

    @cached_property
    def unplaced(self) -> np.ndarray:
        """The rows that take no place when all seeds are shown."""
        return np.r_[self.absent, self.seeds.rows]

    @cached_property
    def turn(self) -> np.ndarray:
        """Each seed's number within its fold."""
        return (~self.shown).cumsum(axis=0)[np.arange(len(self.fold)), self.fold] - 1


class Order:
    """A `block` of scores, with a column for each of the `folds` and a last one from all seeds.

    `bounds` (2 × seeds) says how many nodes score more than each hidden seed, and how many at least as much. Without
    ties they differ by 1. The seeds that a column was shown do not compete in it.
    """

    def __init__(self, block: np.ndarray, folds: Folds) -> None:
        self.block, self.folds = block, folds
        at_seeds, width = block[folds.seeds.rows], block.shape[1]
        limits = np.zeros((2, folds.turn.max() + 1, width), block.dtype)
        limits[:, folds.turn, folds.fold] = tie_limits(block[folds.seeds.rows, folds.fold])
        limits = limits.reshape(-1, width)
        excused = np.vstack([block[folds.absent], np.where(folds.shown, at_seeds, -np.inf)])
        counts = count_above(block, limits) - count_above(excused, limits)
        self.bounds = counts.reshape(2, -1, width)[:, folds.turn, folds.fold]

    @cached_property
    def rough_places(self) -> Places:
        """Those of the last column. A fold differs so little from it that they serve for every column."""
        return Places(self.block[:, -1], self.folds.unplaced, ROUGH)


@dataclass(frozen=True, eq=False)
class Committee:
    """Several `orders` of the nodes, each for every fold, by the `walks` on some edges.

    `far` is the far walk from each fold's own seeds.
    """

    walks: WalkOperator
    folds: Folds
    far: np.ndarray
    orders: list[Order]

    @cached_property
    def group(self) -> Group:
        """What the hidden seeds' places say."""
        return _group(self.walks, self.folds, np.array([order.bounds for order in self.orders]))

    @property
    def smooth(self) -> np.ndarray:
        """The far walks, saturated: columns that vary little across these edges."""
        return _saturated(self.walks, self.far)

    @property
    def belief(self) -> np.ndarray:
        """How far each seed counts as one of the group."""
        return self.group.found if self.folds.seeds.doubted else np.ones(len(self.folds.fold))

    def vote(self, by_fold: bool) -> np.ndarray:
        """The extent to which each node is in the group: a column from all seeds, or a block `by_fold`."""
        votes = np.zeros_like(self.far) if by_fold else np.zeros((len(self.far), 1))
        for index in np.flatnonzero(self.group.votes > SLIGHT).tolist():
            order, places = self.orders[index], self.orders[index].rough_places
            places.add(self.group.membership(index, places.level), order.block[:, -votes.shape[1] :], votes)
        return votes


def from_seeds(walks: WalkOperator, folds: Folds) -> Committee:
    """Walks of one or two steps, and of any length.

    A walk peaks beside its source, so in a plain sum one wrong seed lifts its neighbours to the top. In two of the
    three orders each fold's walk saturates first, so that a node must be reached from many seeds. Where the seeds'
    degrees alone suggest that wrong ones are hubs, hubs spread less.
    """
    unplaced = np.full((1, 2, len(folds.seeds.rows)), [[0], [walks.engine.size - len(folds.absent)]])
    strengths = folds.seeds.weights * (_group(walks, folds, unplaced).found if folds.seeds.doubted else 1)
    rows, starts = folds.seeds.rows, ~folds.shown * strengths[:, None] / strengths.max()
    first = walks.average(walks.block(rows, starts / walks.degrees[rows]))
    near, far = first + walks.average(first), walks.walk(walks.block(rows, starts), *FROM_SEEDS)
    blocks = [walks.favour_degree(_other_folds(near), 1), *(_other_folds(_saturated(walks, x)) for x in (near, far))]
    return Committee(walks, folds, far, [Order(block, folds) for block in blocks])


def grown(seeded: Committee) -> Committee:
    """The `seeded` orders, and two by the share of a node's surroundings that is in the group that they find.

    This is a soft step of Galstyan and Cohen's epidemic: nodes that join the group count alike, however they scored.
    """
    walks, folds, latest = seeded.walks, seeded.folds, seeded
    for left in reversed(range(ROUNDS)):
        if not left and latest.group.found.mean() > 0.5:
            break
        group = latest.vote(by_fold=True)
        strengths = folds.seeds.weights * latest.belief
        group[folds.seeds.rows] = np.where(folds.shown, strengths[:, None] / strengths.max(), group[folds.seeds.rows])
        around = surroundings(walks, group)
        orders = [Order(around, folds), Order(walks.favour_degree(around), folds)]
        latest = replace(seeded, orders=seeded.orders + orders)
    return latest


def surroundings(walks: WalkOperator, values: np.ndarray) -> np.ndarray:
    """The mean of `values` over the steps of a short walk from each node: (P + P² + 2P³) ÷ 4, by Horner's rule."""
    total = np.multiply(values, 2, out=aligned(values.shape, values.dtype))
    for _ in range(2):
        total = walks.average(total)
        total += values
    total = walks.average(total)
    total /= 4
    return total


def is_scattered(seeded: Committee) -> bool:
    """Whether the sure seeds form several small groups. A lone seed is then likely to be the only one known of another.

    A few of them each start a walk, which finds another if it places it within three times the size of the group.
    """
    walks, folds, size = seeded.walks, seeded.folds, seeded.group.size
    order = np.argsort(folds.fold, kind="stable")
    sure = folds.seeds.rows[order[seeded.group.found[order] > SURE]]
    if len(sure) < FEWEST_SURE or size > 10 * len(order):
        return False
    probes = sure[:: -(-len(sure) // seeded.far.shape[1])]
    block = walks.favour_degree(walks.walk(walks.block(probes, np.eye(len(probes))), FROM_SEEDS[0], 8))
    reach = min(len(sure) + int(3 * size), len(block) - 1)
    found = block[sure] > np.maximum(np.partition(block.T, -reach - 1)[:, -reach - 1], 0)
    return bool(found[sure[:, None] != probes].mean() < COHESION)


def _other_folds(block: np.ndarray) -> np.ndarray:
    """For each column, the mean of the other folds'. Subtracting from the total would round the small values away."""
    others = 1 - np.eye(block.shape[1], dtype=block.dtype)
    others[-1] = 0
    others /= np.maximum(others.sum(axis=0), 1)
    return fill(np.empty_like(block), lambda rows: block[rows] @ others)


def _saturated(walks: WalkOperator, block: np.ndarray) -> np.ndarray:
    """x² ÷ (x² + m²), where m is the mean value of a fold's walk."""
    mean = abs(walks.means(block)[:-1].mean()) or 1
    return fill(np.empty_like(block), lambda rows: (squares := (block[rows] / mean) ** 2) / (1 + squares))


def _group(walks: WalkOperator, folds: Folds, bounds: np.ndarray) -> Group:
    degrees, nodes = walks.engine.degrees, walks.engine.size - len(folds.absent)
    mean = (walks.volume - degrees[folds.absent].sum()) / nodes + walks.leak
    return Group(bounds, (degrees[folds.seeds.rows] + walks.leak) / (mean or 1), nodes)
