"""The kinds of edge that a walk may follow, and how much each is worth to a list of seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np

from propagule.engine.combination import combine
from propagule.engine.links import LinkEngine
from propagule.engine.protocol import Engine
from propagule.engine.sampling import SAMPLE, sample_rows
from propagule.engine.shared import SharedNeighbours
from propagule.graph.columns import related
from propagule.graph.graph import Graph
from propagule.graph.layers import Layer, link_weights
from propagule.graph.views import views_of
from propagule.members.committee import Committee, Folds, from_seeds
from propagule.members.walks import WalkOperator

# The log odds that a channel helps, before the seeds are heard, lie within ± this.
PRIOR = 3.0
# They are even for a channel whose edges have this `_agreement` with the best one's.
AGREEMENT = 0.03
# The leak of walks on links, in pairs of rows that share a value. A value that many hold must not become a trap.
LEAK = 3.0
# Weights with more `_evenness` than this change a walk too little to try it without them.
EVEN = 0.9


@dataclass(frozen=True, eq=False)
class Channel:
    """One kind of edge. `plain` is the same without the user's weights, if uneven. A table's has no `layer`."""

    name: str
    edges: Engine
    plain: Engine | None = None
    layer: Layer | None = None
    link: bool = False  # Whether the edges come from shared identifiers.
    odds_of_weights: float = 0.0  # The prior log odds that the weights help, where `plain` is to be tried.


def channels_of(graph: Graph) -> list[Channel]:
    """Each layer, the nodes that share identifiers, targets or sources in it, and the nearest rows of a table."""

    def build() -> list[Channel]:
        channels = []
        for layer in [layer for layer in graph.layers if layer.edges.entries] or graph.layers[:1]:
            bare = layer.edges.reweighted(0) if layer.edges.weighted and not layer.link else layer.edges
            evenness = 1.0 if bare is layer.edges else _evenness(layer.edges)
            odds = 1 + PRIOR * max(float(np.log(evenness)), -2)
            channels.append(
                Channel(layer.name, layer.edges, bare if evenness < EVEN else None, layer, layer.link, odds)
            )
            if _lists_identifiers(graph, bare):
                shared = cast(Engine, SharedNeighbours(bare, bare, link_weights))
                channels.append(Channel(f"{layer.name}, shared", shared, None, layer, link=True))
            elif layer.outgoing is not None and layer.incoming is not None:
                arrows = layer.outgoing.reweighted(0), layer.incoming.reweighted(0)
                for name, pair in ("outgoing", arrows), ("incoming", arrows[::-1]):
                    channels.append(
                        Channel(f"{layer.name}, {name}", cast(Engine, SharedNeighbours(*pair)), None, layer)
                    )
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


@dataclass(frozen=True, eq=False)
class Mix:
    """Each channel's factor in the edges that are walked, and its share of the evidence. `trials` mixes were tried."""

    channels: Sequence[Channel]
    engines: list[Engine]
    factors: np.ndarray
    shares: np.ndarray
    trials: int


def best_mix(channels: Sequence[Channel], folds: Folds) -> tuple[Mix, Committee]:
    """The mix of the `channels` on which hidden seeds are found best, and the committee `from_seeds` on it.

    Each channel is tried alone, with and without its weights. Then each in turn is tried beside the others, since some
    help only together. A few seeds decide that poorly, so it also counts whether a channel agrees with the best one.
    """
    engines, alone, best = [], np.empty(len(channels)), None
    for index, channel in enumerate(channels):
        committee = from_seeds(mixed_walks([channel], [channel.edges], np.ones(1)), folds)
        if channel.plain is not None:
            plain = from_seeds(WalkOperator(channel.plain), folds)
            if plain.group.evidence > committee.group.evidence + channel.odds_of_weights:
                committee = plain
        engines.append(committee.walks.engine)
        alone[index] = committee.group.evidence
        if best is None or alone[index] > best.group.evidence:
            best = committee
    assert best is not None
    trials = sum(1 + (channel.plain is not None) for channel in channels)
    if len(channels) == 1:
        return Mix(channels, engines, np.ones(1), np.ones(1), trials), best

    units = np.array(
        [1 if each.link else _typical_degree(edges) for each, edges in zip(channels, engines, strict=True)]
    )
    only, anchor = np.eye(len(channels)), alone.argmax()
    tried: dict[tuple, float] = dict(zip(map(tuple, only), alone.tolist(), strict=True))

    @lru_cache(maxsize=1)  # The mix that was tried last is often the one that is chosen.
    def run(kept: tuple[float, ...]) -> Committee:
        return from_seeds(mixed_walks(channels, engines, kept / units), folds)

    def evidence(kept: np.ndarray) -> float:
        if (key := tuple(kept)) not in tried:
            tried[key] = run(key).group.evidence
        return tried[key]

    smooth = best.smooth
    priors = PRIOR * np.minimum([_agreement(edges, smooth) / AGREEMENT - 1 for edges in engines], 1)
    # Without evidence for any channel, it means nothing that one of the user's layers disagrees with the best.
    given = np.array([channel.layer is not None for channel in channels])
    priors = np.where((priors < 0) & given, priors * np.clip(alone[anchor], 0, 1), priors)
    kept, gains = 1.0 * (priors >= 0), alone.copy()
    kept[anchor] = 1
    for index in np.argsort(-alone, kind="stable")[:0:-1]:
        kept[index] = 0
        gain = evidence(kept + only[index]) - evidence(kept)
        # The chance that the channel helps, in quarters, so that a clear case needs no further trial.
        kept[index] = round(2 + 2 * np.tanh((gain + priors[index]) / 2)) / 4
        gains[index] = max(gain, alone[index])
    shares = kept * np.logaddexp(gains, 0)
    mix = Mix(channels, engines, kept / units, shares / shares.sum(), trials + len(tried) - len(channels))
    return mix, best if np.count_nonzero(kept) == 1 else run(tuple(kept))


def mixed_walks(channels: Sequence[Channel], engines: Sequence[Engine], factors: np.ndarray) -> WalkOperator:
    """Walks on Σ factor · engine, where the `engines` are the `channels`' edges with or without their weights."""
    return WalkOperator(combine(engines, factors), leak_of(channels, factors))


def leak_of(channels: Sequence[Channel], factors: np.ndarray) -> float:
    """The leak of walks on this mix."""
    return LEAK * max(factor * channel.link for channel, factor in zip(channels, factors.tolist(), strict=True))


def _typical_degree(edges: Engine) -> float:
    """Of the nodes that `edges` touch. A channel weighs 1 at such a node, however many edges it has."""
    return float(np.median(edges.degrees[edges.degrees > 0])) if edges.degrees.any() else 1.0


def _agreement(edges: Engine, smooth: np.ndarray) -> float:
    """The size of the correlation across `edges` of columns that are `smooth` on other edges. For noise it is 0."""
    walks = WalkOperator(edges)
    centred = (smooth - walks.means(smooth)) * (edges.degrees > 0)[:, None]
    variance = float(walks.means(centred**2).sum()) * walks.volume
    return abs(float(np.einsum("ij,ij->j", centred, edges.product(centred)).sum())) / variance if variance else 0.0
