"""The member that spreads numbers along the edges."""

import numpy as np

from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.solvers import solve


class Spread(Member):
    """The mean of a Gaussian field on the edges, (D/α + M − W)⁻¹ M r, where M ties each labelled node to its r.

    r is the targets less their mean, and less the `explained` part, which a target may set to what other members say.
    Then it corrects the errors that neighbours share (Jia and Benson, 2020).
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0, damping: float = 0.9, tie: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        self.damping, self.tie = damping, tie
        self.explained = np.zeros((len(labels.rows), 1), np.float32)

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        engine = self.view.edges
        ties = self.tie * labels.weights * engine.degrees[labels.rows]
        diagonal = engine.degrees / self.damping
        diagonal[labels.rows] += ties
        sources = np.zeros((engine.size, labels.targets.shape[1]), np.float32)
        sources[labels.rows] = (labels.centred() - self.explained) * ties[:, None]
        return solve(engine, diagonal, sources, min(0.01, len(labels.rows) / engine.size / 10))[rows]
