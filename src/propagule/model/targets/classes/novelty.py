"""What to say of nodes that the labels do not stand for. They may be of a class that has no label."""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.graph.graph import Graph
from propagule.model.coverage import Coverage, coverages
from propagule.model.reach import coverage_views
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.queue import beyond_the_queue

# Labels that leave out most of the nodes lie in a corner, and the rest is largely of their own classes. A class that
# has n labels, none of them out there, is believed to go on if they leave out the share CORNER × n ÷ (n + STRAYS).
CORNER, STRAYS = 0.7, 6
# Verdicts on a queue leave out at least this share.
QUEUE = 0.4
# Beyond a corner, a node is as likely novel as not at this share of the flow at the corner's edge.
REMOTE = 0.1
# Fewer nodes than this are strays and no cluster.
FEWEST_NODES = 5


@dataclass(frozen=True, eq=False)
class Novelty:
    """Arrays are in node order, but for `far`."""

    chance: np.ndarray  # That a node is in none of the labelled classes.
    unsure: np.ndarray  # How much of a node's probabilities must give way to `far`.
    share: float  # Of the unlabelled nodes that the labels do not stand for.
    most: float  # The share is unlikely to exceed this.
    far: np.ndarray  # Each class's chance where the labels say nothing.


def novelty(graph: Graph, given: Given, folds: np.ndarray, others: np.ndarray, answers: np.ndarray) -> Novelty:
    """Judged against the unlabelled rows `others`, where `answers` holds every node's likeliest class.

    Where there are both edges and columns, each has an equal say.
    """
    views = coverage_views(graph)
    even = np.full(len(given.classes), 1 / len(given.classes))
    counts = np.bincount(given.codes)
    unseen = _unseen_share(counts)
    if not views:
        return Novelty(np.full(len(graph), unseen), np.full(len(graph), unseen), unseen, unseen, even)
    found = coverages(views, given.rows, folds, others)
    chance = np.mean([_chances(covered, counts, answers) for covered in found], axis=0)
    worst = max(found, key=lambda covered: covered.share)
    if worst.share > QUEUE and (far := beyond_the_queue([view.edges for view in views], given, others)) is not None:
        # Labels out there are the seeds that the queue started from, and no sample of their surroundings.
        return Novelty(chance * 2 * far.min(), worst.beyond / worst.beyond.max(), worst.share, worst.most, far)
    most = max(covered.most for covered in found)
    chance += (1 - chance) * unseen
    share, most = (value + (1 - value) * unseen for value in (worst.share, most))
    return Novelty(chance, chance, share, most, even)


def _unseen_share(counts: np.ndarray) -> float:
    """Good and Turing's estimate of how many nodes are in classes not yet met: the share of labels that are alone.

    One label for every class is a choice and no sample, and so is a single lone label.
    """
    lone = np.count_nonzero(counts == 1)
    return 0.0 if lone == len(counts) else min(max(lone - 1, 0) / (counts.sum() + 2), 0.5)


def _chances(covered: Coverage, counts: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A node beyond the labels is novel if they leave out only part of the graph, or if next to no flow gets there."""
    corner = (1 - 1 / (1 + (covered.share * (1 + STRAYS / counts) / CORNER) ** 6))[answers]
    near = covered.flow**2 / ((REMOTE * covered.level) ** 2 + covered.flow**2 + 1e-30)
    chances = covered.beyond * (1 - corner * near)
    # This orders the nodes that are not beyond, and is too small to matter to any other.
    return chances + (1 - chances) * 1e-3 / (1 + covered.flow)


def novel_clusters(engine: Engine, chances: np.ndarray) -> list[np.ndarray]:
    """The rows of each connected group of nodes that are likelier novel than not: the largest, and its hubs, first."""
    if not len(rows := np.flatnonzero(chances > 0.5)):
        return []
    among = engine.among(rows)
    sizes = np.bincount(among.components)
    order = np.lexsort((-among.degrees, among.components, -sizes[among.components]))
    counts = np.sort(sizes[sizes >= FEWEST_NODES])[::-1]
    return np.split(rows[order], np.cumsum(counts))[:-1]
