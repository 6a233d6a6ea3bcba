"""The ways in which the default methods see a graph."""

from propagule.engine.protocol import Engine
from propagule.graph.graph import Graph
from propagule.neighbours.cohesive import cohesive


def default_edges(graph: Graph) -> Engine:
    """The given edges or, where there are none, those between neighbouring rows."""
    return neighbour_edges(graph) if graph.edges is None else graph.edges


def neighbour_edges(graph: Graph) -> Engine:
    """The edges between neighbours in the compact space of a graph that has features."""
    features = graph.features
    assert features is not None
    return graph.derived(cohesive, lambda: cohesive(features.compact.neighbours))
