"""The space in which the default methods look for neighbours."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from propagule.neighbours.copies import past_copies
from propagule.neighbours.projection import principal_components
from propagule.neighbours.space import Space

# Later components are mostly noise: neighbours found without them share a class more often.
COMPONENTS = 64
# At most this share of the last component's variance is noise. Under 1, so that a flat spectrum survives.
NOISE = 0.95


def compact_space(full: Space) -> Space:
    """The leading principal components of the encoded rows, each shrunk to the variance that it has above the noise."""
    if full.points.shape[1] <= COMPONENTS and not sparse.issparse(full.points):
        return past_copies(full)
    projection = principal_components(full.points, COMPONENTS)
    variances = projection.variances
    if min(full.points.shape) > COMPONENTS and variances[-1] > 0:
        # Noise has a flat spectrum. One that still falls has its floor further down: by as much again, say.
        noise = variances[-1] * min(variances[-1] / variances[COMPONENTS // 2], NOISE)
        signal = np.sqrt(1 - noise / variances).astype(np.float32)
        projection = replace(projection, axes=projection.axes * signal)
    return past_copies(Space(projection(full.points), projection))
