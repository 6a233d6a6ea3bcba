"""What every member offers, and how a target lists the members that it wants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from propagule.graph.views import View
from propagule.members.labels import Labels

Rows = np.ndarray | slice


class Member:
    """A model of one `view`. Scores are float32, with a row for each node and a column for each of the targets'.

    It is built once for a fit, and keeps the work that does not depend on the weights of the `labels`. `prior` is the
    weight that it is expected to earn, relative to the other members.
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        self.view, self.prior = view, prior

    @property
    def name(self) -> str:
        return f"{type(self).__name__} on {self.view.name}"

    @property
    def credit(self) -> dict[str, float]:
        """The share of its scores that rests on each view."""
        return {self.view.name: 1.0}

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        """Learn from `labels`, and score `rows`."""
        raise NotImplementedError

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray | None:
        """Each label's scores when it is hidden, from a member that has a quicker way than `predict` for each fold."""
        return None


class MemberSpec(NamedTuple):
    """One line of a target's list: run `member` on every view of this `kind`. The views divide the `prior`."""

    member: Callable[..., Member]
    kind: str
    prior: float


def build_members(specs: Sequence[MemberSpec], views: Sequence[View], labels: Labels) -> list[Member]:
    """A member for each line of `specs` and each view of its kind."""
    members = []
    for spec in specs:
        chosen = [view for view in views if view.kind == spec.kind]
        members += [spec.member(view, labels, spec.prior / len(chosen)) for view in chosen]
    return members
