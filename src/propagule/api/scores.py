"""Rank from scores in place of seeds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.known.entries import known_rows
from propagule.api.known.pvalues import is_p_value, minus_log10
from propagule.api.ranking import Ranking
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.graph.views import default_edges, views_of
from propagule.ids import as_index, few
from propagule.model.scores import normal_scores, smooth
from propagule.model.significance import DegreeNull, chance_of_likeness
from propagule.progress import advise, stage

# What `evidence` calls the part of the answer that rests on no edges.
OWN = "own scores"


def rank_scores(graph: Graph, scores: Any) -> Ranking:
    """What `rank` gives for `scores`."""
    given = given_scores(graph.nodes, scores)
    values = _finite(minus_log10(given) if is_p_value(getattr(scores, "name", None)) else given)
    views = [view for view in views_of(graph) if view.kind in ("network", "layer", "nearest rows")]
    with stage("Ranking"):
        smoothed, shares = smooth([view.edges for view in views], values)
    if not shares[1:].any():
        advise(
            "Neighbours' scores are no more alike than shuffled ones, so the nodes keep the order of their own scores. "
            "Check that the graph links what the scores measure."
        )
    evidence = pd.DataFrame({"view": [OWN, *(view.name for view in views)], "share": shares})
    edges, normal, rows = default_edges(graph), normal_scores(values), np.flatnonzero(~np.isnan(values))
    return Ranking(
        graph.nodes,
        smoothed,
        "auto",
        seeds=np.empty(0, np.int64),
        candidates=np.ones(len(graph), bool),
        evidence=evidence.sort_values("share", ascending=False, kind="stable", ignore_index=True),
        p_value=chance_of_likeness(edges, graph.sides, normal),
        given_scores=given,
        null=DegreeNull(edges, graph.sides, rows, normal[rows], seeds=False),
    )


def given_scores(nodes: pd.Index, scores: Any) -> np.ndarray:
    """In node order, with NaN for a gap. From a Series or a mapping keyed by id, or a sequence in node order."""
    if isinstance(scores, Mapping):
        scores = pd.Series(list(scores.values()), as_index(list(scores)), dtype=object)
    if isinstance(scores, pd.Series):
        rows = known_rows(nodes, scores.index, "scored ids")
    elif np.ndim(scores) == 1 and len(scores) == len(nodes):
        scores, rows = pd.Series(np.asarray(scores), nodes), np.arange(len(nodes))
    else:
        raise InputError(
            "Give the scores as one column: a pandas Series indexed by node, such as table.set_index('gene')['stat'], "
            f"a mapping from id to number, or a sequence with one number for each of the {len(nodes):,} nodes."
        )
    values = pd.to_numeric(scores, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if len(words := scores[np.isnan(values) & scores.notna().to_numpy()]):
        raise InputError(f"The score of {few(words.index, 1)} is {few(words[:1])}. Give a number, or None for a gap.")
    found = pd.Series(values[rows >= 0], rows[rows >= 0]).dropna()
    by_row = found.groupby(level=0)
    if len(repeated := found.index[by_row.transform("nunique") > 1].unique()):
        advise(f"Nodes with several scores get their median: {len(repeated):,}, such as {few(nodes[repeated])}.")
    given = by_row.median().reindex(range(len(nodes)))
    if given.nunique() < 2:
        raise InputError("The scores of the graph's nodes do not differ. For a plain list of nodes, use seeds.")
    return given.to_numpy()


def _finite(values: np.ndarray) -> np.ndarray:
    """An infinite score, such as the logarithm of 0, comes just beyond the others."""
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = np.ptp(finite / 100) or abs(finite[0]) or 1
    return values.clip(finite.min() - margin, finite.max() + margin)
