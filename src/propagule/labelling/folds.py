"""Hold out each label in turn, in a fixed number of folds, so that the cost does not grow with the labels."""

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import signatures
from propagule.engine.threads import parallel_map
from propagule.labelling.committee import Committee
from propagule.labelling.given import Given
from propagule.labelling.shown import Shown
from propagule.labelling.stacking import Held
from propagule.progress import Advance, quietly

FOLDS = 5
# Scores (nodes × classes) beyond which three folds must do, and beyond which they take turns at the cache and memory.
LARGE, HUGE = 500_000, 4_000_000


def dealing_order(engine: Engine, given: Given) -> np.ndarray:
    """The labels class by class. Within one they go by the degrees around them, so that node order does not matter."""
    return np.lexsort((signatures(engine)[given.rows], given.codes))


def deal(codes: np.ndarray, order: np.ndarray, size: int) -> np.ndarray:
    """Each label's fold, dealt like cards. The only label of a class cannot be held out, and gets -1."""
    counts = np.bincount(codes)
    dealt = order[counts[codes[order]] > 1]
    folds = np.full(len(codes), -1)
    folds[dealt] = np.arange(len(dealt)) % min(3 if size * len(counts) > LARGE else FOLDS, counts.max())
    return folds


def cross_poll(committee: Committee, shown: Shown, folds: np.ndarray, size: int, advance: Advance) -> Held:
    """What the committee says of each label when it is not shown that label's fold."""
    scores = {name: np.zeros_like(shown.marks) for name in committee.seats.expected}
    familiarity = np.zeros(len(folds), np.float32)

    def poll(fold: int) -> None:
        hidden = folds == fold

        def hear(name: str, values: np.ndarray) -> None:
            scores[name][hidden] = values

        weights = shown.weights * ~hidden
        # The rest of a class makes up for the labels held out, or each would count against its own class.
        weights *= shown.marks @ (shown.counts / (weights @ shown.marks))
        with quietly():
            familiarity[hidden] = committee.poll(Shown(shown.rows, shown.marks, weights), shown.rows[hidden], hear)
        advance(1)

    parallel_map(poll, range(folds.max() + 1), most=1 if size * len(shown.counts) > HUGE else None)
    return Held(scores, familiarity)
