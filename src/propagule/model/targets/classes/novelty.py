"""What to say of nodes that the labels do not stand for. They may be of a class that has no label."""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.graph.graph import Graph
from propagule.graph.views import views_of
from propagule.model.coverage import FAINT, coverage, label_flows
from propagule.model.targets.classes.given import Given

# A missing class is expected to be up to this many times as large as an average one.
HOLE = 1.2
# What is not a missing class is still a guess from afar, and is drawn this far towards even chances.
AFAR = 0.25
# Cleared leads get at least this share of their flow from the confirmed ones.
HUGGING = 0.15
# Fewer nodes than this are strays and no cluster.
FEWEST_NODES = 5


@dataclass(frozen=True, eq=False)
class Novelty:
    """Arrays are in node order. `outside` is the class of whatever lies beyond a reviewed queue, or else None."""

    chance: np.ndarray  # That a node is in none of the labelled classes.
    unsure: np.ndarray  # How much of a node's probabilities must give way.
    share: float  # Of the unlabelled nodes that the labels do not stand for.
    most: float  # The share is unlikely to exceed this.
    outside: int | None = None


def novelty(graph: Graph, given: Given, folds: np.ndarray, others: np.ndarray) -> Novelty:
    """Judged against the unlabelled rows `others`. Where there are both edges and columns, each has an equal say."""
    views = {view.kind: view for view in reversed(views_of(graph)) if view.kind in ("network", "nearest rows")}
    engines = [view.edges for view in views.values() if view.edges.entries]
    found = []
    for engine in engines:
        covered = coverage(engine, given.rows, folds, others)
        # Alone it orders the nodes that are not beyond, and is too small to change their probabilities.
        trace = 1e-3 / (1 + covered.flow)
        if covered.share > 0.5 and (outside := _cleared_class(engine, given)) is not None:
            return Novelty(trace, covered.beyond, covered.share, covered.most, outside)
        # Where labels leave out more than one class would fill, most of what they leave out is of their own classes.
        hole = min(1, HOLE / (len(given.classes) + 1) / max(covered.share, 1e-9)) ** 2
        new = hole + (1 - hole) * FAINT[-1] / (FAINT[-1] + covered.flow)
        chance = trace + (1 - trace) * covered.beyond * new
        found.append((chance, covered.beyond * (new + (1 - new) * AFAR), covered.share, covered.most))
    if not found:
        return Novelty(np.zeros(len(graph)), np.zeros(len(graph)), 0.0, 0.0)
    return Novelty(*(np.mean(values, axis=0) for values in zip(*found, strict=True)))


def _cleared_class(engine: Engine, given: Given) -> int | None:
    """Of two classes whose labels lie in one corner, the one that is only the rim of the other. Otherwise None.

    Verdicts on a queue of leads look like that: the confirmed ones form a cluster, and the cleared ones hang on it.
    """
    if len(given.classes) != 2 or np.bincount(given.codes).min() < 4:
        return None
    order = np.argsort(given.codes, kind="stable")
    halves = np.argsort(order) % 2
    flows = label_flows(engine, given.rows, 2 * given.codes + halves, 0.9)[given.rows].reshape(-1, 2, 2)
    every = np.arange(len(flows))
    own, other = 2 * flows[every, given.codes, 1 - halves], flows[every, 1 - given.codes].sum(axis=1)
    own, other = (np.bincount(given.codes, np.sqrt(values)) / np.bincount(given.codes) for values in (own, other))
    rim = int(own.argmin())
    return rim if other[rim] ** 2 > HUGGING * own[rim] ** 2 else None


def novel_clusters(engine: Engine, chances: np.ndarray) -> list[np.ndarray]:
    """The rows of each connected group of nodes that are likelier novel than not: the largest, and its hubs, first."""
    if not len(rows := np.flatnonzero(chances > 0.5)):
        return []
    among = engine.among(rows)
    sizes = np.bincount(among.components)
    order = np.lexsort((-among.degrees, among.components, -sizes[among.components]))
    counts = np.sort(sizes[sizes >= FEWEST_NODES])[::-1]
    return np.split(rows[order], np.cumsum(counts))[:-1]
