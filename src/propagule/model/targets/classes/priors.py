"""What suggests which members suit the data, while the labels are too few to settle it. Each is a factor on priors."""

from collections.abc import Sequence

import numpy as np

from propagule.members.consensus import Consensus
from propagule.members.labels import Labels
from propagule.members.member import Member
from propagule.progress import quietly

# A member that gives the same answers from both halves of a few labels has e to this power times the prior.
STEADY = 10.0
# Other members fade where the consensus has under this share of the commonest class's errors, or of the edges cut.
RARE_ERRORS, SLIGHT_CUT = 0.15, 0.002
# More labels than this outweigh any prior.
FEW_LABELS = 200


def steadiness(members: Sequence[Member], labels: Labels, folds: np.ndarray, probes: np.ndarray) -> np.ndarray | float:
    """At two or three labels a class, favour the members that say the same of the `probes` from either half of them.

    That tells shapes from blobs in a table. In a network it would only favour the members that read degrees.
    """
    strength = STEADY * min(4 - len(folds) / len(labels.counts), 2) / 2
    if strength <= 0 or folds.max() < 1 or any(member.view.kind == "network" for member in members):
        return 1.0
    halves = [labels.weighted((folds < 0) | (folds % 2 == half)) for half in (0, 1)]
    if not all(half.counts.all() for half in halves):
        return 1.0
    with quietly():
        found = [member.predict_each(halves, [probes, probes]) for member in members]
    agreements = [(one.argmax(axis=1) == other.argmax(axis=1)).mean() for one, other in found]
    return np.exp(strength * np.array(agreements))


def plain_clusters(
    members: Sequence[Member], labels: Labels, held: Sequence[np.ndarray], judged: np.ndarray
) -> np.ndarray | float:
    """Favour the consensus where it errs on next to no label, or beats the commonest class and cuts next to no edge.

    A straight border may fit the `judged` labels just as well, and yet cut off the ends of a curved cluster.
    """
    codes = labels.targets[judged].argmax(axis=1)
    errors = {
        member: np.count_nonzero(scores[judged].argmax(axis=1) != codes)
        for member, scores in zip(members, held, strict=True)
        if isinstance(member, Consensus)
    }
    if not errors or not (baseline := len(codes) - np.bincount(codes, minlength=1).max()):
        return 1.0
    best = min(errors, key=errors.__getitem__)
    others = min((errors[best] + 0.25) / baseline / RARE_ERRORS, 1)
    if best.view.kind == "nearest rows" and errors[best] < baseline and len(codes) <= FEW_LABELS:
        others = min(others, 0.05 + best.cut() / SLIGHT_CUT)
    return np.array([1 if member in errors else others for member in members])
