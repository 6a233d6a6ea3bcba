"""The page about predicted tags: how well each tag comes back, the surest new tags, and the doubtful lists."""

from typing import Any

import numpy as np
import pandas as pd

from propagule.api.result import DOUBT
from propagule.api.tag import Tagging
from propagule.evaluation.measures import Curve
from propagule.graph.graph import Graph
from propagule.ids import locate
from propagule.report.page import Captions, evidence, lowest, render, trust_by_row

LISTED_TAGS = 60


def write_tagging(
    graph: Graph, result: Tagging, *, names: Any = None, rows: pd.DataFrame | None = None, title: str | None = None
) -> str:
    """Make a page about a result of `tag`.

    Parameters
    ----------
    graph, result
        The graph, and the result on it.
    names, rows
        Display names, and a frame of the nodes' own columns. Both are in node order.
    title
        What to call the data.

    Returns
    -------
    The HTML, as text.
    """
    captions, trust = Captions.of(graph, result.nodes, names, rows), trust_by_row(graph.nodes, result.trust)
    best, held, marks = result.probabilities.max(axis=1), result.model.blend.held, result.marks[result.given]
    others, counts = ~result.given & (best > 0), marks.sum(axis=0)
    tags = [
        {
            "name": result.classes[code],
            "given": counts[code],
            "likely": result.marks[others, code].sum(),
            "expected": round(result.probabilities[others, code].sum(dtype=float)),
            "rate": counts[code] / len(marks),
            "precision": Curve.of(held[:, code], marks[:, code]).average_precision() if counts[code] > 1 else None,
        }
        for code in np.argsort(-counts, kind="stable")[:LISTED_TAGS]
    ]
    surest, doubtful = lowest(-best, np.flatnonzero(others)), lowest(trust, np.flatnonzero(trust < DOUBT))
    lacking = locate(graph.nodes, list(result.missing))

    def listed(some: np.ndarray) -> list[dict[str, Any]]:
        missing = [_joined(result.missing.get(node, [])) for node in graph.nodes[some]]
        return captions.entries(
            some, tags=[_joined(result.tags[row]) for row in some], missing=missing, trust=trust[some]
        )

    return render(
        "tagging.html",
        title=title,
        given=len(marks),
        tagged=int(result.marks[others].any(axis=1).sum()),
        others=int(others.sum()),
        unanswered=int((best == 0).sum()),
        doubted=len(result.doubted),
        tag_count=len(counts),
        tags=tags,
        evidence=evidence(result.evidence),
        columns=captions.columns,
        surest=captions.entries(
            surest, tag=result.classes[result.probabilities[surest].argmax(axis=1)], confidence=best[surest]
        ),
        doubtful=listed(doubtful),
        lacking=listed(lowest(-trust, lacking[trust[lacking] >= DOUBT])),
    )


def _joined(tags: list[Any]) -> str:
    return "; ".join(map(str, tags))
