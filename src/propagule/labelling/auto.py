"""The default classifier: a committee, weighed on held-out labels, that then discounts the labels it doubts."""

from dataclasses import dataclass

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.threads import serial_blas
from propagule.graph.graph import Graph
from propagule.graph.views import default_edges
from propagule.labelling.accuracy import Estimate, estimate_accuracy, is_below_chance
from propagule.labelling.committee import Committee
from propagule.labelling.folds import cross_poll, deal, dealing_order
from propagule.labelling.given import Given
from propagule.labelling.shares import matching_offsets, sampling_offsets
from propagule.labelling.shown import Shown
from propagule.labelling.stacking import Blend, Held, fit_blend, probabilities_of
from propagule.labelling.trust import likeliest_posterior, wary_posterior
from propagule.progress import advise, quietly, stage

# The least weight of a doubted label, so that no class vanishes.
LEAST_TRUST = 1e-3
# Labels that seem to be wrong this often are more likely each to stand alone, in a cluster of its own.
IMPLAUSIBLE = 2 / 3
UNJUDGED = (
    "The labels say next to nothing about each other, so none is doubted and the accuracy is not estimated. Either "
    "each stands for a cluster of its own, or the data does not reflect the classes. More labels will tell."
)


@dataclass(frozen=True, eq=False)
class Verdict:
    """A labelled node's `probabilities` weigh its own label against the rest. A node with no answer has zeros."""

    scores: np.ndarray
    probabilities: np.ndarray
    accuracy: Estimate | None


def auto(graph: Graph, given: Given, shares: np.ndarray | None = None) -> Verdict:
    """Label every node. `shares` are the classes' shares of all nodes, if they are known."""
    order = dealing_order(default_edges(graph), given)
    folds = deal(given.codes, order, len(graph))
    judged = order[folds[order] >= 0]
    marks = (given.codes[:, None] == np.arange(len(given.classes))).astype(np.float32)
    shown = Shown(given.rows, marks, np.ones(len(marks), np.float32))

    with serial_blas(), stage("Labelling", folds.max() + 2) as advance:
        committee = Committee(graph, given, order)
        held = cross_poll(committee, shown, folds, len(graph), advance)
        blend = fit_blend(held, given.codes, judged, committee.seats)
        if _stand_alone(held, blend, given.codes, judged):
            advise(UNJUDGED)
            held, judged = Held(held.scores, np.zeros_like(held.familiarity)), judged[:0]
            blend = fit_blend(held, given.codes, judged, committee.seats)
        held_scores = blend.scores(held)
        offsets = blend.offsets(shown.counts)
        evidence = held_scores + offsets, held.familiarity, given.codes, blend
        trust = np.maximum(likeliest_posterior(*evidence)[marks > 0], LEAST_TRUST).astype(np.float32)
        scores, familiarity = _blended(committee, blend, Shown(given.rows, marks, trust), len(graph))
        advance(1)

    # Features answer for every node. Edges answer only where there is a path to a label.
    answered = (familiarity > 0) | (graph.features is not None)
    judged = judged[(held.familiarity[judged] > 0) | (graph.features is not None)]
    agrees = (held_scores[judged] + offsets).argmax(axis=1) == given.codes[judged]
    if shares is not None and answered.any():
        offsets = matching_offsets(scores[answered], shares)
    elif len(judged):
        offsets += blend.sizes * sampling_offsets(scores[answered], held_scores[judged], given.codes, judged)
    scores += offsets
    if graph.features is None:
        _favour_present(scores, default_edges(graph).components, given)
    probabilities = fill(np.empty(scores.shape), lambda rows: probabilities_of(scores[rows], familiarity[rows]))
    probabilities[~answered] = scores[~answered] = 0
    probabilities[given.rows] = wary_posterior(*evidence)
    accuracy = estimate_accuracy(agrees, len(given.classes), blend.noise, blend.most_noise) if len(agrees) else None
    return Verdict(scores, probabilities, accuracy)


def _stand_alone(held: Held, blend: Blend, codes: np.ndarray, judged: np.ndarray) -> bool:
    """Whether the labels contradict each other more than wrong ones would. With few classes ε cannot show that."""
    scores = blend.scores(held)
    judged = judged[held.familiarity[judged] > 0]
    return blend.noise > IMPLAUSIBLE or is_below_chance(scores[judged].argmax(axis=1) == codes[judged], scores.shape[1])


def _blended(committee: Committee, blend: Blend, shown: Shown, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum of the members' scores at every node, and every node's familiarity."""
    total = np.zeros((size, shown.marks.shape[1]), np.float32)

    def hear(name: str, scores: np.ndarray) -> None:
        fill(total, lambda rows: total[rows] + blend.weights[name] * scores[rows])

    with quietly():
        return total, committee.poll(shown, slice(None), hear)


def _favour_present(scores: np.ndarray, components: np.ndarray, given: Given) -> None:
    """Keep a class that has no label in a node's component, however common it is elsewhere, behind those that do."""
    present = np.zeros((components.max() + 1, scores.shape[1]), bool)
    present[components[given.rows], given.codes] = True
    kinds = present.sum(axis=1)[components]
    rows = np.flatnonzero((kinds > 0) & (kinds < scores.shape[1]))
    own, allowed = scores[rows], present[components[rows]]
    best = own.max(axis=1, where=allowed, initial=-np.inf, keepdims=True)
    scores[rows] = np.where(allowed, own, np.minimum(own, best - 1))
