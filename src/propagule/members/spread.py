"""The members that spread numbers along the edges."""

from collections.abc import Sequence

import numpy as np

from propagule.graph.spectrum import degree_scale
from propagule.graph.views import View
from propagule.members.flow import tied_flow
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows


class Spread(Member):
    """The mean of a Gaussian field on the edges, (D/α + M − W)⁻¹ M r, where M ties each labelled node to its r.

    r is the targets less their mean, and less the `explained` part, which a target may set to what other members say.
    Then it corrects the errors that neighbours share (Jia and Benson, 2020).
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0, damping: float = 0.9) -> None:
        super().__init__(view, labels, prior)
        self.damping = damping
        self.explained = np.zeros((len(labels.rows), 1), np.float32)

    def predict_each(self, batch: Sequence[Labels], rows: Sequence[Rows]) -> list[np.ndarray]:
        engine, values = self.view.edges, [labels.centred() - self.explained for labels in batch]
        flows = tied_flow(engine, batch, values, 1, self.damping, min(0.01, len(self.explained) / engine.size / 10))
        return [flow[own] for flow, own in zip(flows, rows, strict=True)]


class ShortWalk(Member):
    """(S + S² + S³) r with S = D^-½ W D^-½: what the labels within three steps say, a hub's for less than a leaf's."""

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        engine = self.view.edges
        scale = degree_scale(engine)
        step = np.zeros((engine.size, labels.targets.shape[1]), np.float32)
        step[labels.rows] = labels.centred() * labels.weights[:, None]
        total = np.zeros_like(step[rows])
        for _ in range(3):
            step = scale * engine.product(scale * step)
            total += step[rows]
        return total
