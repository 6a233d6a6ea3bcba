"""Run a published method on a graph: choose its edges and settings, and turn its scores into probabilities."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np

from propagule.api.known.labels import Given
from propagule.engine.combination import combine
from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.weights import gaussian, self_tuned
from propagule.progress import holding
from propagule.published.poisson import poisson, poisson_probabilities
from propagule.published.regularised import GRID_K, GRID_MU, ensemble
from propagule.solvers.linear import SMALL
from propagule.solvers.stiffness import softened

# The options that each method takes.
PUBLISHED = {
    "laplacian": ("n_neighbors", "mu"),
    "sharpened": ("n_neighbors", "mu"),
    "ensemble": ("n_neighbors", "mu", "sharpen"),
    "poisson": ("n_neighbors",),
}

_rough: ContextVar[bool] = ContextVar("rough", default=False)


def roughly() -> AbstractContextManager[None]:
    """Inside this context, the ensemble on a large table has four digits: plenty for counting right answers."""
    return holding(_rough, True)


def without_guessed_links(graph: Graph) -> Graph:
    """What a published method sees. Beside given edges it ignores a table, but for the links that the user named."""
    if not graph.given_layers or graph.table is None or not (guessed := graph.table.guessed_links):
        return graph
    layers = [layer for layer in graph.layers if not layer.link or layer.name not in guessed]
    return graph.derived(without_guessed_links, lambda: Graph.assemble(graph.nodes, layers, sides=graph.sides))


def edges_or_neighbours(graph: Graph, weigh: Callable[[Neighbours], Engine], counts: Sequence[int]) -> list[Engine]:
    """What the papers' methods run on: the sum of the layers.

    For a table with no given edges, each row's nearest neighbours at each of the `counts` join that sum,
    with the weights that `weigh` gives them.
    """
    edges = graph.edges
    if edges is not None and (graph.given_layers or graph.features is None):
        return [edges]
    assert graph.features is not None
    lists = {count: graph.features.full.nearest(count) for count in counts if not graph.has_derived((weigh, count))}
    engines = parallel_map(lambda count: graph.derived((weigh, count), lambda: weigh(lists[count])), counts)
    return engines if edges is None else [combine([engine, edges], [1, 1]) for engine in engines]


def published(
    graph: Graph,
    given: Given,
    method: str,
    n_neighbors: int | Sequence[int] | None = None,
    mu: float | Sequence[float] | None = None,
    sharpen: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and the probabilities. A node that no label reaches has only zeros in both."""
    graph = without_guessed_links(graph)
    if (graph.given_layers or graph.features is None) and n_neighbors is not None:
        raise InputError("This graph has edges of its own, so n_neighbors would be ignored. Leave it out.")
    grid = method == "ensemble"
    ks = _settings("n_neighbors", n_neighbors, GRID_K if grid else (10,), grid, "iu")
    mus = _settings("mu", mu, GRID_MU if grid else (1.0,), grid, "iuf")
    y = given.one_hot(len(graph))
    if method == "poisson":
        engine, unit = softened(edges_or_neighbours(graph, self_tuned, ks)[0])
        u, present = poisson(engine, y)
        scores, probabilities = u / (graph.unit * unit), poisson_probabilities(u, present)
    else:
        engines, unit = edges_or_neighbours(graph, gaussian, ks), graph.unit
        if graph.given_layers:
            engines[0], softer = softened(engines[0], 1 / (min(mus) * unit))
            unit *= softer
        rough = _rough.get() and grid and mu is None and sharpen and not graph.layers and len(graph) > SMALL
        scores = ensemble(engines, y, [value * unit for value in mus], sharpen and method != "laplacian", rough)
        totals = scores.sum(axis=1, keepdims=True)
        probabilities = scores / np.where(totals > 0, totals, 1)
    if not graph.given_layers and graph.features is not None:
        # An empty row's neighbours are those of the medians that fill its gaps, which say nothing of it.
        empty = graph.features.blank & ~y.any(axis=1)
        if graph.edges is not None:
            empty &= graph.edges.degrees == 0
        scores[empty] = probabilities[empty] = 0
    return scores, probabilities


def _settings(name: str, value: Any, default: Sequence[Any], grid: bool, kinds: str) -> Sequence[Any]:
    if value is None:
        return default
    values = np.atleast_1d(value)
    if (
        values.ndim > 1
        or not values.size
        or values.dtype.kind not in kinds
        or not ((values > 0) & (values < np.inf)).all()
    ):
        raise InputError(f"{name} must be a positive {'number' if 'f' in kinds else 'whole number'}, not {value!r}.")
    if len(values) > 1 and not grid:
        raise InputError(f"Only the method ensemble takes several values of {name}. Give one, or use that method.")
    return list(values.tolist())
