"""Galstyan and Cohen's epidemic, or propagation of hard labels."""

import numpy as np

from propagule.engine.protocol import Engine


def epidemic(engine: Engine, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each step, infect all the nodes where ω = Σⱼ Wᵢⱼ σⱼ ÷ dᵢ, the share of infected neighbours, is highest.

    The paper ranks by time of infection, so a node's score is 1 ÷ (1 + its step), and nodes of one step tie.
    `seeds` is positive at the seeds. Gives the scores, and which nodes are reached.
    """
    steps = engine.epidemic(np.flatnonzero(seeds))
    reached = steps >= 0
    return reached / (1.0 + np.maximum(steps, 0)), reached
