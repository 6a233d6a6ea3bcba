"""What every member offers, and how a target lists the members that it wants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from propagule.engine.threads import parallel_map
from propagule.graph.views import View
from propagule.members.labels import Labels

Rows = np.ndarray | slice


class Member:
    """A model of one `view`. Scores are float32, with a row for each node and a column for each of the targets'.

    It is built once for a fit, and keeps the work that does not depend on the weights of the `labels`. `prior` is the
    weight that it is expected to earn, relative to the other members. A member defines `predict` or `predict_each`.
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
        return self.predict_each([labels], [rows])[0]

    def predict_each(self, batch: Sequence[Labels], rows: Sequence[Rows]) -> list[np.ndarray]:
        """`predict` for each pair. The sets of labels in a `batch` differ only in weight, so they can share work."""
        return [self.predict(*pair) for pair in zip(batch, rows, strict=True)]

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray | None:
        """Each label's scores when it is hidden, from a member that has a quicker way than `predict` for each fold."""
        return None


class MemberSpec(NamedTuple):
    """One line of a target's list: run `member` on every view of this `kind`. The views divide the `prior`."""

    member: Callable[..., Member]
    kind: str
    prior: float


def build_members(
    specs: Sequence[MemberSpec], views: Sequence[View], labels: Labels, side_by_side: bool = True
) -> list[Member]:
    """A member for each line of `specs` and each view of its kind."""
    chosen = [[view for view in views if view.kind == spec.kind] for spec in specs]
    jobs = [(spec.member, view, spec.prior / len(own)) for spec, own in zip(specs, chosen, strict=True) for view in own]
    for view in views:
        if view.kind == "components":
            view.points  # noqa: B018  Most views of a table start from these, so no two threads should work them out.
    return parallel_map(lambda job: job[0](job[1], labels, job[2]), jobs, most=None if side_by_side else 1)
