"""Classes as a target: which members learn them, and how those and the labels are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from propagule.engine.blocks import fill, row_sums
from propagule.engine.sampling import sample_rows
from propagule.members.blocks import Blocks
from propagule.members.consensus import Consensus
from propagule.members.forest import Forest
from propagule.members.labels import Labels
from propagule.members.logistic import Logistic
from propagule.members.member import Member, MemberSpec
from propagule.members.mixture import Mixture
from propagule.members.nearby import Nearby
from propagule.members.relevance import Relevance
from propagule.members.ridge import KernelRidge, LinearRidge
from propagule.model.targets.classes.calibration import Calibration, calibrate
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.priors import plain_clusters, steadiness
from propagule.model.targets.classes.stacking import prior_weights, stack

# Members that lean on the unlabelled nodes, and so work from a single label.
SEMI_SUPERVISED = (
    MemberSpec(Consensus, "network", 0.5),
    MemberSpec(Consensus, "layer", 0.5),
    MemberSpec(Consensus, "two steps", 0.2),
    MemberSpec(Blocks, "network", 0.12),
    MemberSpec(Consensus, "nearest rows", 0.8),
    MemberSpec(Mixture, "components", 0.45),  # It starts from that consensus, so the same thread should take it next.
    MemberSpec(Nearby, "nearest rows", 0.25),
    MemberSpec(Mixture, "smoothed", 0.4),
    MemberSpec(KernelRidge, "smoothed", 1.0),
)
# Members that need more labels to prove themselves. Their prior grows from 0, to half at about `ENOUGH` labels a class.
SUPERVISED = (
    MemberSpec(Consensus, "opposed", 4.0),
    MemberSpec(KernelRidge, "columns", 0.25),
    MemberSpec(Logistic, "dense columns", 0.25),
    MemberSpec(LinearRidge, "attributes", 3.0),
    MemberSpec(Forest, "measures", 2.0),
    MemberSpec(Relevance, "measures", 1.5),
    MemberSpec(LinearRidge, "means", 2.0),
    MemberSpec(KernelRidge, "spectral", 0.03),
    MemberSpec(Forest, "bare degrees", 0.05),
    MemberSpec(LinearRidge, "degrees", 0.025),
)
ENOUGH = 10
# Members that look for clusters blur classes of fewer nodes than this, and there start with under half of their prior.
SMALLEST_CLUSTER = 12
# A member with a smaller share of the weight is not run on all nodes.
SLIGHT = 0.03
# The least weight of a doubted label, so that no class vanishes.
LEAST_TRUST = 1e-3


@dataclass(frozen=True, eq=False)
class ClassBlend:
    """What the held-out labels showed. The `logits` of each label come from members and weights that never saw it."""

    weights: np.ndarray
    trust: np.ndarray
    offsets: np.ndarray  # What the number of its labels adds to each class's logit.
    sizes: float  # The exponent of that number.
    logits: np.ndarray
    judged: np.ndarray  # The positions of the labels that the others could say something of.
    calibration: Calibration


class Classes:
    """The target of `classify`. `specs` may be a shorter list of members than the usual one."""

    def __init__(self, given: Given, nodes: int, specs: Sequence[MemberSpec] = SEMI_SUPERVISED + SUPERVISED) -> None:
        count, classes = len(given.rows), len(given.classes)
        self.groups = given.codes
        self.labels = Labels(given.rows, np.eye(classes, dtype=np.float32)[given.codes], np.ones(count, np.float32))
        scaled = [spec._replace(prior=spec.prior * _aptness(spec, count / classes, nodes / classes)) for spec in specs]
        self.specs = [spec for spec in scaled if spec.prior]
        self.fold_count = 4 if nodes * classes <= 500_000 else 3
        self.probes = sample_rows(nodes, 500)
        self.scales: dict[Member, float] = {}

    def weigh(self, members: Sequence[Member], held: Sequence[np.ndarray], folds: np.ndarray) -> ClassBlend:
        codes, judged = self.groups, np.flatnonzero(folds >= 0)
        for member, scores in zip(members, held, strict=True):
            self.scales[member] = _centre(scores) * (len(codes) / max(len(judged), 1)) ** 0.5
            scores /= self.scales[member] or 1
        priors = np.array([member.prior for member in members])
        suited = priors * steadiness(members, self.labels, folds, self.probes)
        suited *= plain_clusters(members, self.labels, held, judged)
        priors = suited * priors.sum() / suited.sum()
        stacked = stack(held, codes, judged, priors)
        offsets = (stacked.sizes * np.log1p(self.labels.counts)).astype(np.float32)
        calibration = calibrate(stacked.logits, offsets, codes, judged)
        # Weights that were fitted to noise mean nothing.
        weights = calibration.signal * stacked.weights + (1 - calibration.signal) * prior_weights(priors)
        kept = np.where(weights >= min(SLIGHT * weights.sum(), weights.max()), weights, 0)
        # Of a class's two or three labels, the others cannot tell which is wrong.
        trust = np.maximum(
            calibration.firmness, np.maximum(LEAST_TRUST, 4 / self.labels.counts[codes] ** 2).clip(max=1)
        )
        kept *= weights.sum() / kept.sum()
        return ClassBlend(kept, trust, offsets, stacked.sizes, stacked.logits, judged, calibration)

    def rescale(self, member: Member, scores: np.ndarray) -> np.ndarray:
        """A member that is louder on all nodes than on the hidden labels is extrapolating, and is toned down."""
        self.scales[member] = max(self.scales[member], _centre(scores))
        scores /= self.scales[member] or 1
        return scores


def _aptness(spec: MemberSpec, labels: float, nodes: float) -> float:
    """How much of its prior a member has, at so many labels and nodes a class."""
    size = 1 / (1 + (SMALLEST_CLUSTER / nodes) ** 2) if spec.member in (Consensus, Blocks) else 1
    # Under twice `ENOUGH` labels the ridges do as well as logistic regression, and need no folds.
    spare = labels - (2 * ENOUGH if spec.member is Logistic else 1)
    return size * (max(spare, 0) / (labels + ENOUGH) if spec in SUPERVISED else 1)


def _centre(scores: np.ndarray) -> float:
    """Take each row's mean off it, in place, and give the root mean square of what is left."""
    fill(scores, lambda rows: scores[rows] - row_sums(scores[rows]) / scores.shape[1])
    size = float(np.einsum("ij,ij->i", scores, scores).mean(dtype=np.float64) / scores.shape[1]) ** 0.5
    return size if size > 1e-5 else 0.0  # Scores of any use are far above the rounding of float32.
