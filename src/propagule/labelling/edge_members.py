"""The members of the committee that read edges. Each gives float32 scores, one row a node and one column a class."""

import numpy as np

from propagule.engine.blocks import fill, row_peaks
from propagule.engine.protocol import Engine
from propagule.engine.softmax import softmax, standardised
from propagule.labelling.shown import Shown
from propagule.solvers import extend_to_far_nodes, solve
from propagule.solvers.far import MARGIN

# α in (D/α − W)⁻¹, which spreads over about 1 / (1 − α) steps of a walk: for the start of the consensus, for its
# rounds, for the nearby labels and for features.
WIDE, ROUND, NEAR, SMOOTHING = 0.998, 0.9, 0.95, 0.8
# More rounds help with two labels a class, and hurt with twenty.
ROUNDS = 3
# Mean-field steps of the block model. Later ones change next to nothing.
BLOCK_STEPS = 3
# A round is solved to this tolerance or for this many steps. The next softmax hides any finer error.
ROUND_TOLERANCE, ROUND_STEPS = 0.15, 5
# How much of its mean a class gives up in a round. All of it inflates small classes; none lets large ones swallow them.
CENTRING = 0.6
# A label pulls on its node this many times as hard as all of the node's edges do.
TIE = 2.0


def consensus(engine: Engine, shown: Shown) -> tuple[np.ndarray, np.ndarray]:
    """The classes as clusters of the graph, and how much of the labels' flow reaches each node (1 on average).

    It starts as Poisson learning, u = (D/α − W)⁻¹ (y − ȳ). Each round then turns u into soft labels q, and spreads
    those of all nodes: u = (D/α − W)⁻¹ D (q − q̄). A wrong label is outvoted by its surroundings, and borders move to
    where edges are few.
    """
    # A class with n labels pushes as √n: more labels hint at a larger class, but may only mean a keener labeller.
    weights = shown.weights / (shown.marks @ np.sqrt(shown.counts))
    sources = np.zeros((engine.size, shown.marks.shape[1] + 1), np.float32)
    sources[shown.rows, :-1] = shown.centred(weights) * weights[:, None]
    sources[shown.rows, -1] = weights
    flow = solve(engine, engine.degrees / WIDE, sources, _tolerance(engine, shown))
    flow, reached = extend_to_far_nodes(engine, flow, _resolution(flow[:, -1]) / MARGIN, shown.rows[shown.weights > 0])
    volume = engine.degrees.astype(np.float32) * reached
    if not volume.any():
        return flow[:, :-1], flow[:, -1]
    reach = np.maximum(flow[:, -1], np.finfo(np.float32).tiny) * reached
    scores = flow[:, :-1] / flow[:, -1].max()
    del sources, flow
    for _ in range(ROUNDS):
        scores = _round(engine, shown, scores, volume)
    return scores, reach * (volume.sum() / (volume @ reach))


def _round(engine: Engine, shown: Shown, scores: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """The next u from `scores`, which are used up."""
    shares = shown.imposed(fill(scores, lambda rows: softmax(standardised(scores[rows]))))
    mean = CENTRING * (volume @ shares) / volume.sum() + (1 - CENTRING) / shares.shape[1]
    sources = fill(shares, lambda rows: (shares[rows] - mean) * volume[rows, None])
    return solve(engine, engine.degrees / ROUND, sources, ROUND_TOLERANCE, ROUND_STEPS)


def nearby(engine: Engine, shown: Shown) -> np.ndarray:
    """The classes of the labels that a short walk meets first: (D/α + M − W)⁻¹ M (y − ȳ).

    M ties each labelled node to its label, so this follows classes that are small or scattered over many clusters.
    """
    ties = TIE * shown.weights * engine.degrees[shown.rows]
    diagonal = engine.degrees / NEAR
    diagonal[shown.rows] += ties
    sources = np.zeros((engine.size, shown.marks.shape[1]), np.float32)
    sources[shown.rows] = shown.centred(shown.weights) * ties[:, None]
    return solve(engine, diagonal, sources, _tolerance(engine, shown))


def blocks(engine: Engine, shown: Shown, start: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """The log-likelihood of each node's edges under a degree-corrected block model, fitted from the scores `start`.

    It learns which classes link to which, where the other members take every edge to mean the same class.
    """
    unit = np.float32(_mean_weight(engine))
    degrees, prior = (engine.degrees * reached).astype(np.float32) / unit, np.log(shown.counts + 2)
    shares = fill(np.empty_like(start), lambda rows: softmax(2 * standardised(start[rows])))
    scores = np.empty_like(start)

    def step() -> None:
        links = engine.product(shown.imposed(shares), scores)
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


def smoothed(engine: Engine, points: np.ndarray) -> np.ndarray:
    """Each node's features averaged over a short walk from it, where every node has a loop of one mean edge."""
    loop = _mean_weight(engine)
    degrees = engine.degrees + loop
    sources = (points - points.mean(axis=0)) * (degrees[:, None] * (1 / SMOOTHING - 1)).astype(np.float32)
    return solve(engine, degrees / SMOOTHING - loop, sources, 1e-3)


def _resolution(flow: np.ndarray) -> float:
    """The share of the peak below which the flow is only the solver's error, which shows where the flow is negative."""
    error = min(-3 * float(flow.min()), float(flow.mean()) / 10)
    return max(error / (float(flow.max()) or 1), float(np.finfo(np.float32).eps))


def _mean_weight(engine: Engine) -> float:
    return float(engine.degrees.sum()) / engine.entries if engine.entries else 1.0


def _tolerance(engine: Engine, shown: Shown) -> float:
    """The labels of a class start as peaks and end spread over all nodes, lower by about this ratio."""
    return min(0.01, float(shown.counts.mean()) / engine.size)
