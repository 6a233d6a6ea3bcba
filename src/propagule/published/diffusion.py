"""Galstyan and Cohen's continuous diffusion, or score propagation."""

import numpy as np

from propagule.engine.protocol import Engine
from propagule.solvers import extend_to_far_nodes
from propagule.solvers.lanczos import accuracy, survival
from propagule.solvers.stiffness import softened


def diffusion(engine: Engine, seeds: np.ndarray, threshold: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
    """Repeat s ← D⁻¹W s from s = 0, with the seeds clamped to 1, until the mean score exceeds `threshold`.

    The mean is over the nodes that a seed can reach, or it might never get there. One minus a score is the chance that
    a walk has not met a seed yet. `seeds` is positive at the seeds. Gives the scores, and which nodes are reached.
    """
    engine = softened(engine)[0]
    reached = np.isin(engine.components, engine.components[seeds > 0])
    free = reached & (seeds == 0)
    scores = reached.astype(np.float64)
    if free.any():
        scores = np.clip(scores - survival(engine, free, (1 - threshold) * reached.sum()), 0, 1)
    return extend_to_far_nodes(engine, scores, accuracy(engine))
