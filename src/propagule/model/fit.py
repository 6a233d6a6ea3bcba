"""The one loop of every default method: deal folds, score out of fold, weigh the members, and run again with trust."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from propagule.engine.blocks import add_scaled
from propagule.engine.threads import parallel_map, serial_blas, spans
from propagule.graph.graph import Graph
from propagule.graph.views import View, node_keys, views_of
from propagule.members.labels import Labels
from propagule.members.member import Member, MemberSpec, build_members
from propagule.model.folds import deal, is_huge, out_of_fold
from propagule.progress import quietly, stage

# The scores that members which run side by side may hold between them.
MOST_HELD = 8_000_000


class Blend(Protocol):
    """What a target concludes from the held-out scores."""

    @property
    def weights(self) -> np.ndarray:
        """One for each member. A member with none is not run again."""

    @property
    def trust(self) -> np.ndarray:
        """What to multiply each label's weight by."""


Weighed = TypeVar("Weighed", bound=Blend)
Concluded = TypeVar("Concluded", bound=Blend, covariant=True)


class Target(Protocol[Concluded]):
    """What is to be learnt: the labels, the members that suit them, and their likelihood."""

    @property
    def specs(self) -> Sequence[MemberSpec]:
        """Which members read which kind of view."""

    @property
    def labels(self) -> Labels:
        """What the members learn from."""

    @property
    def groups(self) -> np.ndarray:
        """A small whole number for each label. Each group is spread evenly over the folds."""

    @property
    def fold_count(self) -> int:
        """The most folds to deal."""

    def weigh(self, members: Sequence[Member], held: Sequence[np.ndarray], folds: np.ndarray) -> Concluded:
        """Weigh the members and the labels by the `held`-out scores, one block for each member."""

    def rescale(self, member: Member, scores: np.ndarray) -> np.ndarray:
        """A member's scores for all nodes, on the scale that the weights apply to."""


@dataclass(frozen=True, eq=False)
class Model(Generic[Weighed]):
    """What a fit leaves. `labels` are weighted by their trust, and `scores` is the members' weighted sum."""

    graph: Graph
    members: list[Member]
    labels: Labels
    folds: np.ndarray
    blend: Weighed
    scores: np.ndarray

    @property
    def evidence(self) -> pd.DataFrame:
        """The columns `view` and `share`: how much of the answer rests on each view, the largest first."""
        totals: dict[str, float] = defaultdict(float)
        for member, weight in zip(self.members, self.blend.weights, strict=True):
            for name, share in member.credit.items():
                totals[name] += float(weight * share)
        views = sorted(totals, key=lambda name: -totals[name])
        shares = np.array([totals[name] for name in views])
        return pd.DataFrame({"view": views, "share": shares / (shares.sum() or 1)})


def fit(graph: Graph, target: Target[Weighed], views: Sequence[View] | None = None) -> Model[Weighed]:
    """Learn `target` on the `views`, or on all that `graph` offers."""
    labels = target.labels
    folds = deal(target.groups, node_keys(graph)[labels.rows], target.fold_count)
    with serial_blas():
        members = build_members(
            target.specs, views_of(graph) if views is None else views, labels, not is_huge(len(graph), labels)
        )
        blend = target.weigh(members, out_of_fold(members, labels, target.groups, folds, len(graph)), folds)
        trusted = labels.weighted(labels.weights * blend.trust)
        scores = np.zeros((len(graph), labels.targets.shape[1]), np.float32)
        weighed = np.flatnonzero(blend.weights).tolist()

        def run(index: int) -> np.ndarray:
            found = target.rescale(members[index], members[index].predict(trusted, slice(None)))
            advance(1)
            return found

        with stage("Scoring every node", len(weighed)) as advance, quietly():
            for part in spans(len(weighed), MOST_HELD // scores.size):
                for index, found in zip(weighed[part], parallel_map(run, weighed[part]), strict=True):
                    add_scaled(scores, float(blend.weights[index]), found)
    # A fresh copy of the labels lets go of the work that the members shared.
    return Model(graph, members, trusted.weighted(trusted.weights), folds, blend, scores)
