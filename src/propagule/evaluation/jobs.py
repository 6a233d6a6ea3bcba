"""The jobs that can be evaluated. Each draws what a method is shown, runs it on that alone, and measures it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from propagule.api.classify import METHODS as LABELLERS
from propagule.api.classify import classify
from propagule.api.known.labels import Given
from propagule.api.published import roughly
from propagule.api.rank import METHODS as RANKERS
from propagule.api.rank import rank
from propagule.errors import InputError
from propagule.evaluation.draws import Draw, add_wrong_seeds, choose, mislabel
from propagule.evaluation.measures import Measured, measure_labelling, measure_ranking, measure_recovery
from propagule.evaluation.result import Task
from propagule.graph.graph import Graph
from propagule.ids import as_index, few, locate


@dataclass(frozen=True)
class LabellingJob:
    """Label the hidden nodes. `codes` holds each node's place in `classes`, or -1, and `groups` each class's rows."""

    graph: Graph
    codes: np.ndarray
    classes: np.ndarray
    groups: list[np.ndarray]
    subject: str
    task: Task = "labelling"
    methods: ClassVar = LABELLERS

    def select(self, known: float, number: int, seed: int) -> np.ndarray:
        """The rows whose labels draw `number` shows."""
        return np.concatenate([choose(rows, known, number, (seed, code)) for code, rows in enumerate(self.groups)])

    def draw(self, rows: np.ndarray, wrong: float, number: int, generator: np.random.Generator) -> Draw:
        """Show the labels of `rows`, with the share `wrong` changed."""
        if (self.codes[rows] < 0).any():
            raise InputError(f"A draw shows nodes with no label: {few(self.graph.nodes[rows[self.codes[rows] < 0]])}.")
        draw = mislabel(rows, self.codes, wrong, generator)
        if not len(draw.hidden):
            raise InputError("No label is left to hide. Evaluating needs a class with a second label: add some.")
        return draw

    def measure(self, draw: Draw, options: dict[str, Any]) -> Measured:
        """Run one method on one draw."""
        labels = dict(zip(self.graph.nodes[draw.shown], self.classes[draw.told], strict=True))
        with roughly():
            result = classify(self.graph, labels, **options)
        columns = np.unique(draw.told)
        scores = np.full((len(draw.hidden), len(self.classes)), result.scores.min(), result.scores.dtype)
        # Only draws of the user's own can leave out a class.
        scores[:, columns] = result.scores[draw.hidden]
        answers = as_index(self.classes).astype(object).get_indexer(result.labels[draw.hidden])
        return measure_labelling(scores, answers, draw.truth)


@dataclass(frozen=True)
class RankingJob:
    """Rank the hidden members of one of `groups` above the other `judged` nodes. The groups take turns."""

    graph: Graph
    judged: np.ndarray
    groups: list[np.ndarray]
    subject: str
    task: Task
    weights: np.ndarray | None = None  # The weight that each node has if it is drawn as a seed.
    methods: ClassVar = RANKERS

    def select(self, known: float, number: int, seed: int) -> np.ndarray:
        """The right seeds of draw `number`."""
        turn, code = divmod(number, len(self.groups))
        return choose(self.groups[code], known, turn, (seed, code))

    def draw(self, rows: np.ndarray, wrong: float, number: int, generator: np.random.Generator) -> Draw:
        """Show the members among `rows` as seeds, with wrong ones added."""
        members = np.zeros(len(self.graph), dtype=bool)
        members[self.groups[number % len(self.groups)]] = True
        right = rows[members[rows]]
        if not 0 < len(right) < members.sum():
            raise InputError("Each draw must show some of the class that is ranked, and leave some of it hidden.")
        return add_wrong_seeds(right, members, self.judged, wrong, generator)

    def measure(self, draw: Draw, options: dict[str, Any]) -> Measured:
        """Run one method on one draw."""
        ids = self.graph.nodes[draw.shown]
        seeds = ids if self.weights is None else dict(zip(ids, self.weights[draw.shown], strict=True))
        scores = rank(self.graph, seeds, **options).scores[draw.hidden]
        return (measure_recovery if self.task == "seeds" else measure_ranking)(scores, draw.truth)


def labelling_job(graph: Graph, given: Given) -> LabellingJob:
    """Recover hidden labels from the others."""
    codes = np.full(len(graph), -1)
    codes[given.rows] = given.codes
    subject = f"Labelling was judged on {len(given.rows):,} labels in {len(given.classes):,} classes."
    return LabellingJob(graph, codes, given.classes, _groups(given), subject)


def ranking_job(graph: Graph, given: Given, positive: Any, seed: int) -> RankingJob:
    """Rank the class `positive`, or each class in turn, above the other labelled nodes."""
    groups, which = _groups(given), "one class a draw"
    if positive is not None:
        (code,) = locate(as_index(given.classes), [positive])
        if code < 0:
            raise InputError(f"There is no class {positive!r}. Set positive to one of {few(given.classes, 10)}.")
        groups, which = [groups[code]], f"the class {few([given.classes[code]])}"
    groups = [groups[code] for code in np.random.default_rng(seed).permutation(len(groups)) if len(groups[code]) > 1]
    if not groups:
        raise InputError("The class to be ranked needs two labels, one to show and one to hide. Add labels to it.")
    judged = np.zeros(len(graph), dtype=bool)
    judged[given.rows] = True
    subject = f"Ranking of {which} was judged on {len(given.rows):,} labelled nodes."
    return RankingJob(graph, judged, groups, subject, "ranking")


def recovery_job(graph: Graph, rows: np.ndarray, weights: np.ndarray) -> RankingJob:
    """Rank held-out seeds above all nodes of their kind that are not seeds."""
    if len(rows) < 2:
        raise InputError("Evaluating needs at least two seeds, one to show and one to hide. Add seeds.")
    judged = np.ones(len(graph), dtype=bool) if graph.sides is None else np.isin(graph.sides, graph.sides[rows])
    each = np.full(len(graph), np.median(weights))
    each[rows] = weights
    subject = (
        f"Ranking was judged by holding out some of the {len(rows):,} seeds. Every other node counts as a miss, so "
        "members that you do not know of lower the figures."
    )
    return RankingJob(graph, judged, [rows], subject, "seeds", each if np.ptp(weights) > 0 else None)


def _groups(given: Given) -> list[np.ndarray]:
    """The rows of each class."""
    if len(given.classes) < 2:
        raise InputError("Evaluating with labels needs at least two classes. Give the nodes of one class as seeds.")
    return np.split(given.rows[np.argsort(given.codes, kind="stable")], np.cumsum(np.bincount(given.codes))[:-1])
