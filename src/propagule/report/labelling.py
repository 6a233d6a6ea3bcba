"""The page about a labelling: a map, the classes, the doubtful labels and the least certain rows."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array

from propagule.api.labelling import Labelling
from propagule.graph.graph import Graph
from propagule.ids import locate
from propagule.report.embedding import describe, lay_out
from propagule.report.figures import ALERT, INK, MUTED, Picture, canvas, colours, embed, fit, place
from propagule.report.page import Captions, evidence, lowest, render, text, trust_by_row

# More points than this add ink and time, but no information.
MAP_ROWS = 3000
LISTED_CLASSES = 120
# With more classes than this their names would hide the map, so it shows their numbers in the list.
NAMED_CLASSES = 20
UNANSWERED = "#c3c9d1"
# The clusters with no label that are listed, and the typical nodes that stand for each.
CLUSTERS, TYPICAL = 7, 3


def write_labelling(
    graph: Graph, labelling: Labelling, *, names: Any = None, rows: pd.DataFrame | None = None, title: str | None = None
) -> str:
    """Make a page about a result of `classify`.

    Parameters
    ----------
    graph, labelling
        The graph, and the result on it.
    names, rows
        Display names, and a frame of the nodes' own columns. Both are in node order.
    title
        What to call the data.

    Returns
    -------
    The HTML, as text.
    """
    captions = Captions.of(graph, labelling.nodes, names, rows)
    codes = pd.Index(labelling.classes, dtype=object, tupleize_cols=False).get_indexer(labelling.labels)
    trust = trust_by_row(graph.nodes, labelling.trust)
    classes = _classes(labelling, codes)
    inferred = np.flatnonzero(~labelling.given & (codes >= 0))
    doubtful = lowest(trust, locate(graph.nodes, list(labelling.likelier)))
    unsure = lowest(labelling.confidence, inferred)
    rivals = labelling.probabilities[unsure]
    rivals[np.arange(len(unsure)), codes[unsure]] = -1
    lines = classes.sort_index().to_dict("records")
    by_label = {line["label"]: line for line in lines}
    clusters = [locate(graph.nodes, ids) for ids in labelling.novel_clusters[:CLUSTERS]]
    return render(
        "labelling.html",
        title=title,
        method=labelling.method,
        accuracy=labelling.accuracy,
        caution=labelling.caution,
        views=evidence(labelling.evidence),
        cluster_count=len(labelling.novel_clusters),
        novel=sum(map(len, labelling.novel_clusters)),
        clusters=[
            entry
            for letter, rows in zip(ascii_uppercase, clusters, strict=False)
            for entry in _typical(labelling, captions, letter, rows)
        ],
        size=len(codes),
        given=int(labelling.given.sum()),
        inferred=len(inferred),
        judged=bool(labelling.trust),
        doubted=len(labelling.likelier),
        columns=captions.columns,
        class_count=len(classes),
        classes=classes.head(LISTED_CLASSES).to_dict("records"),
        numbered=len(classes) > NAMED_CLASSES,
        mapped=min(MAP_ROWS, len(codes)),
        unanswered=UNANSWERED,
        picture=_map(graph, labelling, codes, classes, doubtful, clusters),
        doubtful=captions.entries(
            doubtful,
            label=[lines[code] for code in codes[doubtful]],
            likelier=[by_label[labelling.likelier[node]] for node in graph.nodes[doubtful]],
            trust=trust[doubtful],
        ),
        unsure=captions.entries(
            unsure,
            label=[lines[code] for code in codes[unsure]],
            rival=[lines[code] for code in rivals.argmax(axis=1)],
            confidence=labelling.confidence[unsure],
        ),
    )


def _typical(labelling: Labelling, captions: Captions, letter: str, rows: np.ndarray) -> list[dict[str, Any]]:
    """The table's lines for a cluster with no label."""
    assert labelling.novelty is not None
    first = rows[:TYPICAL]
    names = [f"{letter}, of {len(rows):,} nodes"] * len(first)
    return captions.entries(first, cluster=names, label=labelling.labels[first], novelty=labelling.novelty[first])


