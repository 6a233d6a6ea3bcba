"""The page about a ranking: the top candidates and why, the network around them, and the doubtful seeds."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path

from propagule.api.ranking import DOUBT, Ranking
from propagule.engine.protocol import Engine
from propagule.graph.graph import Graph
from propagule.ids import locate
from propagule.report.figures import ALERT, MUTED, PALETTE, Picture, canvas, embed, fit, place
from propagule.report.page import TABLE_ROWS, Captions, lowest, render, text, trust_by_row

REASONS = 3
# About as many nodes and links as a drawing can hold while each can still be told apart.
DRAWN_CANDIDATES, DRAWN_SEEDS, DRAWN_DOUBTFUL, LINKS_A_NODE = 45, 30, 8, 4
PAINTS = {"top": PALETTE[0], "next": "#a9c5f1", "seed": PALETTE[1], "doubtful": ALERT}


def write_ranking(
    graph: Graph, ranking: Ranking, *, names: Any = None, rows: pd.DataFrame | None = None, title: str | None = None
) -> str:
    """A page about the result of `rank` on `graph`.

    `names` holds display names and `rows` the rows' own columns, both in node order. `title` names the data.
    """
    captions = Captions.of(graph, ranking.nodes, names, rows)
    trust = trust_by_row(graph.nodes, ranking.trust)
    doubtful = lowest(trust, np.flatnonzero(trust < DOUBT))
    best = lowest(-ranking.scores, np.flatnonzero(ranking.candidates), DRAWN_CANDIDATES)
    top, scores = best[:TABLE_ROWS], ranking.scores[best[:TABLE_ROWS]]
    reasons = _reasons(ranking, top)
    assert ranking.explainer is not None
    edges = ranking.explainer.engine
    seeds = pd.unique(np.r_[_seeds_behind(edges, ranking, best, reasons), doubtful[:DRAWN_DOUBTFUL]])
    floor = ranking.scores.min()
    return render(
        "ranking.html",
        title=title,
        method=ranking.method,
        size=len(graph),
        seeds=len(ranking.seeds),
        candidates=int(ranking.candidates.sum()),
        judged=bool(ranking.trust),
        doubted=int((trust < DOUBT).sum()),
        columns=captions.columns,
        paints=PAINTS,
        picture=_drawing(edges, captions, best, seeds, trust[seeds] < DOUBT, reasons),
        top=captions.entries(
            top,
            rank=1 + (scores[:, None] < scores).sum(axis=1),
            score=scores,
            length=(scores - floor) / ((scores.max(initial=floor) - floor) or 1),
            reasons=[
                [(captions.name(seed), share) for _, seed, share in reasons[reasons["node"] == row].itertuples(False)]
                for row in top
            ],
        ),
        doubtful=captions.entries(doubtful, trust=trust[doubtful]),
    )


def _reasons(ranking: Ranking, top: np.ndarray) -> pd.DataFrame:
    """The seeds that contribute most to each of the rows `top`: node, seed and share, with rows in place of ids."""
    shares = ranking.explain(ranking.nodes[top])
    shares = shares[shares["share"] >= 0.005]
    rows = {column: locate(ranking.nodes, shares[column]) for column in ("node", "seed")}
    return pd.DataFrame({**rows, "share": shares["share"].to_numpy()}).groupby("node").head(REASONS)


def _seeds_behind(edges: Engine, ranking: Ranking, best: np.ndarray, reasons: pd.DataFrame) -> np.ndarray:
    """The seeds that account for the listed candidates, and then those that are linked to any of the `best`."""
    drawn = np.zeros(edges.size, np.float32)
    drawn[best] = 1
    credit = np.bincount(reasons["seed"], reasons["share"], edges.size) + 1e-3 * (edges.product(drawn) > 0)
    return lowest(-credit, ranking.seeds[credit[ranking.seeds] > 0] if len(best) else ranking.seeds, DRAWN_SEEDS)


def _drawing(
    edges: Engine, captions: Captions, best: np.ndarray, seeds: np.ndarray, doubted: np.ndarray, reasons: pd.DataFrame
) -> Picture:
    rows = np.r_[best, seeds]
    links = _strongest(edges.subgraph(rows))
    # A candidate whose links all leave the drawing is tied to its main seed by a dotted line.
    mains = reasons[reasons["seed"].isin(seeds)].drop_duplicates("node")
    heads, tails = (pd.Index(rows).get_indexer(mains[end]) for end in ("node", "seed"))
    paths = np.zeros_like(links)
    paths[heads, tails] = ~links[heads].any(axis=1)
    spots = fit(_spread(links | paths | paths.T), gap=48)
    figure, axes = canvas()
    for mask, style in ((np.triu(links), "-"), (paths, ":")):
        lines = list(spots[np.argwhere(mask)])
        axes.add_collection(LineCollection(lines, colors=MUTED, alpha=0.4, linewidths=0.8, linestyles=style, zorder=1))
    places = np.arange(len(best))
    paints = [PAINTS["top" if position < TABLE_ROWS else "next"] for position in places]
    x, y = spots[: len(best)].T
    axes.scatter(x, y, s=50 + 900 / (places + 4), c=paints or None, edgecolors="white", zorder=3)
    paints = [PAINTS["doubtful" if doubt else "seed"] for doubt in doubted]
    x, y = spots[len(best) :].T
    axes.scatter(x, y, s=60, c=paints, marker="D", edgecolors="white", zorder=2)

    # Where names would collide, the listed candidates keep theirs, and then the seeds.
    named = np.r_[places[:TABLE_ROWS], len(best) + np.arange(len(seeds)), places[TABLE_ROWS:]]
    tags = [{"text": text(name, 22), "title": name} for name in map(captions.name, rows[named])]
    return Picture(embed(figure), place(spots[named], tags, (18, -18), avoid=spots))


def _strongest(weights: sparse.csr_array) -> np.ndarray:
    """A symmetric mask of each node's heaviest few links. Shared neighbours decide between equal ones."""
    dense = weights.toarray()
    linked = (dense > 0).astype(float)
    shared = linked @ linked / np.sqrt(1 + np.outer(linked.sum(axis=0), linked.sum(axis=0)))
    kept = np.zeros(dense.shape, dtype=bool)
    np.put_along_axis(kept, np.lexsort((-shared, -dense))[:, :LINKS_A_NODE], True, axis=1)
    return (kept | kept.T) & (dense > 0)


def _spread(links: np.ndarray) -> np.ndarray:
    """Positions whose distances follow the number of links between nodes (Kamada and Kawai)."""
    hops = shortest_path(sparse.csr_array(links), unweighted=True)
    # Unconnected parts lie a typical distance apart: near enough to share the canvas, far enough not to mingle.
    parts, _ = connected_components(links)
    hops[np.isinf(hops)] = 1.5 + max(np.percentile(hops[np.isfinite(hops)], 75), 2 * parts**0.5)
    positions = nx.kamada_kawai_layout(nx.empty_graph(len(links)), dist=pd.DataFrame(hops**0.8).to_dict())
    return np.array(list(positions.values()))
