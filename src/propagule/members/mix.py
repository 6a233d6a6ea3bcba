"""Choose the mix of a graph's channels on which a list of seeds is found best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from propagule.engine.combination import combine
from propagule.engine.protocol import Engine
from propagule.members.channels import Channel
from propagule.members.committee import Committee, Folds, from_seeds
from propagule.members.walks import WalkOperator

# The log odds that a channel helps, before the seeds are heard, lie within ± this.
PRIOR = 3.0
# They are even for a channel whose edges have this `_agreement` with the best one's.
AGREEMENT = 0.03
# The leak of walks on links, in pairs of rows that share a value. A value that many hold must not become a trap.
LEAK = 3.0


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
        committee = _alone(channel, folds)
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
        return from_seeds(_mixed_walks(channels, engines, kept / units), folds)

    def evidence(kept: np.ndarray) -> float:
        if (key := tuple(kept)) not in tried:
            tried[key] = run(key).group.evidence
        return tried[key]

    priors = _prior_odds(channels, engines, best)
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


def _alone(channel: Channel, folds: Folds) -> Committee:
    """The committee on one channel, with its weights unless it does better without. Uneven ones start at long odds."""
    weighted = from_seeds(_mixed_walks([channel], [channel.edges], np.ones(1)), folds)
    if channel.plain is None:
        return weighted
    plain, odds = from_seeds(WalkOperator(channel.plain), folds), 1 + PRIOR * max(np.log(channel.evenness), -2)
    return plain if plain.group.evidence > weighted.group.evidence + odds else weighted


def _prior_odds(channels: Sequence[Channel], engines: Sequence[Engine], best: Committee) -> np.ndarray:
    """The log odds that each channel helps, by how well it agrees with the walks on the `best` one."""
    smooth = best.smooth
    odds = PRIOR * np.minimum([_agreement(edges, smooth) / AGREEMENT - 1 for edges in engines], 1)
    # Without evidence for any channel, it means nothing that one of the user's layers disagrees with the best.
    given = np.array([channel.layer is not None for channel in channels])
    return np.where((odds < 0) & given, odds * np.clip(best.group.evidence, 0, 1), odds)


def _mixed_walks(channels: Sequence[Channel], engines: Sequence[Engine], factors: np.ndarray) -> WalkOperator:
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
