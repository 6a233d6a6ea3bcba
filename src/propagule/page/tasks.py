"""The two jobs that the page serves: labelling with classes, and reviewing the leads of a ranking."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from propagule.api.classify import classify
from propagule.api.labelling import Labelling
from propagule.api.rank import rank
from propagule.api.ranking import Ranking
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import locate
from propagule.report.reasons import Reason, main_reasons
from propagule.suggestion.api import suggest

CONFIRMED, CLEARED = "confirmed", "cleared"
# Items that are made ready at a time: more than a person answers while the model learns once.
AHEAD = 30


@dataclass(frozen=True, eq=False)
class Advice:
    """What the model made of the answers up to some moment. Nodes are given as rows."""

    queue: np.ndarray  # Every row that may be shown, in the order in which to show them.
    result: Labelling | Ranking | None = None
    doubts: list[dict[str, Any]] = field(default_factory=list)  # Row, label, likelier and trust; least trusted first.
    reasons: dict[int, list[Reason]] = field(default_factory=dict)  # Of the first leads.
    note: str = ""  # Why there is no result, or no estimate of its accuracy.


@dataclass(frozen=True, eq=False)
class LabellingTask:
    """Ask about the nodes whose labels teach most. `given` holds labels from elsewhere, and `passed` skipped rows."""

    graph: Graph
    given: Mapping[int, str]
    passed: Collection[int] = ()
    verdicts: ClassVar[tuple[str, ...]] = ()

    def advise(self, labels: Mapping[int, str], skipped: Collection[int]) -> Advice:
        """Fit to `labels`, and choose what to ask next."""
        graph, rows = self.graph, list(labels)
        by_id = dict(zip(graph.nodes[rows].tolist(), labels.values(), strict=True))
        free = np.ones(len(graph), bool)
        free[rows] = free[list(skipped)] = free[list(self.passed)] = False
        if graph.sides is not None and len(sides := np.unique(graph.sides[rows])) == 1:
            free &= graph.sides == sides[0]
        # Whoever outruns the model gets random rows, and never waits. The rest come up only after an undo.
        queue = np.r_[np.random.default_rng(0).permutation(np.flatnonzero(free)), rows, list(skipped)].astype(np.int64)
        try:
            chosen = suggest(graph, by_id, min(AHEAD, int(free.sum())), skip=graph.nodes[[*skipped, *self.passed]])
            queue = np.r_[locate(graph.nodes, chosen), queue]
            if len(set(labels.values())) < 2:
                return Advice(queue, note="Predictions start once two classes have a label.")
            result = classify(graph, by_id)
        except InputError as error:  # The page must open for the user to mend the labels.
            return Advice(queue, note=str(error))
        doubted = result.doubted
        doubts = [
            {"row": row, "label": labels[row], "likelier": result.likelier[node], "trust": result.trust[node]}
            for row, node in zip(locate(graph.nodes, doubted).tolist(), doubted, strict=True)
        ]
        note = f"The accuracy is not estimated. {result.caution}" if result.caution else ""
        return Advice(queue, result, doubts, note=note)


@dataclass(frozen=True, eq=False)
class ReviewTask:
    """Ask about the best candidates of a ranking. A confirmed one becomes a seed, and a cleared one a negative."""

    graph: Graph
    seeds: Mapping[Hashable, float]
    negatives: Sequence[Hashable]
    names: Any  # To show in paths: one for each node, or None.
    verdicts: ClassVar[tuple[str, ...]] = (CONFIRMED, CLEARED)

    @property
    def given(self) -> dict[int, str]:
        """The seeds and negatives as verdicts."""
        lists = {CONFIRMED: list(self.seeds), CLEARED: self.negatives}
        return {row: verdict for verdict, ids in lists.items() for row in locate(self.graph.nodes, ids).tolist()}

    def advise(self, labels: Mapping[int, str], skipped: Collection[int]) -> Advice:
        """Rank from the verdicts in `labels`, and explain the first leads."""
        nodes = self.graph.nodes
        confirmed, cleared = ([row for row in labels if labels[row] == verdict] for verdict in self.verdicts)
        if not confirmed:
            return Advice(np.zeros(0, np.int64), note="Every seed is cleared. Confirm one to get leads.")
        usual = float(np.median(list(self.seeds.values())))
        seeds = {node: self.seeds.get(node, usual) for node in nodes[confirmed].tolist()}
        try:
            result = rank(self.graph, seeds, negatives=nodes[cleared].tolist() or None)
        except InputError as error:  # As after the last lead.
            return Advice(np.zeros(0, np.int64), note=str(error))
        candidates = np.flatnonzero(result.candidates)
        queue = candidates[np.argsort(-result.scores[candidates], kind="stable")]
        reasons = main_reasons(result, queue[~np.isin(queue, list(skipped))][:AHEAD], self.names)
        doubted = result.doubted
        doubts = [
            {"row": row, "label": CONFIRMED, "likelier": None, "trust": result.trust[seed]}
            for row, seed in zip(locate(nodes, doubted).tolist(), doubted, strict=True)
        ]
        # Its recall is not shown: confirmed leads are no random sample of the group, and would inflate it.
        return Advice(queue, result, doubts, reasons)


Task = LabellingTask | ReviewTask
