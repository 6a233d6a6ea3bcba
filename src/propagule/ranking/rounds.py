"""One round of judging: run the committee on every fold, and fit the mixture to the hidden seeds' places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from propagule.ranking.committee import GROWN, PLAIN, SEEDED, grow, grown_members, seeded_members
from propagule.ranking.folds import Folds
from propagule.ranking.mixture import Fit, fit_mixture


@dataclass(frozen=True)
class Round:
    """How the marked nodes were weighted, how the group was grown, and how each member did."""

    strengths: np.ndarray  # As sources of walks.
    memberships: np.ndarray  # In the grown group.
    seeded: Fit  # Of the seeded members alone, which decides how to grow the group.
    fit: Fit  # Of all members.


def judge_round(folds: Folds, trust: np.ndarray, doubt: bool) -> tuple[Round, np.ndarray]:
    """A round from seeds weighted by `trust`, which stays fixed unless in `doubt`. Also gives the folds' far walks."""
    strengths = folds.seeds.strengths(trust)
    members = seeded_members(folds.terrain, folds.sources(strengths))
    standings = [folds.standings(member) for member in members]
    places = [folds.places(columns, kind == PLAIN) for kind, columns in zip(SEEDED, standings, strict=True)]
    seeded = _fit(folds, places)
    memberships = folds.seeds.strengths(seeded.trust if doubt else trust)
    group = np.empty_like(members[0])
    for fold, column in enumerate(standings[seeded.best]):
        group[:, fold] = grow(column, seeded.size)
    group[folds.marked] = np.where(folds.shown, memberships[:, None], group[folds.marked])
    for kind, member in zip(GROWN, grown_members(folds.terrain, group), strict=True):
        places.append(folds.places(folds.standings(member), kind == PLAIN))
    return Round(strengths, memberships, seeded, _fit(folds, places)), members[-1]


def _fit(folds: Folds, places: Sequence[np.ndarray]) -> Fit:
    """The mixture sees the seeds in the order of dealing, so that its sample does not depend on their rows."""
    whole, order = folds.terrain.whole, folds.order
    ahead, level = np.stack(places, axis=1)[..., order]
    fit = fit_mixture(ahead, level, whole.degrees[folds.seeds.rows[order]] / folds.terrain.volume, whole.size)
    return replace(fit, trust=fit.trust[np.argsort(order)])
