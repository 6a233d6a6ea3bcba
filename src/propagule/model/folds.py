"""Hold out each label in turn, in a fixed number of folds, so that the cost does not grow with the labels."""

from collections.abc import Sequence

import numpy as np

from propagule.engine.threads import parallel_map
from propagule.members.labels import Labels
from propagule.members.member import Member
from propagule.progress import quietly, stage

# Scores (nodes × columns) beyond which folds take turns at the cache and the memory.
HUGE = 4_000_000


def deal(groups: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """Each label's fold, dealt like cards: group by group, and within one in the order of `keys`.

    With keys that describe the nodes, such as `signatures`, the order of the nodes does not matter. The only label of
    a group cannot be held out, and gets -1.
    """
    sizes = np.bincount(groups)
    order = np.lexsort((keys, groups))
    dealt = order[sizes[groups[order]] > 1]
    folds = np.full(len(groups), -1)
    folds[dealt] = np.arange(len(dealt)) % min(count, sizes.max())
    return folds


def out_of_fold(
    members: Sequence[Member], labels: Labels, groups: np.ndarray, folds: np.ndarray, size: int
) -> list[np.ndarray]:
    """What each member says of each label when it is not shown that label. Labels of no fold get zeros."""
    found = [member.cross_predict(labels, folds) for member in members]
    held = [np.zeros_like(labels.targets) if scores is None else scores for scores in found]
    by_fold = [index for index, scores in enumerate(found) if scores is None]

    def run(fold: int) -> None:
        hidden = folds == fold
        weights = labels.weights * ~hidden
        # The rest of a group makes up for the labels held out, or each would count against its own class.
        totals, left = np.bincount(groups, labels.weights), np.bincount(groups, weights)
        shown = labels.weighted(weights * (totals / np.where(left > 0, left, 1))[groups])
        with quietly():
            for index in by_fold:
                held[index][hidden] = members[index].predict(shown, labels.rows[hidden])
        advance(1)

    count = folds.max() + 1 if by_fold else 0
    with stage("Hiding labels", count) as advance:
        parallel_map(run, range(count), most=1 if size * labels.targets.shape[1] > HUGE else None)
    for scores in held:
        scores[folds < 0] = 0
    return held
