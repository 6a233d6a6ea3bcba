"""Paths from nodes to seeds: the edges to look among, the strongest path there, and how it is written."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from propagule.engine.combination import combine
from propagule.engine.links import LinkEngine
from propagule.engine.local import LocalEngine
from propagule.engine.protocol import Engine, Operator
from propagule.graph.layers import SOLE_NAME, Layer

# A shared value with a weight under this is held by too many to be a reason.
FAINT = 1e-3
# A longer path is written with its ends alone.
LONGEST = 6


class Route(NamedTuple):
    """`edges` that count with this `factor`. They are a `layer`'s, or else join similar rows."""

    edges: Engine
    factor: float = 1.0
    layer: Layer | None = None

    def neighbours(self) -> np.ndarray:
        """About how many each node has."""
        if isinstance(self.edges, LinkEngine):
            return self.edges.degrees
        return (self.edges.reweighted(0) if self.edges.weighted else self.edges).degrees

    def telling(self) -> Engine:
        """The edges, less those of values that many rows hold."""
        if not isinstance(edges := self.edges, LinkEngine) or edges.weights.min(initial=1) >= FAINT:
            return edges
        kept = np.flatnonzero(edges.weights >= FAINT)
        return LinkEngine(type(edges.held).of(edges.held.matrix(len(edges.weights))[:, kept]), edges.weights[kept])


def walked_edges(routes: Sequence[Route]) -> Engine:
    """The sum of the routes."""
    return combine([route.telling() for route in routes], [route.factor for route in routes])


def neighbourhood(
    engine: Engine, costs: np.ndarray, rows: np.ndarray, seeds: np.ndarray, strengths: np.ndarray, budget: float
) -> tuple[np.ndarray, Engine]:
    """The nodes on the likeliest short paths between `rows` and `seeds`, ascending, and the edges among them.

    Walks are pushed three steps from both ends, through the nodes that hold the most for the `costs` of reading them.
    """
    mass, read = np.zeros(engine.size), np.zeros(engine.size, bool)
    mass[seeds] = strengths * len(rows) / strengths.sum()
    mass[rows] += 1
    ends, weights = [], []
    for step in range(3):
        front = np.flatnonzero((mass > 0) & ~read)
        front = front[np.argsort(-mass[front] / costs[front])]
        front = np.union1d(front[np.cumsum(costs[front]) <= budget / 3], rows[: 0 if step else None])
        read[front], edges = True, engine.adjacent(front).tocoo()
        tails = front[edges.row]
        np.add.at(mass, edges.col, mass[tails] * edges.data / engine.degrees[tails])
        ends.append([tails, edges.col])
        weights.append(edges.data)
    tails, heads = np.hstack(ends)
    # A node that was met once and not read is a dead end.
    kept = read | (np.bincount(heads, minlength=engine.size) > 1)
    kept[seeds] = True
    region, inside, back = np.flatnonzero(kept), kept[heads], kept[heads] & ~read[heads]
    pairs = np.searchsorted(region, [np.r_[tails[inside], heads[back]], np.r_[heads[inside], tails[back]]])
    values = np.concatenate(weights)
    matrix = sparse.csr_array(
        (np.r_[values[inside], values[back]], tuple(pairs.astype(np.int32))), shape=(len(region),) * 2
    )
    return region, LocalEngine(matrix)


def trace(
    engine: Engine, walks: np.ndarray, columns: np.ndarray, starts: np.ndarray, goals: np.ndarray
) -> list[list[int]]:
    """For each start, a path from its goal to it. -1 stands for the middle of one that is too long.

    `walks[:, column]` peaks at the goal. Each step from the start takes the neighbour that sent it the most.
    """
    paths, here = [[start] for start in starts.tolist()], starts.copy()
    going = np.flatnonzero(here != goals)
    for _ in range(LONGEST):
        if not len(going):
            break
        distinct, which = np.unique(here[going], return_inverse=True)
        edges = engine.adjacent(distinct)[which].tocoo()
        path = going[edges.row]
        heights = walks[edges.col, columns[path]]
        sent = np.where(
            edges.col == goals[path], np.inf, edges.data * heights * (heights > walks[here[path], columns[path]])
        )
        most = np.zeros(len(going))
        np.maximum.at(most, edges.row, sent)
        chosen = np.flatnonzero((sent == most[edges.row]) & (sent > 0))
        moved, first = np.unique(path[chosen], return_index=True)
        here[moved] = edges.col[chosen[first]]
        for index in moved.tolist():
            paths[index].append(int(here[index]))
        going = moved[here[moved] != goals[moved]]
    return [
        path[::-1] if path[-1] == goal else [goal, -1, path[0]]
        for path, goal in zip(paths, goals.tolist(), strict=True)
    ]


class Words:
    """Writes these `paths`, as in `A17 –device d93f– A52 (seed)`. `titles` names rows."""

    def __init__(
        self, routes: Sequence[Route], paths: Sequence[list[int]], titles: Callable[[np.ndarray], list[str]]
    ) -> None:
        rows = sorted({row for path in paths for row in path} - {-1})
        self.titles = dict(zip(rows, titles(np.array(rows, int)), strict=True))
        hops = sorted({hop for path in paths for hop in pairwise(path) if -1 not in hop})
        tails, heads = np.array(hops, int).reshape(-1, 2).T
        best = np.zeros(len(hops), int)
        if len(routes) > 1 and hops:
            best = np.argmax([route.factor * _weights(route.telling(), tails, heads) for route in routes], axis=0)
        self.joints: dict[tuple[int, int], str | None] = {}
        alone = sum(route.layer is not None for route in routes) == 1
        for index, route in enumerate(routes):
            if len(own := np.flatnonzero(best == index)):
                joints = _joints(route.layer, tails[own], heads[own], alone)
                self.joints |= zip((hops[hop] for hop in own), joints, strict=True)

    def of(self, path: list[int]) -> str:
        """One path, from a node to a seed."""
        if -1 in path:
            return f"{self.titles[path[0]]} … {self.titles[path[-1]]} (seed)"
        steps = (f" {self.joints[hop] or '–similar–'} {self.titles[hop[1]]}" for hop in pairwise(path))
        return f"{self.titles[path[0]]}{''.join(steps)} (seed)"

    def tells(self, path: list[int]) -> bool:
        """Whether a path is a fact that can be checked: whole, and along the user's own edges and links."""
        return all(self.joints.get(hop) for hop in pairwise(path))


def _joints(layer: Layer | None, tails: np.ndarray, heads: np.ndarray, alone: bool) -> list[str | None]:
    """What to write between the ends of each of a layer's edges. One that is `alone` and unnamed gets no name."""
    if layer is None:
        return [None] * len(tails)
    if layer.link:
        return [f"–{layer.name} {layer.shared_value(row)}–" for row in tails.tolist()]
    forth, back = (
        _weights(arrows, tails, heads) > 0 if arrows else np.ones(len(tails), bool)
        for arrows in (layer.outgoing, layer.incoming)
    )
    unnamed = alone and layer.name == SOLE_NAME
    marks = ("–", "→", "←") if unnamed else (f"–{layer.name}–", f"–{layer.name}→", f"←{layer.name}–")
    return [marks[kind] for kind in (~back + 2 * ~forth).clip(max=2).tolist()]


def _weights(edges: Operator, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    distinct, which = np.unique(tails, return_inverse=True)
    return np.asarray(edges.adjacent(distinct)[which, heads]).ravel()