def _classes(labelling: Labelling, codes: np.ndarray) -> pd.DataFrame:
    """One line a class, largest first, indexed by its column in the probabilities."""
    width, answered = len(labelling.classes), codes >= 0
    inferred = answered & ~labelling.given
    classes = pd.DataFrame(
        {
            "label": pd.Series(list(labelling.classes), dtype=object),
            "size": np.bincount(codes[answered], minlength=width),
            "given": np.bincount(codes[labelling.given], minlength=width),
        }
    ).sort_values("size", ascending=False, kind="stable")
    confidence = pd.Series(labelling.confidence[inferred]).groupby(codes[inferred]).mean()
    return classes.assign(number=np.arange(1, width + 1), colour=colours(width), confidence=confidence)


def _map(
    graph: Graph,
    labelling: Labelling,
    codes: np.ndarray,
    classes: pd.DataFrame,
    doubtful: np.ndarray,
    clusters: list[np.ndarray],
) -> Picture:
    generator = np.random.default_rng(0)
    # A cluster with no label is drawn as one more class.
    codes, width = codes.copy(), len(classes)
    for number, members in enumerate(clusters):
        codes[members[~labelling.given[members]]] = width + number
    # Sampling by the square root of a class's size keeps the small classes in view.
    keys = generator.random(len(codes)) * np.sqrt(np.bincount(codes + 1))[codes + 1]
    keys[lowest(keys, np.flatnonzero(labelling.given), MAP_ROWS // 10)] = -1
    keys[doubtful] = -2
    rows = lowest(keys, np.arange(len(codes)), MAP_ROWS)
    codes, given = codes[rows], labelling.given[rows]
    points = np.hstack(
        [describe(graph, rows, generator), _leanings(labelling.probabilities[rows] * (codes < width)[:, None])]
    )
    area = float(np.clip(30_000 / len(rows), 11, 70))
    spots = fit(lay_out(points, generator), gap=1.45 * area**0.5)

    paints = to_rgba_array([*classes["colour"].sort_index(), *[MUTED] * len(clusters), UNANSWERED])[codes]
    paints[:, 3] = np.where(codes < 0, 0.7, 0.25 + 0.7 * labelling.confidence[rows].clip(0, 1))
    novel = codes >= width
    ringed = np.isin(rows, doubtful)
    figure, axes = canvas()
    x, y = spots.T
    plain = ~given & ~novel
    axes.scatter(x[plain], y[plain], s=area, color=paints[plain], linewidths=0)
    axes.scatter(x[novel], y[novel], s=area * 0.7, facecolors="none", edgecolors=MUTED, linewidths=0.6)
    axes.scatter(x[given], y[given], s=area * 1.2, color=paints[given, :3], edgecolors=INK, linewidths=0.6)
    axes.scatter(x[ringed], y[ringed], s=area * 2 + 70, facecolors="none", edgecolors=ALERT, linewidths=1.3)

    listed = classes.head(LISTED_CLASSES)
    listed = listed[listed.index.isin(codes)]
    tags = [
        {"text": text(label, 28) if len(classes) <= NAMED_CLASSES else str(number), "title": label, "colour": colour}
        for label, number, colour in zip(listed["label"], listed["number"], listed["colour"], strict=True)
    ]
    unlabelled = np.unique(codes[novel])
    names = [f"No label: {ascii_uppercase[code - width]}" for code in unlabelled]
    tags = [{"text": name, "title": name, "colour": MUTED} for name in names] + tags
    centres = np.array([_densest(spots[codes == code]) for code in [*unlabelled, *listed.index]])
    # A tag would sooner cover several plain given labels than one doubtful one.
    avoid = spots.repeat(given + 10 * ringed, axis=0)
    return Picture(embed(figure), place(centres, tags, (0, 14, -14, 26, -26), avoid))


def _leanings(probabilities: np.ndarray) -> np.ndarray:
    """Which way each row leans, however faintly, with a step towards its likeliest class so that classes gather."""
    leanings = probabilities - probabilities.mean(axis=1, keepdims=True)
    leanings /= np.linalg.norm(leanings, axis=1, keepdims=True) + 1e-30
    leanings[np.arange(len(leanings)), leanings.argmax(axis=1)] += 0.4 * probabilities.any(axis=1)
    return 0.7 * leanings


def _densest(spots: np.ndarray) -> np.ndarray:
    """The spot with the most company. A class in two parts has its mean in neither."""
    some = spots[:300]
    return some[np.exp(-((some[:, None] - some) ** 2).sum(axis=2) / 50**2).sum(axis=1).argmax()]
