"""Views that say how large or central a node is. Amounts often follow from that, and classes seldom do."""

from functools import partial

import numpy as np
from scipy import sparse

from propagule.engine.protocol import Operator
from propagule.graph import columns
from propagule.graph.graph import Graph
from propagule.graph.spectrum import Spectrum
from propagule.graph.views import View, views_of

# PageRank's α, and its steps.
DAMPING, STEPS = 0.85, 25


def number_views(graph: Graph) -> list[View]:
    """The graph's views and three more kinds: "sizes", the columns smoothed "far", and "everything" side by side."""
    return graph.derived(number_views, lambda: _views(graph))


def _views(graph: Graph) -> list[View]:
    views = list(views_of(graph))
    first = {view.kind: view for view in reversed(views)}
    wide = [view for view in views if view.kind in ("dense columns", "means")]
    bag = first["columns"].points if "columns" in first and sparse.issparse(first["columns"].points) else None
    if names := ["degrees"] * ("degrees" in first) + ["row lengths"] * (bag is not None):
        wide.append(View(" and ".join(names), "sizes", partial(_sizes, graph, first.get("degrees"), bag)))
        views.append(wide[-1])
    if "dense columns" not in first:  # In a bare network, the nodes' places stand in for their columns.
        places = partial(Spectrum(first["network"].edges).positions, 3)
        views.append(View("position in the network", "dense columns", places))
    if "smoothed" in first:
        views.append(View(first["smoothed"].name, "far", partial(_far, first["network"], first["smoothed"])))
    return [*views, View(first["all columns"].name, "everything", partial(_together, wide))]


def _together(views: list[View]) -> np.ndarray:
    return np.hstack([view.points for view in views]) if len(views) > 1 else views[0].points


def _sizes(graph: Graph, degrees: View | None, bag: sparse.csr_array | None) -> np.ndarray:
    """The degrees, PageRank with and against the arrows, and the number of words or items in a sparse row."""
    logs = [] if bag is None else [np.log1p(np.diff(bag.indptr))]
    for layer in graph.layers:
        if layer.outgoing is not None and layer.incoming is not None:
            logs += [_log_pagerank(layer.outgoing, layer.incoming), _log_pagerank(layer.incoming, layer.outgoing)]
    scaled = [((log - log.mean()) / log.std())[:, None] for log in logs if log.std() > 1e-4]
    return np.hstack([*scaled, np.zeros((len(graph), 1)) if degrees is None else degrees.points], dtype=np.float32)


def _log_pagerank(forth: Operator, back: Operator) -> np.ndarray:
    ranks, degrees = np.ones(forth.size), np.where(forth.degrees > 0, forth.degrees, 1)
    for _ in range(STEPS):
        ranks = 1 - DAMPING + DAMPING * back.product(ranks / degrees)
    return np.log(ranks)


def _far(network: View, smoothed: View) -> np.ndarray:
    return columns.smoothed(network.edges, columns.smoothed(network.edges, smoothed.points))
