"""Which members learn numbers, and how those and the given values are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import nnls

from propagule.graph.graph import Graph
from propagule.graph.views import View
from propagule.members.forest import Forest
from propagule.members.labels import Labels
from propagule.members.member import Member, MemberSpec
from propagule.members.process import GaussianProcess
from propagule.members.ridge import KernelRidge, LinearRidge
from propagule.members.spread import Spread
from propagule.model.fit import Model, fit
from propagule.model.folds import out_of_fold
from propagule.model.targets.numbers.errors import LEVEL, Errors, judge
from propagule.model.targets.numbers.scale import Scale, log_offset
from propagule.model.targets.numbers.views import number_views


class NumberKernel(KernelRidge):
    """Expects more noise than classes have."""

    NOISE = 0.2


def number_specs(views: Sequence[View]) -> list[MemberSpec]:
    """The members, of which the first reads the columns together with what the edges make of them."""
    beside = [view for view in views if view.kind in ("means", "smoothed", "far", "sizes")]
    return [
        MemberSpec(partial(GaussianProcess, beside=beside), "dense columns", 0.6),
        MemberSpec(GaussianProcess, "sizes", 0.08),
        MemberSpec(Forest, "everything", 0.25),
        MemberSpec(NumberKernel, "columns", 0.03),
        MemberSpec(NumberKernel, "spectral", 0.03),
        MemberSpec(LinearRidge, "attributes", 0.05),
        MemberSpec(partial(Spread, damping=0.8), "network", 0.3),
        MemberSpec(partial(Spread, damping=0.99), "network", 0.2),
        MemberSpec(Spread, "layer", 0.2),
    ]


# How often the values are hidden and judged. Each round learns from those that the one before it trusted.
ROUNDS = 3
# A member's weight is normal, around its prior and with this deviation.
WEIGHT_DEVIATION = 0.2
# A member with less weight is not run on all nodes.
SLIGHT = 0.01
# So many trusted values, of which none is negative, are taken for amounts that cannot be.
FEWEST_AMOUNTS = 10


@dataclass(frozen=True, eq=False)
class NumberBlend:
    """What the hidden values showed. All numbers but `limits` are on the `scale`, and scores are less the `mean`."""

    weights: np.ndarray
    trust: np.ndarray
    scale: Scale
    mean: float
    held: np.ndarray  # The score of each given value when it was hidden.
    r2: float  # The share of the trusted values' variance that those scores explain, or 0.
    errors: Errors
    usual: np.ndarray  # The interval where nothing is known but the values' own spread.
    limits: tuple[float, float]  # No prediction lies outside them, though its interval may.
    floor: float  # Not even an interval goes under this.
    lift: float  # From the middle of a prediction's interval to its mean. It is 0 unless the scale is logarithmic.

    def answers(self, scores: np.ndarray, beyond: np.ndarray | float = 0.0) -> tuple[np.ndarray, ...]:
        """The value at these scores, and the two ends of its interval, in the user's unit.

        `beyond` is each row's chance of being unlike all that have a value. Its interval then grows to hold them.
        """
        raw, margins = self.mean + scores.astype(np.float64), self.errors.margin * self.errors.factors(scores)
        limits = self.scale.forward(np.array(self.limits))
        middles, means = np.clip(raw, *limits), np.clip(raw + self.lift, *limits)
        low, high = np.minimum(middles, raw) - margins, np.maximum(np.maximum(middles, raw) + margins, means)
        low += beyond * np.minimum(self.usual[0] - low, 0)
        high += beyond * np.maximum(self.usual[1] - high, 0)
        return tuple(self.scale.backward(each).clip(min=self.floor) for each in (means, low, high))


def fit_numbers(graph: Graph, rows: np.ndarray, values: np.ndarray) -> Model[NumberBlend]:
    """Skewed amounts are learnt both as they are and by their logarithms. The better fit to hidden values is kept."""
    views = number_views(graph)
    plain = fit(graph, Numbers(rows, values, Scale.of(values), len(graph), views), views)
    if (offset := log_offset(values)) is None:
        return plain
    logged = fit(graph, Numbers(rows, values, Scale.of(values, offset), len(graph), views), views)
    trust = np.maximum(plain.blend.trust, logged.blend.trust) >= 0.5
    return min(plain, logged, key=lambda model: trust @ np.square(model.blend.answers(model.blend.held)[0] - values))


class Numbers:
    """The target of `regress`: node `rows[i]` has the value `values[i]`."""

    def __init__(self, rows: np.ndarray, values: np.ndarray, scale: Scale, nodes: int, views: Sequence[View]) -> None:
        self.values, self.scale, self.nodes, self.specs = values, scale, nodes, number_specs(views)
        self.labels = Labels(rows, self.scale.forward(values)[:, None].astype(np.float32), np.ones(len(rows), "f4"))
        self.groups = np.zeros(len(rows), np.int64)
        self.sizes: dict[Member, float] = {}
        self.fold_count = 10 if nodes <= 50_000 else 3

    def weigh(self, members: Sequence[Member], held: Sequence[np.ndarray], folds: np.ndarray) -> NumberBlend:
        targets, labels = self.labels.targets[:, 0].astype(np.float64), self.labels
        spreading = np.array([isinstance(member, Spread) for member in members])
        priors = np.array([member.prior for member in members])
        priors[~spreading] /= priors[~spreading].sum()
        # In the first round the members that spread have the values themselves, and not what the rest leave of them.
        expected, deviation = priors / priors.sum(), 1.0
        for done in range(ROUNDS):
            if done:
                held = self._held_again(members, spreading, priors, labels, folds, deviation)
            scores, centred = np.hstack(held).astype(np.float64), labels.centred()[:, 0]
            weights, blended = _stack(scores, centred, labels.weights, priors if done else expected, deviation)
            errors = judge(centred, blended)
            labels, deviation = labels.weighted(np.maximum(errors.trust, 1e-6)), errors.scale
        sizes = np.sqrt(np.average(scores**2, axis=0, weights=labels.weights)).clip(min=1e-6)
        self.sizes = dict(zip(members, sizes.tolist(), strict=True))
        mean = float(np.average(targets, weights=labels.weights))
        trusted = errors.trust >= min(0.5, errors.trust.max())
        sound = self.values[trusted]
        # The largest of n values is exceeded once in n, and by about this much.
        room = np.ptp(sound) / len(sound) ** 0.5
        usual = np.quantile(targets, [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], weights=labels.weights, method="inverted_cdf")
        floor = 0.0 if sound.min() >= 0 and len(sound) >= FEWEST_AMOUNTS else -np.inf
        limits = max(sound.min() - room, floor), sound.max() + room
        lift = self.scale.lift(targets[trusted], mean + blended[trusted])
        r2 = _explained(sound, self.scale.backward(mean + blended[trusted] + lift).clip(*limits))
        return NumberBlend(
            weights * sizes, labels.weights, self.scale, mean, blended, r2, errors, usual, limits, floor, lift
        )

    def rescale(self, member: Member, scores: np.ndarray) -> np.ndarray:
        """The scores in units of their size on the hidden values, so that a weight says how much a member adds."""
        return scores / self.sizes[member]

    def _held_again(
        self,
        members: Sequence[Member],
        spreading: np.ndarray,
        priors: np.ndarray,
        labels: Labels,
        folds: np.ndarray,
        deviation: float,
    ) -> list[np.ndarray]:
        """Held-out scores with the trusted `labels`. Members that spread get the errors of the others' blend."""
        first = [member for member in members if not isinstance(member, Spread)]
        second = [member for member in members if isinstance(member, Spread)]
        held = out_of_fold(first, labels, self.groups, folds, self.nodes)
        explained = _stack(np.hstack(held), labels.centred()[:, 0], labels.weights, priors[~spreading], deviation)[1]
        for member in second:
            member.explained = explained[:, None].astype(np.float32)
        found = dict(
            zip(first + second, held + out_of_fold(second, labels, self.groups, folds, self.nodes), strict=True)
        )
        return [found[member] for member in members]


def _explained(values: np.ndarray, predicted: np.ndarray) -> float:
    """R², or 0 if that is negative or has no meaning."""
    return max(0.0, float(1 - np.mean((values - predicted) ** 2) / values.var())) if values.var() else 0.0


def _stack(
    scores: np.ndarray, targets: np.ndarray, trust: np.ndarray, priors: np.ndarray, deviation: float
) -> tuple[np.ndarray, np.ndarray]:
    """The members' weights, by non-negative ridge regression, and each value's blend with weights fitted without it."""
    penalty, roots = deviation / WEIGHT_DEVIATION, np.sqrt(trust)
    system = np.vstack([scores * roots[:, None], penalty * np.eye(len(priors))])
    weights = nnls(system, np.append(targets * roots, penalty * priors))[0]
    weights[weights < SLIGHT] = 0
    used = system[:, weights > 0]
    leverage = np.einsum("ij,ji->i", used, np.linalg.pinv(used))[: len(targets)]
    return weights, targets - (targets - scores @ weights) / np.maximum(1 - leverage, 0.1)
