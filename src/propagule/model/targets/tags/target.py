"""Which members learn tags, and how those and the listed nodes are weighed. Every member learns all tags at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit, softmax

from propagule.graph.graph import Graph
from propagule.graph.spectrum import Spectrum
from propagule.graph.views import View, views_of
from propagule.members.labels import Labels
from propagule.members.member import Member, MemberSpec
from propagule.members.ridge import KernelRidge, LinearRidge
from propagule.members.spread import ShortWalk, Spread
from propagule.model.targets.tags.odds import Odds, fit_odds


class TagKernel(KernelRidge):
    """Expects more noise than classes have."""

    NOISE = 1.0


SPECS = (
    MemberSpec(LinearRidge, "fine groups", 1.0),
    MemberSpec(TagKernel, "coarse groups", 1.0),
    MemberSpec(ShortWalk, "network", 0.5),
    MemberSpec(Spread, "network", 0.2),
    MemberSpec(ShortWalk, "layer", 0.3),
    MemberSpec(Spread, "nearest rows", 0.5),
    MemberSpec(LinearRidge, "degrees", 0.2),
    MemberSpec(TagKernel, "columns", 1.0),
    MemberSpec(LinearRidge, "attributes", 1.0),
    MemberSpec(LinearRidge, "means", 0.3),
    MemberSpec(TagKernel, "smoothed", 1.0),
)
# The length of a typical node's degrees, beside 1 for its place among the coarse groups.
DEGREES = 0.4
# The prior chances that a list is another node's, that one of its tags is a stray, and that it leaves out a true tag.
FOREIGN, STRAY, MISSED = 0.05, 0.05, 0.1


def tag_views(graph: Graph) -> list[View]:
    """The graph's views, and each node's place among the "fine groups" and the "coarse groups" of its network."""
    return graph.derived(tag_views, lambda: _views(views_of(graph)))


def _views(views: list[View]) -> list[View]:
    if not (networks := [view for view in views if view.kind == "network"]):
        return views
    spectrum = Spectrum(networks[-1].edges)  # Without the weights, if there are any.
    degrees = next(view for view in views if view.kind == "degrees")
    fine, coarse = partial(spectrum.positions, 1), partial(_coarse, spectrum, degrees)
    name = "position in the network"
    return [*views, View(name, "fine groups", fine), View(name, "coarse groups", coarse)]


def _coarse(spectrum: Spectrum, degrees: View) -> np.ndarray:
    """With the degrees, since the hubs of a group have other tags than its leaves."""
    points = np.hstack([spectrum.positions(3), degrees.points * np.float32(DEGREES / degrees.points.shape[1] ** 0.5)])
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    return points


@dataclass(frozen=True, eq=False)
class TagBlend:
    """What the hidden lists showed. A listed node's probabilities are `held` without its list, `listed` with it."""

    weights: np.ndarray
    trust: np.ndarray
    odds: Odds
    held: np.ndarray
    listed: np.ndarray


class Tags:
    """The target of `tag`: node `rows[i]` has the tags that are true in `marks[i]`."""

    def __init__(self, rows: np.ndarray, marks: np.ndarray, specs: Sequence[MemberSpec] = SPECS) -> None:
        self.labels = Labels(rows, marks.astype(np.float32), np.ones(len(rows), np.float32))
        self.specs, self.groups, self.fold_count = specs, np.zeros(len(rows), np.int64), 5
        self.sizes: dict[Member, float] = {}

    def weigh(self, members: Sequence[Member], held: Sequence[np.ndarray], folds: np.ndarray) -> TagBlend:
        marks = self.labels.targets
        weights, sizes, odds, logits = fit_odds(held, marks, np.array([member.prior for member in members]))
        self.sizes = dict(zip(members, sizes.tolist(), strict=True))
        # Each fault's log odds against a sound list. Wrong tags come at the tags' rates, whatever the node.
        chances, base, sound = expit(logits), logit(odds.rates), 1 - FOREIGN - STRAY
        foreign = np.log(FOREIGN / sound) + _log_chance(marks, base) - _log_chance(marks, logits)
        stray = np.log(STRAY / sound / np.maximum(marks.sum(axis=1, keepdims=True), 1)) + base - logits
        causes = softmax(np.column_stack([np.zeros(len(marks)), foreign, np.where(marks, stray, -np.inf)]), axis=1)
        own = np.where(marks, 1, chances * MISSED / (chances * MISSED + 1 - chances))
        listed = (1 - causes[:, 1:2]) * own + causes[:, 1:2] * chances - causes[:, 2:]
        return TagBlend(weights, np.maximum(causes[:, 0], 1e-3), odds, chances, np.clip(listed, 1e-9, 1))

    def rescale(self, member: Member, scores: np.ndarray) -> np.ndarray:
        """The scores in units of their size on the hidden lists."""
        return scores / self.sizes[member]


def _log_chance(marks: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return (marks * logits - np.logaddexp(0, logits)).sum(axis=1)
