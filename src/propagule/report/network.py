"""Draw the network around a ranking's best candidates."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path

from propagule.api.paths import Route
from propagule.report.figures import ALERT, MUTED, PALETTE, Picture, canvas, embed, fit, place
from propagule.report.page import TABLE_ROWS, Captions, text

# About as many links as a drawing can hold while each can still be told apart.
LINKS_A_NODE = 4
PAINTS = {"top": PALETTE[0], "next": "#a9c5f1", "seed": PALETTE[1], "doubtful": ALERT}
LAYER_COLOURS = PALETTE[2:8]  # For the layers with the most links in the drawing. The rest are grey.


def draw_network(
    routes: Sequence[Route],
    captions: Captions,
    best: np.ndarray,
    places: np.ndarray,
    seeds: np.ndarray,
    doubted: np.ndarray,
    main_seeds: Mapping[int, int | None],
) -> tuple[Picture, dict[str, str]]:
    """The picture of the rows `best` and `seeds`, and the colour of each layer in it if the graph has several.

    `places` are the positions of the `best` in the ranking. `doubted` is true or false for each of the seeds, and
    `main_seeds` names the one behind each listed candidate.
    """
    rows = np.r_[best, seeds]
    weights = np.array([route.factor * route.telling().subgraph(rows).toarray() for route in routes])
    links, kinds = _strongest(weights.sum(axis=0)), weights.argmax(axis=0)
    # A candidate whose links all leave the drawing is tied to its main seed by a dotted line.
    paths = np.zeros_like(links)
    for position, row in enumerate(best):
        paths[position] = (rows == main_seeds.get(row)) & ~links[position].any()
    spots = fit(_spread(links | paths | paths.T), gap=48)

    commonest = pd.Series(kinds[links]).value_counts().index if len(routes) > 1 else []
    colours = dict(zip(commonest, LAYER_COLOURS, strict=False))
    figure, axes = canvas()
    for mask, style in (np.triu(links), "-"), (paths, ":"):
        paints = [colours.get(kind, MUTED) for kind in kinds[mask]] if style == "-" else [MUTED]
        lines = LineCollection(list(spots[np.argwhere(mask)]), colors=paints, linewidths=0.9, linestyles=style)
        axes.add_collection(lines).set(alpha=0.75 if colours else 0.4, zorder=1)
    paints = [PAINTS["top" if position < TABLE_ROWS else "next"] for position in places]
    x, y = spots[: len(best)].T
    axes.scatter(x, y, s=50 + 900 / (places + 4), c=paints or None, edgecolors="white", zorder=3)
    paints = [PAINTS["doubtful" if doubt else "seed"] for doubt in doubted]
    x, y = spots[len(best) :].T
    axes.scatter(x, y, s=60, c=paints or None, marker="D", edgecolors="white", zorder=2)

    # Where names would collide, the listed candidates keep theirs, and then the seeds.
    named = np.argsort(np.r_[places, np.full(len(seeds), TABLE_ROWS - 0.5)], kind="stable")
    tags = [{"text": text(name, 22), "title": name} for name in map(captions.name, rows[named])]
    legend = {_name(routes[kind]): colour for kind, colour in colours.items()}
    return Picture(embed(figure), place(spots[named], tags, (18, -18), avoid=spots)), legend


def _name(route: Route) -> str:
    return "similar rows" if route.layer is None else "same " * route.layer.link + route.layer.name


def _strongest(weights: np.ndarray) -> np.ndarray:
    """A symmetric mask of each node's heaviest few links. Shared neighbours decide between equal ones."""
    linked = (weights > 0).astype(float)
    shared = linked @ linked / np.sqrt(1 + np.outer(linked.sum(axis=0), linked.sum(axis=0)))
    kept = np.zeros(weights.shape, dtype=bool)
    np.put_along_axis(kept, np.lexsort((-shared, -weights))[:, :LINKS_A_NODE], True, axis=1)
    return (kept | kept.T) & (weights > 0)


def _spread(links: np.ndarray) -> np.ndarray:
    """Positions whose distances follow the number of links between nodes (Kamada and Kawai)."""
    hops = shortest_path(sparse.csr_array(links), unweighted=True)
    # Unconnected parts lie a typical distance apart: near enough to share the canvas, far enough not to mingle.
    parts, _ = connected_components(links)
    hops[np.isinf(hops)] = 1.5 + max(np.percentile(hops[np.isfinite(hops)], 75), 2 * parts**0.5)
    positions = nx.kamada_kawai_layout(nx.empty_graph(len(links)), dist=pd.DataFrame(hops**0.8).to_dict())
    return np.array(list(positions.values()))
