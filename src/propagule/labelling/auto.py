"""The default classifier: a committee, weighed on held-out labels, that then discounts the labels it doubts."""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import each, serial_blas
from propagule.graph.compact import default_edges
from propagule.graph.graph import Graph
from propagule.labelling.accuracy import Estimate, estimate_accuracy
from propagule.labelling.committee import PRIORS, Committee, Opinions
from propagule.labelling.given import Given
from propagule.labelling.shares import matching_offsets
from propagule.labelling.shown import Shown
from propagule.labelling.stacking import fit_blend, probabilities_of
from propagule.progress import quietly, stage

FOLDS = 5
PASSES = 1
PS = (1.0, 0.3)
TP = 1.0
# Scores (nodes × classes) beyond which folds are fewer, and run one at a time to save memory.
LARGE = 10_000_000


@dataclass(frozen=True, eq=False)
class Verdict:
    """A labelled node's `probabilities` weigh its own label against the rest. One with no answer has zeros."""

    scores: np.ndarray
    probabilities: np.ndarray
    accuracy: Estimate | None


def auto(graph: Graph, given: Given, shares: np.ndarray | None = None) -> Verdict:
    """Label every node. `shares` are the classes' shares of all nodes, if they are known."""
    classes = len(given.classes)
    large = len(graph) * classes > LARGE
    order = _dealing_order(default_edges(graph), given)
    folds = _deal(given.codes, order, 3 if large else FOLDS)
    marks = np.zeros((len(order), classes), np.float32)
    marks[np.arange(len(order)), given.codes] = 1
    weights = np.ones(len(order), np.float32)
    with serial_blas():
        committee = Committee(graph, given, order)
        for _ in range(PASSES):
            shown = Shown(given.rows, marks, weights)
            held = _with_sizes(_cross_poll(committee, shown, folds), shown)
            judged = order[(folds[order] >= 0)]
            blend = fit_blend(held, given.codes, judged, PRIORS | {"sizes": PS})
            unseen = probabilities_of(blend.logits(held), held.familiarity)
            posterior = blend.posterior(unseen, given.codes)
            weights = np.maximum(posterior[marks > 0]**TP, 1e-3).astype(np.float32)
        shown = Shown(given.rows, marks, weights)
        opinions = _with_sizes(committee.poll(shown, np.arange(len(graph))), shown)
    scores = blend.logits(opinions)
    answered = (opinions.familiarity > 0) | (graph.features is not None)
    if shares is not None and answered.any():
        scores += matching_offsets(scores[answered], shares)
    probabilities = probabilities_of(scores, opinions.familiarity)
    probabilities[~answered] = scores[~answered] = 0
    probabilities[given.rows] = posterior
    if graph.features is None:
        judged = judged[held.familiarity[judged] > 0]
    agrees = unseen[judged].argmax(axis=1) == given.codes[judged]
    global DEBUG
    DEBUG = blend, held, opinions, judged
    return Verdict(scores, probabilities, estimate_accuracy(agrees, blend.noise, classes) if len(agrees) else None)


def _dealing_order(engine: Engine, given: Given) -> np.ndarray:
    """The labels class by class. Within one they go by the degrees around them, so that node order does not matter."""
    surroundings = engine.product(np.sqrt(engine.product(np.sqrt(engine.degrees))))
    return np.lexsort((surroundings[given.rows].astype(np.float32), given.codes))


def _deal(codes: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """Each label's fold, dealt like cards. The only label of a class cannot be held out, and gets -1."""
    counts = np.bincount(codes)
    dealt = order[counts[codes[order]] > 1]
    folds = np.full(len(codes), -1)
    folds[dealt] = np.arange(len(dealt)) % min(most, counts.max())
    return folds


def _cross_poll(committee: Committee, shown: Shown, folds: np.ndarray) -> Opinions:
    """The opinions on each labelled node of a committee that was not shown its fold."""

    def poll(fold: int) -> Opinions:
        weights = shown.weights * (folds != fold)
        # The rest of a class makes up for the labels held out, or each would count against its own class.
        weights *= shown.marks @ np.minimum(shown.counts / (weights @ shown.marks), 2)
        with quietly():
            return committee.poll(Shown(shown.rows, shown.marks, weights), shown.rows[folds == fold])

    polls = each(poll, range(folds.max() + 1))
    names = polls[0].scores if polls else committee.poll(shown, shown.rows[:0]).scores
    held = Opinions({name: np.zeros_like(shown.marks) for name in names}, np.zeros(len(folds), np.float32))
    for fold, opinions in enumerate(polls):
        held.familiarity[folds == fold] = opinions.familiarity
        for name, scores in opinions.scores.items():
            held.scores[name][folds == fold] = scores
    return held


def _with_sizes(opinions: Opinions, shown: Shown) -> Opinions:
    sizes = np.broadcast_to(np.log(shown.counts + 1), (len(opinions.familiarity), shown.marks.shape[1]))
    return Opinions(opinions.scores | {"sizes": sizes}, opinions.familiarity)
