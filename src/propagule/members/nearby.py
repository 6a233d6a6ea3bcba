"""The member that follows the nearest labels."""

import numpy as np

from propagule.engine.protocol import Engine
from propagule.members.flow import spread_tolerance
from propagule.members.labels import Labels
from propagule.members.spreading import Spreading
from propagule.solvers import solve

# α, which lets a walk take about twenty steps.
NEAR = 0.95
# A label pulls on its node this many times as hard as all of the node's edges do.
TIE = 2.0


class Nearby(Spreading):
    """See `nearby`."""

    def spread(self, edges: Engine, labels: Labels) -> np.ndarray:
        return nearby(edges, labels)


def nearby(engine: Engine, labels: Labels) -> np.ndarray:
    """The classes of the labels that a short walk meets first: (D/α + M − W)⁻¹ M (y − ȳ).

    M ties each labelled node to its label, so this follows classes that are small or scattered over many clusters.
    """
    ties = TIE * labels.weights * engine.degrees[labels.rows]
    diagonal = engine.degrees / NEAR
    diagonal[labels.rows] += ties
    sources = np.zeros((engine.size, labels.targets.shape[1]), np.float32)
    sources[labels.rows] = labels.centred(labels.weights) * ties[:, None]
    return solve(engine, diagonal, sources, spread_tolerance(engine, labels))
