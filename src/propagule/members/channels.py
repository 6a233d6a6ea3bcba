"""The kinds of edge that a walk may follow, and how much each is worth to a list of seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from propagule.engine.combination import combine
from propagule.engine.links import LinkEngine
from propagule.engine.protocol import Engine
from propagule.engine.shared import SharedNeighbours
from propagule.graph.graph import Graph
from propagule.graph.layers import Layer, link_weights
from propagule.graph.views import views_of
from propagule.members.committee import Committee, Folds, from_seeds, saturated
from propagule.members.walks import WalkOperator

# The log odds that a channel helps, before the seeds are heard, lie within ± this.
PRIOR = 3.0
# They are even for a channel whose edges have this `_agreement` with the best one's.
AGREEMENT = 0.03
# The leak of walks on links, in pairs of rows that share a value. A value that many hold must not become a trap.
LEAK = 3.0


@dataclass(frozen=True, eq=False)
class Channel:
    """One kind of edge. `plain` is the same without the user's weights, if it has any. A table's has no `layer`."""

    name: str
    edges: Engine
    plain: Engine | None = None
    layer: Layer | None = None
    link: bool = False  # Whether the edges come from shared identifiers.

    @cached_property
    def odds_of_weights(self) -> float:
        """The prior log odds that the weights help. They are low where a few edges hold most of it, as with amounts."""
        assert self.plain is not None
        plain, roots, weights = (edges.degrees.sum() for edges in (self.plain, self.edges.reweighted(0.5), self.edges))
        return 1 + PRIOR * max(float(np.log(roots**2 / (plain * weights))), -2)


def channels_of(graph: Graph) -> list[Channel]:
    """Each layer, the nodes that share identifiers, targets or sources in it, and the nearest rows of a table."""

    def build() -> list[Channel]:
        channels = []
        for layer in [layer for layer in graph.layers if layer.edges.entries] or graph.layers[:1]:
            plain = layer.edges.reweighted(0) if layer.edges.weighted and not layer.link else None
            channels.append(Channel(layer.name, layer.edges, plain, layer, layer.link))
            if _lists_identifiers(graph, bare := plain or layer.edges):
                shared = cast(Engine, SharedNeighbours(bare, bare, link_weights))
                channels.append(Channel(f"{layer.name}, shared", shared, None, layer, link=True))
            elif layer.outgoing is not None and layer.incoming is not None:
                arrows = layer.outgoing.reweighted(0), layer.incoming.reweighted(0)
                for name, pair in ("outgoing", arrows), ("incoming", arrows[::-1]):
                    channels.append(
                        Channel(f"{layer.name}, {name}", cast(Engine, SharedNeighbours(*pair)), None, layer)
                    )
        return channels + [Channel(view.name, view.edges) for view in views_of(graph) if view.kind == "nearest rows"]

    return graph.derived(channels_of, build)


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

    def run(kept: np.ndarray) -> Committee:
        return from_seeds(mixed_walks(channels, engines, kept / units), folds)

    def evidence(kept: np.ndarray) -> float:
        if tuple(kept) not in tried:
            tried[tuple(kept)] = run(kept).group.evidence
        return tried[tuple(kept)]

    smooth = saturated(best.walks, best.far)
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
    return Mix(channels, engines, kept / units, shares / shares.sum(), trials + len(tried) - len(channels)), run(kept)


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
