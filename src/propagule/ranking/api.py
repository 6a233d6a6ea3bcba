"""The public functions for ranking."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from propagule.errors import InputError
from propagule.graph.graph import Graph, checked
from propagule.graph.weights import self_tuned
from propagule.options import check_fraction, chosen_options
from propagule.ranking.diffusion import diffusion
from propagule.ranking.epidemic import epidemic
from propagule.ranking.pagerank import pagerank
from propagule.ranking.result import Ranking
from propagule.ranking.seeds import seed_rows

# The options that each method takes.
METHODS = {"auto": (), "diffusion": ("threshold",), "epidemic": (), "pagerank": ("damping",)}


def rank(
    graph: Graph, seeds: Any, method: str = "auto", *, damping: float | None = None, threshold: float | None = None
) -> Ranking:
    """Rank every node by how much it resembles the `seeds`: a collection of ids, or a mapping from id to weight."""
    options = chosen_options(method, METHODS, damping=damping, threshold=threshold)
    check_fraction("damping", damping)
    check_fraction("threshold", threshold)
    rows, weights = seed_rows(checked(graph).nodes, seeds)
    if method in ("diffusion", "epidemic") and np.ptp(weights) > 0:
        raise InputError(
            f"The method {method} would ignore the seeds' weights. Leave them out, or use auto or pagerank."
        )
    start = np.zeros(len(graph))
    start[rows] = weights / weights.max()
    run: Any = {"diffusion": diffusion, "epidemic": epidemic}.get(method, pagerank)
    scores, reached = run(graph.edges_or_neighbours(self_tuned, 10), start, **options)
    return Ranking(graph.nodes, scores, method, rows, reached & (start == 0))


def rank_many(
    graph: Graph, seed_sets: Mapping[Hashable, Any], method: str = "auto", **options: Any
) -> dict[Hashable, Ranking]:
    """One ranking for each named set of seeds."""
    return {name: rank(graph, seeds, method, **options) for name, seeds in seed_sets.items()}
