"""What the places of the hidden seeds say in the end: who belongs, whether there is a group, and how deep it lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.members.coherence import fisher_chance
from propagule.members.group import Group, some_of
from propagule.model.estimate import Estimate, wilson

# The grid of π, the share of the seeds that are right, and its prior: two thirds of all lists are clean.
PURITIES, PURITY_ODDS = np.array([0.15, 0.3, 0.5, 0.75, 0.98]), np.array([1, 1, 1, 1, 8])
# The grid of δ, the share of a group that lies in its core.
CORES = np.array([0.1, 0.4, 1.0])
# Fewer seeds than this could not pass the test of coherence, however right they were.
FEWEST_TESTED = 5


@dataclass(frozen=True, eq=False)
class Verdict:
    """`bounds`, `pulls` and `nodes` are those of a `Group` with one order: the walks', or else a `blended` one.

    `walk_chance` is the p-value of the seeds' coherence along the edges. `scattered` seeds form several groups.
    """

    bounds: np.ndarray
    pulls: np.ndarray
    nodes: int
    walk_chance: float
    scattered: bool
    blended: bool = False

    @cached_property
    def group(self) -> Group:
        return Group(self.bounds[None], self.pulls, self.nodes)

    @cached_property
    def trust(self) -> np.ndarray:
        """The chance that each seed is right, which is more than the chance that the others find it.

        A right seed lies in the group's core or on its fringe, where the density of places falls only as r^−½. Wrong
        seeds have no such leaning. So the likelihood is π (δ fₖ(r) + (1 − δ) ÷ 2√(r/n)) + (1 − π) g, and the seeds that
        were not found are doubted as far as they lie evenly.
        """
        fringe = 1 / np.sqrt(self.bounds / self.nodes).sum(axis=0)
        cores = CORES[:, None, None]
        inside = (cores * self.group.densities[0] + (1 - cores) * fringe).reshape(-1, len(fringe))
        cells = np.indices((len(inside), len(PURITIES), len(self.group.nulls))).reshape(3, -1)

        def terms(cells: np.ndarray, seeds: slice) -> tuple[np.ndarray, np.ndarray]:
            purities = PURITIES[cells[1], None]
            return purities * inside[:, seeds][cells[0]], (1 - purities) * self.group.nulls[:, seeds][cells[2]]

        sample = some_of(len(fringe))
        evidence = np.log(np.add(*terms(cells, sample))).sum(axis=1) + np.log(PURITY_ODDS[cells[1]])
        posterior = np.exp(evidence - evidence.max())
        right, wrong = terms(cells[:, posterior > 1e-4], slice(None))
        trust = np.average(right / (right + wrong), axis=0, weights=posterior[posterior > 1e-4])
        # Beside several groups, the graph cannot tell whether a lone seed is right, so it gets even odds.
        return (1 + trust) / 2 if self.scattered else trust

    @property
    def chance(self) -> float | None:
        """The p-value of the seeds hanging together, along the edges or in the blend. A few seeds get none."""
        if len(self.pulls) < FEWEST_TESTED:
            return None
        if not self.blended:
            return self.walk_chance
        return min(
            1.0, 2 * self.walk_chance, 2 * fisher_chance(*(self.bounds / (self.bounds[1].max(initial=self.nodes))))
        )

    def membership(self, places: np.ndarray) -> np.ndarray:
        """The score at these places: fₖ, times the chance that there is a group and the share of the seeds it holds."""
        signal = 1 / (1 + np.exp(-max(self.group.evidence, -30)))
        return signal * self.group.found.mean() * self.group.membership(0, places)

    def recall(self, count: int, trust: np.ndarray) -> Estimate:
        """The share of the right seeds that were among the first `count` when hidden, and Wilson's 95% interval.

        Trust favours the seeds that were found, so the low end takes the share of all seeds if that is less.
        """
        ahead, level = self.bounds
        within = np.clip((count - ahead) / (level - ahead), 0, 1)
        value = float(trust @ within / trust.sum())
        low, high = wilson(min(value, within.mean()), trust.sum())[0], wilson(value, trust.sum())[1]
        return Estimate(value, min(value, low), max(value, high))
