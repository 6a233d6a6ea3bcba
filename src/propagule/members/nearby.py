"""The member that follows the nearest labels."""

from collections.abc import Sequence

import numpy as np

from propagule.engine.protocol import Engine
from propagule.members.flow import spread_tolerance, tied_flow
from propagule.members.labels import Labels
from propagule.members.spreading import Spreading

# α, which lets a walk take about twenty steps.
NEAR = 0.95
# A label pulls on its node this many times as hard as all of the node's edges do.
TIE = 2.0


class Nearby(Spreading):
    """The classes of the labels that a short walk meets first: (D/α + M − W)⁻¹ M (y − ȳ).

    M ties each labelled node to its label, so this follows classes that are small or scattered over many clusters.
    """

    def spread(self, edges: Engine, batch: Sequence[Labels]) -> np.ndarray:
        values = [labels.centred() for labels in batch]
        return tied_flow(edges, batch, values, TIE, NEAR, spread_tolerance(edges, batch[0]))
