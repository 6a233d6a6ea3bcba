"""One round of judging: run the committee on every fold, and fit the mixture to the hidden seeds' places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from propagule.ranking.committee import GROWN, PLAIN, SEEDED, grow, grown_members, seeded_members
from propagule.ranking.folds import Folds
from propagule.ranking.mixture import Fit, fit_mixture
from propagule.ranking.seeds import Seeds


@dataclass(frozen=True)
class Round:
    """How the marked nodes were weighted, how the group was grown, and how each member did."""

    strengths: np.ndarray  # As sources of walks.
    memberships: np.ndarray  # In the grown group.
    seeded: Fit  # Of the seeded members alone, which decides how to grow the group.
    fit: Fit  # Of all members.


def judge_round(folds: Folds, trust: np.ndarray, doubt: bool, far: np.ndarray | None = None) -> Round:
    """A round from seeds weighted by `trust`, which stays fixed unless in `doubt`. `far` may spare it the far walk."""
    strengths = folds.seeds.strengths(trust)
    members = seeded_members(folds.terrain, folds.sources(strengths), far)
    standings = [folds.standings(member) for member in members]
    places = [folds.places(columns) for columns in standings]
    seeded = fit_places(folds, places)
    memberships = folds.seeds.strengths(seeded.trust if doubt else trust)
    group = np.empty_like(members[0])
    for fold, column in enumerate(standings[seeded.best]):
        group[:, fold] = grow(column, seeded.size)
    group[folds.marked] = np.where(folds.shown, memberships[:, None], group[folds.marked])
    places += [folds.places(folds.standings(member)) for member in grown_members(folds.terrain, group)]
    fit = fit_places(folds, places)
    if len(trust) == 1:
        # Nothing can be judged, so the grown members get half of the vote, and not a majority by their number.
        shares = np.r_[[0.5 / len(SEEDED)] * len(SEEDED), [0.5 / len(GROWN)] * len(GROWN)]
        fit = replace(fit, posterior=np.outer(shares, fit.posterior.sum(axis=0)))
    return Round(strengths, memberships, seeded, fit)


def assume_round(seeds: Seeds, outer: Fit, trust: np.ndarray, doubt: bool) -> Round:
    """A round for a group too large for a region, where only the `outer` far walk was judged.

    Large groups suit the plain far members, so its posterior passes to the seeded one and then to the grown one.
    """

    def passed_to(index: int, members: int) -> Fit:
        return replace(outer, posterior=np.eye(members)[:, [index]] * outer.posterior)

    seeded = passed_to(SEEDED.index(PLAIN), len(SEEDED))
    grown = passed_to(len(SEEDED) + GROWN.index(PLAIN), len(SEEDED + GROWN))
    return Round(seeds.strengths(trust), seeds.strengths(outer.trust if doubt else trust), seeded, grown)


def fit_places(folds: Folds, places: Sequence[np.ndarray]) -> Fit:
    """The mixture sees the seeds in the order of dealing, so that its sample does not depend on their rows."""
    whole, order = folds.terrain.whole, folds.order
    ahead, level = np.stack(places, axis=1)[..., order]
    fit = fit_mixture(ahead, level, whole.degrees[folds.seeds.rows[order]] / folds.terrain.volume, whole.size)
    return replace(fit, trust=fit.trust[np.argsort(order)])
