"""The jobs of predicting numbers and tags. Each is compared with what the shown labels say without any data."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from propagule.api.regress import FEWEST_VALUES, regress
from propagule.api.tag import tag
from propagule.errors import InputError
from propagule.evaluation.draws import Draw, choose
from propagule.evaluation.measures import Measured, measure_numbers, measure_tags
from propagule.evaluation.result import Task
from propagule.graph.graph import Graph
from propagule.ids import few

# A value that is made wrong is off by this many standard deviations, as after a slip of the hand.
SLIP = 5


@dataclass(frozen=True)
class PooledJob:
    """Node `rows[i]` has the truth `truth[i]`. Draws take no account of what that is."""

    graph: Graph
    rows: np.ndarray
    truth: np.ndarray
    subject: str

    @property
    def groups(self) -> list[np.ndarray]:
        return [self.rows]

    def select(self, known: float, number: int, seed: int) -> np.ndarray:
        """The rows whose labels draw `number` shows."""
        return choose(self.rows, known, number, (seed, 0))

    def draw(self, rows: np.ndarray, wrong: float, number: int, generator: np.random.Generator) -> Draw:
        """Show the labels of `rows`, with the share `wrong` spoilt."""
        if len(others := np.setdiff1d(rows, self.rows)):
            raise InputError(f"A draw shows nodes with no label: {few(self.graph.nodes[others])}.")
        if not FEWEST_VALUES <= len(rows) < len(self.rows):
            raise InputError(f"Each draw must show {FEWEST_VALUES} labels and hide one. Add labels, or change known.")
        shown = np.isin(self.rows, rows)
        told, spoilt = self.truth[shown], generator.permutation(len(rows))[: round(wrong * len(rows))]
        told[spoilt] = self._spoil(told[spoilt], generator)
        return Draw(self.rows[shown], told, self.rows[~shown], self.truth[~shown])

    def _spoil(self, right: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        raise NotImplementedError


class NumbersJob(PooledJob):
    """Predict the hidden values."""

    task: ClassVar[Task] = "numbers"
    methods: ClassVar[dict[str, tuple[str, ...]]] = {"auto": (), "mean": ()}

    def measure(self, draw: Draw, options: dict[str, Any]) -> Measured:
        """Run one method on one draw. A node with no answer gets the mean, as do all if the shown values are equal."""
        answers = np.tile(np.r_[draw.told.mean(), np.quantile(draw.told, [0.05, 0.95])], (len(draw.hidden), 1))
        if options["method"] == "auto" and np.ptp(draw.told):
            result = regress(self.graph, dict(zip(self.graph.nodes[draw.shown], draw.told, strict=True)))
            found = np.column_stack([result.values, result.low, result.high])[draw.hidden]
            answers = np.where(np.isnan(found), answers, found)
        return measure_numbers(answers, draw.truth, float(self.truth.mean()))

    def _spoil(self, right: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return right + SLIP * self.truth.std() * generator.choice([-1, 1], len(right))


class TagsJob(PooledJob):
    """Predict the hidden lists. The truth has a column for each tag."""

    task: ClassVar[Task] = "tags"
    methods: ClassVar[dict[str, tuple[str, ...]]] = {"auto": (), "commonest": ()}

    def measure(self, draw: Draw, options: dict[str, Any]) -> Measured:
        """Run one method on one draw. A tag that was not shown has no chance."""
        chances = np.tile(draw.told.mean(axis=0), (len(draw.hidden), 1))
        if options["method"] == "auto" and (draw.told != draw.told[0]).any():
            lists = [np.flatnonzero(own).tolist() for own in draw.told]
            result = tag(self.graph, dict(zip(self.graph.nodes[draw.shown], lists, strict=True)))
            chances[:, result.classes] = result.probabilities[draw.hidden]
        return measure_tags(chances, draw.truth)

    def _spoil(self, right: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return self.truth[generator.integers(len(self.truth), size=len(right))]
