"""The public function for choosing what to label next."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from propagule.api.known.leaks import without_leaks
from propagule.api.known.tasks import given_for
from propagule.api.known.values import GivenValues
from propagule.engine.protocol import Engine
from propagule.engine.sampling import sample_rows
from propagule.engine.threads import serial_blas
from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.graph.views import default_edges, neighbour_edges
from propagule.ids import locate
from propagule.model.targets.classes.given import Given
from propagule.neighbours.cohesive import cohesive
from propagule.neighbours.copies import past_copies
from propagule.neighbours.space import Space
from propagule.progress import quietly, stage
from propagule.suggestion.cover import cover
from propagule.suggestion.doubt import doubt
from propagule.suggestion.likeness import likeness_vectors

# Unlabelled rows that stand for a larger table, which spares it the search for every row's neighbours.
TABLE_SAMPLE = 20_000
# Regions for each label, counting those asked for. Accuracy is flat from about 1 to 3.
REGIONS = 2


def suggest(
    graph: Graph, labels: Any, count: int, *, skip: Iterable[Hashable] = (), task: str | None = None
) -> list[Hashable]:
    """Choose the unlabelled nodes whose labels would teach most.

    They are typical of regions that have no label yet or where the classes meet, and unlike each other.

    Parameters
    ----------
    graph
        The nodes, with their edges or their columns or both.
    labels
        As for `classify`, `regress` or `tag`, but they may be None, empty or of one class.
    count
        The number of nodes to choose.
    skip
        Ids that are never chosen.
    task
        What the labels are: "classes", "numbers" or "tags". By default classes, unless `classify` would refuse them.

    Returns
    -------
    The ids, the most useful first.
    """
    given = given_for(checked(graph, keyed=[labels], listed=[skip]).nodes, {} if labels is None else labels, task)
    allowed = _allowed(graph, given.rows, skip, count)
    if not count:
        return []
    codes = np.zeros_like(given.rows)  # Numbers and tags have no borders to seek, so every region counts alike.
    if len(given.rows) and isinstance(given, Given):
        graph, codes = without_leaks(graph, given.rows, given.codes, given.classes), given.codes
    elif len(given.rows) and not isinstance(given, Given):
        graph = given.guarded(graph)
    labelled, rows = given.rows, np.arange(len(graph))
    engines: list[Engine] = [default_edges(graph)] if graph.layers else []
    if graph.features is not None and (engines or len(graph) <= TABLE_SAMPLE):
        engines.append(neighbour_edges(graph))
    elif graph.features is not None:
        kept = sample_rows(len(labelled), TABLE_SAMPLE)
        labelled, codes = labelled[kept], codes[kept]
        allowed = allowed[sample_rows(len(allowed), max(TABLE_SAMPLE, 2 * count))]
        rows = np.union1d(labelled, allowed)
        labelled, allowed = np.searchsorted(rows, labelled), np.searchsorted(rows, allowed)
        engines.append(cohesive(past_copies(Space(graph.features.compact.points[rows])).neighbours))
    with stage("Choosing what to label"), quietly(), serial_blas():
        chosen = _choose(engines, labelled, codes, allowed, int(count), hubs=not isinstance(given, GivenValues))
    return graph.nodes[rows[chosen]].tolist()


def _choose(
    engines: list[Engine], labelled: np.ndarray, codes: np.ndarray, allowed: np.ndarray, count: int, hubs: bool
) -> np.ndarray:
    """Where there are both edges and features, each has an equal say.

    Well-connected nodes are preferred if `hubs` is set. For numbers they would leave out the two ends of the range.
    """
    engines = [engine for engine in engines if engine.entries]
    if not engines:
        return allowed[sample_rows(len(allowed), count)]
    need = np.mean([doubt(engine, labelled, codes) for engine in engines], axis=0)
    degrees = np.mean([engine.degrees / engine.degrees.mean() for engine in engines], axis=0)
    degrees = degrees if hubs else np.sign(degrees)
    views = [likeness_vectors(engine, REGIONS * (len(labelled) + count)) for engine in engines]
    vectors = views[0] if len(views) == 1 else np.hstack(views) / 2**0.5
    return cover(vectors, engines[-1].components, degrees, need, labelled, allowed, count)


def _allowed(graph: Graph, labelled: np.ndarray, skip: Iterable[Hashable], count: int) -> np.ndarray:
    """The rows that may be suggested, of which there must be `count`."""
    if not isinstance(count, Integral) or isinstance(count, bool) or count < 0:
        raise InputError(f"count is the number of nodes to suggest, so it cannot be {count!r}.")
    skipped = locate(graph.nodes, [skip] if isinstance(skip, str) else skip)
    free = np.ones(len(graph), bool)
    free[labelled] = free[skipped[skipped >= 0]] = False
    # Someone who has labelled only accounts does not want to be asked about devices.
    if graph.sides is not None and len(sides := np.unique(graph.sides[labelled])) == 1:
        free &= graph.sides == sides[0]
    elif graph.sides is not None and graph.features is not None and (free & ~graph.features.blank).sum() >= count:
        free &= ~graph.features.blank
    if count > free.sum():
        raise InputError(
            f"Only {free.sum():,} nodes are left to label, so {count:,} cannot be suggested. Ask for fewer."
        )
    return np.flatnonzero(free)
