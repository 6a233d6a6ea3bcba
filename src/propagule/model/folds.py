"""Hold out each label in turn, in a fixed number of folds, so that the cost does not grow with the labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from propagule.engine.threads import parallel_map, spans
from propagule.members.labels import Labels
from propagule.members.member import Member
from propagule.progress import quietly, stage

# Scores (nodes × columns) beyond which folds and members take turns at the cache and the memory.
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
    hidden, huge = [folds == fold for fold in range(folds.max() + 1)], is_huge(size, labels)
    found = parallel_map(lambda member: member.cross_predict(labels, folds), members, most=1 if huge else None)
    held = [np.zeros_like(labels.targets) if scores is None else scores for scores in found]
    by_fold = [index for index, scores in enumerate(found) if scores is None]

    def run(batch: list[Labels], masks: list[np.ndarray], index: int) -> None:
        with quietly():
            results = members[index].predict_each(batch, [labels.rows[mask] for mask in masks])
        for mask, scores in zip(masks, results, strict=True):
            held[index][mask] = scores
        advance(len(masks))

    with stage("Hiding labels", len(hidden) * len(by_fold)) as advance:
        for part in spans(len(hidden) if by_fold else 0, 1 if huge else len(hidden)):
            batch = [_without(labels, groups, mask) for mask in hidden[part]]
            parallel_map(partial(run, batch, hidden[part]), by_fold, most=1 if huge else None)
    for scores in held:
        scores[folds < 0] = 0
    return held


def is_huge(size: int, labels: Labels) -> bool:
    """Whether the scores of so many nodes are too large for folds or members to be run side by side."""
    return size * labels.targets.shape[1] > HUGE


def _without(labels: Labels, groups: np.ndarray, hidden: np.ndarray) -> Labels:
    """The rest of a group makes up for the labels held out, or each would count against its own class."""
    weights = labels.weights * ~hidden
    totals, left = np.bincount(groups, labels.weights), np.bincount(groups, weights)
    return labels.weighted(weights * (totals / np.where(left > 0, left, 1))[groups])
