"""The member that learns which classes link to which."""

from collections.abc import Sequence

import numpy as np

from propagule.engine.blocks import fill, row_peaks
from propagule.engine.protocol import Engine
from propagule.engine.softmax import softmax, standardised
from propagule.graph.columns import mean_weight
from propagule.members.codes import Code
from propagule.members.consensus import consensus
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# Mean-field steps. Later ones change next to nothing.
BLOCK_STEPS = 3
# The model has a rate for each pair of classes, which is too many to learn or to pay for beyond this.
MOST_CLASSES = 100


class Blocks(Member):
    """See `blocks`."""

    def predict_each(self, batch: Sequence[Labels], rows: Sequence[Rows]) -> list[np.ndarray]:
        edges, classes = self.view.edges, batch[0].targets.shape[1]
        if classes > MOST_CLASSES:
            return [np.zeros((len(edges.degrees[own]), classes), np.float32) for own in rows]
        return [
            blocks(edges, labels, start, reached)[own] if edges.degrees[reached].any() else np.zeros_like(start[own])
            for labels, own, start, reached in zip(batch, rows, *consensus(edges, batch, Code()), strict=True)
        ]


def blocks(engine: Engine, labels: Labels, start: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """The log-likelihood of each node's edges under a degree-corrected block model, fitted from the scores `start`.

    It learns which classes link to which, where the other members take every edge to mean the same class.
    """
    unit = np.float32(mean_weight(engine))
    degrees, prior = (engine.degrees * reached).astype(np.float32) / unit, np.log(labels.counts + 2)
    shares = fill(np.empty_like(start), lambda rows: softmax(2 * standardised(start[rows])))
    scores = np.empty_like(start)

    def step() -> None:
        links = engine.product(labels.imposed(shares), scores)
        links[~reached] = 0
        volumes = degrees @ shares + 1e-3
        rates = (shares.T @ links / unit + 0.5) / np.outer(volumes, volumes)
        gains, costs = np.log(rates * volumes.sum()) / unit, rates @ volumes
        fill(scores, lambda rows: links[rows] @ gains - np.outer(degrees[rows], costs))

    step()
    for _ in range(BLOCK_STEPS - 1):
        fill(shares, lambda rows: (shares[rows] + softmax(scores[rows] + standardised(start[rows]) + prior)) / 2)
        step()
    return fill(scores, lambda rows: np.arcsinh(scores[rows] - row_peaks(scores[rows])))
