"""The space in which the default methods look for neighbours."""

from scipy import sparse

from propagule.graph.projection import principal_components
from propagule.graph.space import Space

# Later components are mostly noise: neighbours found without them share a class more often.
COMPONENTS = 50


def compact_space(full: Space) -> Space:
    """The leading principal components of the encoded rows."""
    if full.points.shape[1] <= COMPONENTS and not sparse.issparse(full.points):
        return full
    projection = principal_components(full.points, COMPONENTS)
    return Space(projection(full.points), projection)
