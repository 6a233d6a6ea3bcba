"""The kinds of edge that a walk may follow. They know no seeds, and are found once for a graph."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from propagule.engine.links import LinkEngine
from propagule.engine.protocol import Engine
from propagule.engine.sampling import SAMPLE, sample_rows
from propagule.engine.shared import SharedNeighbours, sharing_ends
from propagule.graph.columns import related
from propagule.graph.graph import Graph
from propagule.graph.layers import Layer, link_weights
from propagule.graph.views import views_of

# Weights with more `_evenness` than this change a walk too little to try it without them.
EVEN = 0.9


@dataclass(frozen=True, eq=False)
class Channel:
    """One kind of edge. A table's nearest rows have no `layer`.

    Where the user's weights have a low `evenness`, `plain` is the same edges without them.
    """

    name: str
    edges: Engine
    plain: Engine | None = None
    layer: Layer | None = None
    link: bool = False  # Whether the edges come from shared identifiers.
    evenness: float = 1.0


def channels_of(graph: Graph) -> list[Channel]:
    """Each layer, the nodes that share identifiers, targets or sources in it, and the nearest rows of a table."""

    def build() -> list[Channel]:
        channels = []
        for layer in [layer for layer in graph.layers if layer.edges.entries] or graph.layers[:1]:
            bare = layer.edges.reweighted(0) if layer.edges.weighted and not layer.link else layer.edges
            evenness = 1.0 if bare is layer.edges else _evenness(layer.edges)
            plain = bare if evenness < EVEN else None
            channels.append(Channel(layer.name, layer.edges, plain, layer, layer.link, evenness))
            if _lists_identifiers(graph, bare):
                shared = cast(Engine, SharedNeighbours(bare, bare, link_weights))
                channels.append(Channel(f"{layer.name}, shared", shared, None, layer, link=True))
            elif layer.outgoing is not None and layer.incoming is not None:
                shared = sharing_ends(layer.outgoing.reweighted(0), layer.incoming.reweighted(0))
                channels.append(Channel(f"{layer.name}, shared sources and targets", shared, None, layer))
        if has_idle_columns(graph):
            return channels
        return channels + [Channel(view.name, view.edges) for view in views_of(graph) if view.kind == "nearest rows"]

    return graph.derived(channels_of, build)


def has_idle_columns(graph: Graph) -> bool:
    """Whether edges come with several columns, of which none goes with another. A group's columns would."""

    def build() -> bool:
        if graph.features is None or not any(layer.edges.entries for layer in graph.layers):
            return False
        points = graph.features.points
        return isinstance(points, np.ndarray) and points.shape[1] > 2 and not related(points).any()

    return graph.derived(has_idle_columns, build)


def _evenness(edges: Engine) -> float:
    """(mean √w)² ÷ mean w: 1 for equal weights, and low where a few edges hold most of the weight, as with amounts.

    The heavy edges that a sample would miss count only in the second mean, which the degrees give exactly.
    """
    linked = np.flatnonzero(edges.degrees > 0)
    weights = edges.adjacent(linked[sample_rows(len(linked), SAMPLE)]).data
    return float(np.sqrt(weights).mean() ** 2 * edges.entries / edges.degrees.sum())


def _lists_identifiers(graph: Graph, edges: Engine) -> bool:
    """Whether unweighted `edges` join nodes to values that they hold. Most of one side then have one or two holders."""
    if graph.sides is None or isinstance(edges, LinkEngine):
        return False
    sides = [edges.degrees[(graph.sides == side) & (edges.degrees > 0)] for side in (0, 1)]
    return any(np.mean(degrees < 2.5) > 0.5 for degrees in sides if len(degrees))
