"""The page about a ranking: the top candidates and why, the network around them, and how far to trust it."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.paths import Route, walked_edges
from propagule.api.ranking import Ranking
from propagule.api.result import DOUBT
from propagule.graph.graph import Graph
from propagule.graph.views import default_edges
from propagule.report.network import PAINTS, draw_network
from propagule.report.page import TABLE_ROWS, Captions, evidence, lowest, render, trust_by_row
from propagule.report.reasons import Reason, main_reasons

# About as many nodes as a drawing can hold while each can still be told apart.
DRAWN_CANDIDATES, DRAWN_SEEDS, DRAWN_DOUBTFUL = 45, 30, 8
# With no seeds to tie them together, the candidates to draw are sought among so many.
SEARCHED = 500
# The lengths of a review for which the recall is given.
DEPTHS = (20, 50, 100, 200, 500, 1000)
# The false discovery rate at which nodes are counted as significant.
RATE = 0.05


def write_ranking(
    graph: Graph,
    ranking: Ranking,
    *,
    names: Any = None,
    rows: pd.DataFrame | None = None,
    title: str | None = None,
    significance: bool = False,
) -> str:
    """Make a page about a result of `rank`.

    Parameters
    ----------
    graph, ranking
        The graph, and the result on it.
    names, rows
        Display names, and a frame of the nodes' own columns. Both are in node order.
    title
        What to call the data.
    significance
        Whether to add the q-values of `Ranking.significance`.

    Returns
    -------
    The HTML, as text.
    """
    captions = Captions.of(graph, ranking.nodes, names, rows)
    trust, own = trust_by_row(graph.nodes, ranking.trust), ranking.given_scores
    doubtful = lowest(trust, np.flatnonzero(trust < DOUBT))
    best = lowest(-ranking.scores, np.flatnonzero(ranking.candidates), SEARCHED)
    top, scores = best[:TABLE_ROWS], ranking.scores[best[:TABLE_ROWS]]
    reasons = main_reasons(ranking, top, captions.names) if own is None else {}
    routes = _routes(graph, ranking)
    places = np.arange(min(len(best), DRAWN_CANDIDATES)) if own is None else _first_linked(routes, best)
    drawn = best[places]
    seeds = pd.unique(np.r_[_seeds_behind(routes, ranking, drawn, reasons), doubtful[:DRAWN_DOUBTFUL]])
    mains = {row: listed[0].seed for row, listed in reasons.items()}
    picture, layers = draw_network(routes, captions, drawn, places, seeds, trust[seeds] < DOUBT, mains)
    q_values = ranking.significance()["q_value"].to_numpy() if significance else np.full(len(top), np.nan)
    floor, candidates = ranking.scores.min(), int(ranking.candidates.sum())
    depths = [depth for depth in DEPTHS if own is None and depth < candidates]
    return render(
        "ranking.html",
        title=title,
        method=ranking.method,
        size=len(graph),
        seeds=len(ranking.seeds),
        scored=None if own is None else np.count_nonzero(~np.isnan(own)),
        candidates=candidates,
        judged=bool(ranking.trust),
        doubted=int((trust < DOUBT).sum()),
        significant=np.count_nonzero(q_values <= RATE) if significance else None,
        rate=RATE,
        p_value=ranking.p_value,
        columns=captions.columns,
        paints=PAINTS,
        picture=picture,
        layers=layers,
        top=captions.entries(
            top,
            rank=1 + (scores[:, None] < scores).sum(axis=1),
            score=scores,
            length=(scores - floor) / ((scores.max(initial=floor) - floor) or 1),
            given=[None] * len(top) if own is None else own[top],
            q_value=q_values[: len(top)],
            reasons=[reasons.get(row, []) for row in top],
        ),
        recalls={depth: estimate for depth in depths if (estimate := ranking.recall(depth))},
        views=evidence(ranking.evidence),
        doubtful=captions.entries(doubtful, trust=trust[doubtful]),
    )


def _routes(graph: Graph, ranking: Ranking) -> list[Route]:
    """The edges that the ranking's explanations follow, or else the graph's."""
    if ranking.explainer is not None:
        return list(ranking.explainer.routes)
    return [Route(layer.edges, layer=layer) for layer in graph.layers] or [Route(default_edges(graph))]


def _first_linked(routes: list[Route], best: np.ndarray) -> np.ndarray:
    """The places among the `best` of those that are first to have a link to another, going down the ranking."""
    linked = np.any([route.telling().subgraph(best).toarray() for route in routes], axis=0)
    places = np.arange(len(best))
    joins = np.where(linked.any(axis=1), np.maximum(places, linked.argmax(axis=1)), len(best))
    return np.sort(lowest(joins, places, DRAWN_CANDIDATES))


def _seeds_behind(
    routes: list[Route], ranking: Ranking, best: np.ndarray, reasons: dict[int, list[Reason]]
) -> np.ndarray:
    """The seeds that account for the listed candidates, and then those that are linked to any of the `best`."""
    drawn = np.zeros(len(ranking.nodes), np.float32)
    drawn[best] = 1
    credit = 1e-3 * (walked_edges(routes).product(drawn) > 0)
    for reason in chain.from_iterable(reasons.values()):
        if reason.seed is not None:
            credit[reason.seed] += reason.share
    return lowest(-credit, ranking.seeds[credit[ranking.seeds] > 0] if len(best) else ranking.seeds, DRAWN_SEEDS)
