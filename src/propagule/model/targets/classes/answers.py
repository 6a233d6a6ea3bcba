"""From a fit of the classes to each node's probabilities, its novelty, and an estimate of the accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from propagule.engine.blocks import fill, row_peaks, row_sums
from propagule.engine.threads import serial_blas
from propagule.graph.graph import Graph
from propagule.graph.views import class_views, default_edges
from propagule.members.member import MemberSpec
from propagule.model.estimate import Estimate
from propagule.model.fit import Model, fit
from propagule.model.reach import answerable, unlabelled
from propagule.model.targets.classes.accuracy import ease_of_the_rest, estimate_accuracy
from propagule.model.targets.classes.calibration import WEAK
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.novelty import Novelty, novelty
from propagule.model.targets.classes.shares import matching_offsets, refutes, sampling_offsets
from propagule.model.targets.classes.target import SEMI_SUPERVISED, SUPERVISED, ClassBlend, Classes
from propagule.progress import advise, quietly

# The accuracy is not estimated where the labels do not stand for this share of the nodes.
UNCOVERED = 0.2


@dataclass(frozen=True, eq=False)
class Answers:
    """A labelled node's `probabilities` weigh its own label against the rest. A node with no answer has zeros."""

    model: Model[ClassBlend]
    scores: np.ndarray
    probabilities: np.ndarray
    novelty: np.ndarray
    accuracy: Estimate | None
    caution: str | None  # Why there is no estimate, and what would help.


def learn_classes(
    graph: Graph,
    given: Given,
    shares: np.ndarray | None = None,
    specs: Sequence[MemberSpec] = SEMI_SUPERVISED + SUPERVISED,
) -> Answers:
    """Label every node. `shares` are the classes' shares of all nodes, if they are known."""
    model = fit(graph, Classes(given, len(graph), specs), class_views(graph, given.rows))
    blend, calibration = model.blend, model.blend.calibration
    components = None if graph.features is not None else default_edges(graph).components
    answered = answerable(graph, given.rows)
    with serial_blas(), quietly():
        novel = novelty(graph, given, model.folds, unlabelled(graph, given.rows), model.scores.argmax(axis=1))

    scores, held = calibration.boldness * model.scores, calibration.boldness * blend.logits
    reached = scores if answered.all() else scores[answered]
    # `importance` is how much commoner each class is among all nodes than among the labels.
    if shares is None or _set_aside(reached, held[blend.judged], given.codes[blend.judged], shares):
        sampling = sampling_offsets(reached, held[blend.judged], given.codes, blend.judged) if len(blend.judged) else 0
        offsets = blend.offsets + np.float32(blend.sizes) * sampling
        importance, far = np.ones(len(offsets)), novel.far
    else:  # The shares also hold wherever the labels are silent.
        offsets, importance, far = matching_offsets(reached, shares), shares / np.bincount(given.codes), shares
        calibration = replace(calibration, shares=shares)
    scores += offsets
    # Even a node that nothing reaches, or a row of gaps, keeps the order of its classes.
    blank = graph.features.blank if graph.features is not None and not graph.layers else 0
    unsure = np.maximum(novel.unsure, blank).clip(max=1 - 1e-3)[:, None]
    probabilities = np.empty(scores.shape)

    def weighed(rows: slice) -> np.ndarray:
        """A slight doubt leans to the classes' shares, which lifts no rare class, and a deep one to `far`."""
        doubt = unsure[rows]
        usual = calibration.probabilities(scores[rows]) + doubt * (far if np.ptp(far) else calibration.shares)
        return (1 - doubt) * usual + doubt**2 * far

    fill(probabilities, weighed)
    if components is not None and not np.ptp(novel.far):
        _favour_present(probabilities, components, given)
    probabilities[~answered] = scores[~answered] = 0
    probabilities[given.rows] = calibration.of_labels
    chances = np.where(answered, novel.chance, 1 - 1 / (len(offsets) + 1))
    chances[given.rows] = 0

    judged = blend.judged
    if components is not None:  # A label that is alone in its component says nothing of the answers.
        judged = judged[np.bincount(components[given.rows])[components[given.rows[judged]]] > 1]
    if caution := _caution(len(judged), calibration.signal, novel):
        if len(judged):
            advise(f"The accuracy is not estimated. {caution}")
        return Answers(model, scores, probabilities, chances, None, caution)
    hidden, rest = calibration.probabilities(held[judged] + offsets), answered.copy()
    rest[given.rows] = False
    agrees = hidden.argmax(axis=1) == given.codes[judged]
    ease = ease_of_the_rest(hidden.max(axis=1), row_peaks(probabilities)[rest])
    accuracy = estimate_accuracy(agrees, importance[given.codes[judged]], len(offsets), calibration, novel, ease)
    return Answers(model, scores, probabilities, chances, accuracy, None)


def _set_aside(scores: np.ndarray, held: np.ndarray, codes: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the labels contradict the user's `shares`. If so, the user is told."""
    if refuted := refutes(scores, held, codes, shares):
        advise(
            "class_prior is not used, because the labels contradict it: with those shares, many labelled nodes would "
            "get another class than their own. Check the shares, and which class each belongs to."
        )
    return refuted


def _caution(judged: int, signal: float, novel: Novelty) -> str | None:
    if not judged:
        return "No label can be checked against another. Label a second node of each class."
    if signal < WEAK:
        return (
            "The labels say next to nothing about each other: either each stands for a cluster of its own, or the data "
            "does not reflect the classes. More labels will tell."
        )
    if novel.share > UNCOVERED:
        remedy = "some nodes at random" if np.ptp(novel.far) else "more, such as those that suggest names"
        return f"The labels may not stand for {novel.share:.0%} of the nodes. Label {remedy}."
    return None


def _favour_present(probabilities: np.ndarray, components: np.ndarray, given: Given) -> None:
    """Keep a class that has no label in a node's component, however common it is elsewhere, behind those that do."""
    present = np.zeros((components.max() + 1, probabilities.shape[1]), bool)
    present[components[given.rows], given.codes] = True
    kinds = present.sum(axis=1)[components]
    rows = np.flatnonzero((kinds > 0) & (kinds < probabilities.shape[1]))
    own, allowed = probabilities[rows], present[components[rows]]
    own = np.where(allowed, own, np.minimum(own, own.max(axis=1, where=allowed, initial=0, keepdims=True) / 2))
    probabilities[rows] = own / row_sums(own)
