"""The ways in which the default methods see a graph. A view knows no labels, and is built once, when first read.

| Kind | Holds | One view for |
|---|---|---|
| network | edges | All layers together, with their weights and without |
| layer | edges | Each of several layers |
| two steps | edges | Each directed layer: between nodes that share a source or a target |
| opposed | edges | The same, for an undirected layer that joins unlike nodes |
| nearest rows | edges | The table: each row's nearest neighbours |
| columns | points | The table as it is encoded, perhaps sparse |
| components | points | The same, dense and at most 64 wide |
| attributes | points | Its named numbers and categories, without text or embeddings, and where their gaps are |
| means | points | The mean of a node's neighbours' components, in each layer and direction |
| smoothed | points | The mean of the components over a short walk |
| degrees | points | A node's degrees in every layer and direction, and its neighbours' |
| spectral | points | The leading singular vectors of the network |
| all columns | points | The dense ones side by side |
| measures | points | For trees: the attributes or, where there are both edges and columns, all columns |
| bare degrees | points | The degrees, where there are no columns |
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.combination import combine
from propagule.engine.protocol import Engine
from propagule.engine.sampling import signatures
from propagule.engine.shared import sharing_ends
from propagule.graph import columns
from propagule.graph.graph import Graph
from propagule.graph.layers import Layer

# The powers of ten that degrees may span.
MOST_DIGITS = 12


@dataclass(frozen=True, eq=False)
class View:
    """`name` is what `evidence` calls it. `build` gives its edges or its points, whichever its `kind` has."""

    name: str
    kind: str
    build: Callable[[], Any]
    neighbours: "View | None" = None  # The edges between the nearest of these points, if there is such a view.
    kept: dict[Any, Any] = field(default_factory=dict)  # Work that members do on it without labels, for later fits.

    @cached_property
    def edges(self) -> Engine:
        return self.build()

    @cached_property
    def points(self) -> Any:
        """Float32, with a row for each node."""
        return self.build()

    def as_kind(self, kind: str) -> "View":
        """The same points, for the members that read another `kind` of view."""
        return View(self.name, kind, partial(getattr, self, "points"))


def views_of(graph: Graph) -> list[View]:
    """Every view that `graph` offers."""
    return graph.derived(views_of, lambda: _views(graph))


def class_views(graph: Graph, rows: np.ndarray) -> list[View]:
    """Every view for classes labelled at `rows`, with some that take too much work to offer to other targets."""
    views = views_of(graph) + graph.derived(_related_views, lambda: _related_views(graph))
    opposed = graph.derived(_opposed_views, lambda: _opposed_views(graph))
    # To labels that all lie on one side, such as the buyers, plain walks already show the shared neighbours.
    return views + [view for view, sides in opposed if abs(sides[rows].sum()) < 0.95 * abs(sides[rows]).sum()]


def _opposed_views(graph: Graph) -> list[tuple[View, np.ndarray]]:
    """Where an undirected layer joins unlike nodes, those that share neighbours are alike. Each has its sides."""
    layers = [layer for layer in graph.layers if layer.outgoing is None and not layer.link and layer.edges.entries]
    steps = [_steps(layer)[0] for layer in layers]
    shared = [partial(sharing_ends, step.plain, step.back) for step in steps]
    return [
        (View(f"{step.name}, shared neighbours", "opposed", edges), columns.opposed_sides(step))
        for step, edges in zip(steps, shared, strict=True)
    ]


def _related_views(graph: Graph) -> list[View]:
    """The table again without the columns that have nothing to do with any other, which only blur its distances."""
    features = graph.features
    if features is None or [block.kind for block in features.blocks] not in (["number"], ["embedding"]):
        return []
    related = columns.related(features.points)
    if not 1 < related.sum() < 0.75 * len(related):
        return []
    return _spaces("related columns", type(features)(None, np.ascontiguousarray(features.points[:, related])))


def default_edges(graph: Graph) -> Engine:
    """All layers together or, where there are none, the edges between neighbouring rows."""
    return next(view for view in views_of(graph) if view.kind in ("network", "nearest rows")).edges


def neighbour_edges(graph: Graph) -> Engine:
    """The edges between neighbours in the compact space of a graph that has features."""
    return next(view for view in views_of(graph) if view.kind == "nearest rows").edges


def node_keys(graph: Graph) -> np.ndarray:
    """A number for each node by which to put labels in order, whatever the order of the nodes."""
    return graph.derived(node_keys, lambda: signatures(default_edges(graph)))


def _views(graph: Graph) -> list[View]:
    layers = [layer for layer in graph.layers if layer.edges.entries] or list(graph.layers[:1])
    networks = _networks(layers)
    views = list(networks)
    if len(layers) > 1:
        views += [View(layer.name, "layer", partial(_plain, layer, layer.edges)) for layer in layers]
    steps = [step for layer in layers for step in _steps(layer)]
    for step in [step for step in steps if step.plain is not step.back][::2]:
        name = step.name.replace(", outgoing", ", shared sources and targets")
        views.append(View(name, "two steps", partial(sharing_ends, step.plain, step.back)))
    wide: list[View] = []
    if graph.features is not None and graph.features.points.shape[1]:
        views += (table := _table_views(graph.features))
        components = next(view for view in table if view.kind == "components")
        wide.append(View("columns", "dense columns", partial(_dense, graph.features, bool(layers))))
        for step in steps:
            wide.append(View(f"columns over {step.name}", "means", partial(_means, step, components)))
        for network in networks:
            views.append(View(f"columns over {network.name}", "smoothed", partial(_smoothed, network, components)))
    if layers:
        wide.append(View("degrees", "degrees", partial(columns.degrees, steps)))
        views.append(View("position in the network", "spectral", partial(columns.spectral, steps)))
    name = wide[0].name if len(wide) == 1 else "all columns and degrees"
    views += [*wide, everything := View(name, "all columns", partial(_side_by_side, wide))]
    if not layers:
        return views + [view.as_kind("measures") for view in views if view.kind == "attributes"]
    return [*views, everything.as_kind("measures" if len(wide) > 1 else "bare degrees")]


def _table_views(features: Any) -> list[View]:
    """Text and embeddings are also seen apart from the other columns, which might drown them."""
    attributes = [block.axes for block in features.blocks if block.kind in ("number", "category")]
    tables = {"columns": features}
    if len(features.blocks) > 1:
        apart = [block for block in features.blocks if block.kind not in ("number", "category")]
        tables |= {
            f"{block.kind} in {block.name}": type(features)(None, _taken(features, [block.axes])) for block in apart
        }
    views = [view for name, table in tables.items() for view in _spaces(name, table)]
    if attributes:
        views.append(View("columns", "attributes", partial(_attributes, features, attributes)))
    return views


def _spaces(name: str, table: Any) -> list[View]:
    nearest = View("nearest rows" if name == "columns" else name, "nearest rows", partial(_nearest_rows, table))
    components = View(name, "components", partial(_components, table), nearest)
    return [nearest, components, View(name, "columns", partial(getattr, table, "points"))]


def _taken(features: Any, axes: list[slice]) -> Any:
    """Some columns of the points."""
    places = np.r_[*axes]
    taken = features.points if len(places) == features.points.shape[1] else features.points[:, places]
    return taken if sparse.issparse(taken) else np.ascontiguousarray(taken)


def _attributes(features: Any, axes: list[slice]) -> np.ndarray:
    taken, gaps = _taken(features, axes), features.gap_flags()
    taken = taken.toarray() if sparse.issparse(taken) else taken
    return np.hstack([taken, gaps]) if gaps.size else taken


def _networks(layers: list[Layer]) -> list[View]:
    """Weights may be amounts that say nothing of likeness, so uneven ones are also left off."""
    if not layers:
        return []
    name = layers[0].name if len(layers) == 1 else "all layers"
    views = [View(name, "network", partial(_together, layers, True))]
    if any(not layer.link and _uneven(layer.edges) for layer in layers):
        views.append(View(f"{name}, unweighted", "network", partial(_together, layers, False)))
    return views


def _uneven(engine: Engine) -> bool:
    """Whether the weights leave under half of the edges' worth, by Kish's effective size. Milder ones change little."""
    return engine.weighted and engine.degrees.sum() ** 2 < engine.entries * engine.mapped(np.square).degrees.sum() / 2


def _together(layers: list[Layer], weighted: bool) -> Engine:
    """Each layer weighs 1 at a typical node that it touches, however many edges it has. Links come in that unit."""
    engines = [_tempered(layer.edges) if weighted else _plain(layer, layer.edges) for layer in layers]
    if len(engines) == 1:
        return engines[0]
    typical = [engine.degrees[engine.degrees > 0].mean() for engine in engines]
    return combine(engines, [1 if layer.link else 1 / degree for layer, degree in zip(layers, typical, strict=True)])


def _tempered(engine: Engine) -> Engine:
    """The same edges, with a root taken of weights so far apart that float32 would lose the light ones."""
    degrees = engine.degrees[engine.degrees > 0]
    digits = np.ptp(np.log10(degrees)) if len(degrees) else 0
    return engine.reweighted(MOST_DIGITS / digits) if digits > MOST_DIGITS else engine


def _steps(layer: Layer) -> list[columns.Step]:
    if layer.outgoing is None or layer.incoming is None:
        plain = _plain(layer, layer.edges)
        return [columns.Step(layer.name, layer.edges, plain, plain)]
    outgoing, incoming = _plain(layer, layer.outgoing), _plain(layer, layer.incoming)
    return [
        columns.Step(f"{layer.name}, outgoing", layer.outgoing, outgoing, incoming),
        columns.Step(f"{layer.name}, incoming", layer.incoming, incoming, outgoing),
    ]


def _plain(layer: Layer, edges: Any) -> Any:
    """Edges of this layer without the user's weights. Those of links stay, since they discount common values."""
    return edges.reweighted(0) if edges.weighted and not layer.link else edges


def _nearest_rows(features: Any) -> Engine:
    from propagule.neighbours.cohesive import cohesive  # Ranking an edge list needs none of it.

    return cohesive(features.compact.neighbours)


def _components(features: Any) -> np.ndarray:
    return features.compact.points


def _dense(features: Any, narrow: bool) -> np.ndarray:
    points = features.points
    return features.compact.points if sparse.issparse(points) or (narrow and points.shape[1] > 128) else points


def _means(step: columns.Step, view: View) -> np.ndarray:
    return columns.means(step.plain, view.points)


def _smoothed(network: View, view: View) -> np.ndarray:
    return columns.smoothed(network.edges, view.points)


def _side_by_side(views: list[View]) -> np.ndarray:
    return views[0].points if len(views) == 1 else np.hstack([view.points for view in views])
