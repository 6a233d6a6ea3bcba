"""Keep a mistyped label from founding a class of its own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from propagule.model.reach import beyond
from propagule.model.targets.classes.answers import Answers
from propagule.model.targets.classes.given import Given

# A label that is spelt like a class is a slip if the other labels give that class at least this chance.
LIES_IN = 0.02
# The chance that such a label was meant as it is typed.
AS_TYPED = 0.05


def learn_without_slips(given: Given, meant: np.ndarray, learn: Callable[[Given, np.ndarray], Answers]) -> Answers:
    """Answers for all of the `given` classes, in which a slip counts as the class that was meant, and is doubted.

    `meant` holds for each class the one that it is spelt like, or -1. `learn` takes labels, and the codes that their
    classes have in `given`.
    """
    every = np.arange(len(meant))
    while True:
        kept, codes = np.unique(np.where(meant < 0, every, meant)[given.codes], return_inverse=True)
        if len(kept) < 2:
            return learn(given, every)
        answers = learn(Given(given.rows, codes, given.classes[kept]), kept)
        if not len(slips := np.flatnonzero(meant[given.codes] >= 0)):
            return answers
        blend = answers.model.blend
        held = blend.calibration.probabilities(blend.calibration.boldness * blend.logits[slips] + blend.offsets)
        own = held[np.arange(len(slips)), codes[slips]]
        apart = own < np.maximum(LIES_IN * held.max(axis=1), np.median(held, axis=1))
        sound = meant[given.codes] < 0
        apart |= beyond(answers.model.graph, given.rows[sound], answers.model.folds[sound])[given.rows[slips]] > 0.5
        if not apart.any():
            break
        meant = np.where(np.isin(every, given.codes[slips[apart]]), -1, meant)
    probabilities = np.zeros((len(answers.scores), len(every)))
    scores = np.full(probabilities.shape, answers.scores.min(), np.float32)
    probabilities[:, kept], scores[:, kept] = answers.probabilities, answers.scores
    probabilities[given.rows[slips]] *= 1 - AS_TYPED
    probabilities[given.rows[slips], given.codes[slips]] = AS_TYPED
    return replace(answers, scores=scores, probabilities=probabilities)
