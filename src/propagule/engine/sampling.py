"""Choose among the nodes without a random seed from the user."""

import numpy as np

from propagule.engine.protocol import Engine

# Nodes that are enough to stand for all in a mean or a covariance.
SAMPLE = 3000


def sample_rows(size: int, count: int) -> np.ndarray:
    """At most `count` rows in ascending order, the same on every call."""
    return np.sort(np.random.default_rng(0).choice(size, min(size, count), replace=False))


def signatures(engine: Engine) -> np.ndarray:
    """A number for each node that depends on the degrees within two hops, and not on the order of the nodes."""
    return engine.product(np.sqrt(engine.product(np.sqrt(engine.degrees)))).astype(np.float32)
