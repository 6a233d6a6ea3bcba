"""A committee of walks from the seeds, for groups of different shapes, judged on the seeds that it is not shown.

Every fold is a column of one block, so the cost does not grow with the seeds. The last column is shown all of them.
docs/methods/default-ranker.md has the equations.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from propagule.engine.blocks import fill
from propagule.members.group import Group
from propagule.members.places import Places
from propagule.members.seeds import Seeds
from propagule.members.walks import WalkOperator

# The damping and most steps of the far walk from the seeds.
FROM_SEEDS = (0.99, 30)
# The weights of the steps of a walk that smooths a group.
STEP_WEIGHTS = (0.25, 0.25, 0.5)
# How often the group is grown. The last time pays only where most seeds are not found, and is otherwise left out.
ROUNDS = 3
# Seeds that are this likely to be found are sure, and it takes three pairs of them to show several groups.
SURE, FEWEST_SURE = 0.8, 6
# Sure seeds that find less than this share of each other lie in more than about three groups.
COHESION = 0.3
# An order with less of the posterior than this is not worth a pass over the nodes.
SLIGHT = 0.02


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

    def places(self, block: np.ndarray) -> Places:
        """The order that each column gives."""
        return Places(block, self.absent, self.seeds.rows, self.shown, self.fold)


@dataclass(frozen=True, eq=False)
class Committee:
    """Several `orders` of the nodes, each for every fold, by the `walks` on some edges.

    `far` is the far walk from each fold's own seeds.
    """

    walks: WalkOperator
    folds: Folds
    far: np.ndarray
    orders: list[Places]

    @cached_property
    def group(self) -> Group:
        """What the hidden seeds' places say."""
        return _group(self.walks, self.folds, np.array([order.bounds for order in self.orders]))

    @property
    def belief(self) -> np.ndarray:
        """How far each seed counts as one of the group."""
        return self.group.found if self.folds.seeds.doubted else np.ones(len(self.folds.fold))

    def vote(self, out: np.ndarray) -> np.ndarray:
        """Add to `out`, which stands for the last columns, the extent to which each node is in the group."""
        for index in np.flatnonzero(self.group.votes > SLIGHT).tolist():
            self.orders[index].add(partial(self.group.membership, index), out)
        return out


def from_seeds(walks: WalkOperator, folds: Folds) -> Committee:
    """Walks of one or two steps, and of any length.

    A walk peaks beside its source, so in a plain sum one wrong seed lifts its neighbours to the top. In two of the
    three orders each fold's walk saturates first, so that a node must be reached from many seeds. Where the seeds'
    degrees alone suggest that wrong ones are hubs, hubs spread less.
    """
    unplaced = np.full((1, 2, len(folds.seeds.rows)), [[0], [walks.engine.size - len(folds.absent)]])
    strengths = folds.seeds.weights * (_group(walks, folds, unplaced).found if folds.seeds.doubted else 1)
    sources = walks.block(folds.seeds.rows, ~folds.shown * strengths[:, None] / strengths.max())
    first = walks.average(sources / walks.degrees)
    near, far = first + walks.average(first), walks.walk(sources, *FROM_SEEDS)
    blocks = [walks.favour_degree(other_folds(near), 1), *(other_folds(saturated(walks, each)) for each in (near, far))]
    return Committee(walks, folds, far, [folds.places(block) for block in blocks])


def grown(seeded: Committee) -> Committee:
    """The `seeded` orders, and three by the share of a node's surroundings that is in the group that they find.

    This is a soft step of Galstyan and Cohen's epidemic: nodes that join the group count alike, however they scored.
    """
    walks, folds, latest = seeded.walks, seeded.folds, seeded
    for left in reversed(range(ROUNDS)):
        if not left and latest.group.found.mean() > 0.5:
            break
        group = latest.vote(np.zeros_like(seeded.far))
        strengths = folds.seeds.weights * latest.belief
        group[folds.seeds.rows] = np.where(folds.shown, strengths[:, None] / strengths.max(), group[folds.seeds.rows])
        near, far = surroundings(walks, group)
        blocks = [walks.favour_degree(near, 0.5), far, walks.favour_degree(far, 0.5)]
        latest = Committee(walks, folds, seeded.far, seeded.orders + [folds.places(block) for block in blocks])
    return latest


def surroundings(walks: WalkOperator, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of `values` over each node's neighbours, and over the steps of a short walk from it."""
    near = step = walks.average(values)
    far = near * STEP_WEIGHTS[0]
    for weight in STEP_WEIGHTS[1:]:
        step = walks.average(step)
        far += weight * step
    return near, far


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
    block = walks.favour_degree(walks.walk(walks.block(probes, np.eye(len(probes))), FROM_SEEDS[0], 8), 0.5)
    reach = min(len(sure) + int(3 * size), len(block) - 1)
    found = block[sure] > np.maximum(np.partition(block.T, -reach - 1)[:, -reach - 1], 0)
    return bool(found[sure[:, None] != probes].mean() < COHESION)


def other_folds(block: np.ndarray) -> np.ndarray:
    """For each column, the sum of all the others. Subtracting from the total would round the small values away."""
    return block @ (1 - np.eye(block.shape[1], dtype=block.dtype))


def saturated(walks: WalkOperator, block: np.ndarray) -> np.ndarray:
    """x ÷ (x + m), where m is the mean value of a fold's walk."""
    mean = abs(walks.means(block)[:-1].mean()) or 1
    return fill(np.empty_like(block), lambda rows: (squares := (block[rows] / mean) ** 2) / (1 + squares))


def _group(walks: WalkOperator, folds: Folds, bounds: np.ndarray) -> Group:
    degrees, nodes = walks.engine.degrees, walks.engine.size - len(folds.absent)
    mean = (walks.volume - degrees[folds.absent].sum()) / nodes + walks.leak
    return Group(bounds, (degrees[folds.seeds.rows] + walks.leak) / (mean or 1), nodes)
