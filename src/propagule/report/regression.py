"""The page about predicted numbers: how well hidden values came back, the doubtful ones, and the least certain."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from propagule.api.regress import Regression
from propagule.api.result import DOUBT
from propagule.engine.sampling import sample_rows
from propagule.graph.graph import Graph
from propagule.report.figures import ALERT, MUTED, PALETTE, Picture, chart, embed
from propagule.report.page import Captions, evidence, lowest, render, trust_by_row

# More points than this add ink and time, but no information.
POINTS = 2000
# More would push the numbers off the page.
OWN_COLUMNS = 3


def write_regression(
    graph: Graph, result: Regression, *, names: Any = None, rows: pd.DataFrame | None = None, title: str | None = None
) -> str:
    """Make a page about a result of `regress`.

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
    if captions.rows is not None:
        captions = replace(captions, rows=captions.rows.iloc[:, :OWN_COLUMNS])
    inferred, widths = np.flatnonzero(~result.given & ~np.isnan(result.values)), result.high - result.low
    doubtful, unsure = lowest(trust, np.flatnonzero(trust < DOUBT)), lowest(-widths, inferred)
    typical = np.median(np.abs(result.values - result.expected)[result.given])
    # Two digits of the typical error are all that mean anything.
    digits = int(np.clip(1 - np.floor(np.log10(typical or 1)), 0, 15))

    def written(values: np.ndarray) -> list[str]:
        return [f"{value:,.{digits}f}" if abs(value) < 1e15 else f"{value:.3g}" for value in values]

    return render(
        "regression.html",
        title=title,
        size=len(trust),
        given=len(result.trust),
        inferred=len(inferred),
        doubted=len(result.doubted),
        r2=result.r2,
        typical=written(np.array([typical]))[0],
        picture=_picture(result, trust, inferred),
        evidence=evidence(result.evidence),
        columns=captions.columns,
        doubtful=captions.entries(
            doubtful,
            value=written(result.values[doubtful]),
            expected=written(result.expected[doubtful]),
            trust=trust[doubtful],
        ),
        unsure=captions.entries(
            unsure,
            value=written(result.values[unsure]),
            low=written(result.low[unsure]),
            high=written(result.high[unsure]),
        ),
    )


def _picture(result: Regression, trust: np.ndarray, inferred: np.ndarray) -> Picture:
    """Given against expected values, and the spread of both. A value far off the scale is drawn at its edge."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    sound, doubtful = np.flatnonzero(trust >= min(DOUBT, np.nanmax(trust))), np.flatnonzero(trust < DOUBT)
    seen = np.r_[result.values[sound], result.values[inferred], result.expected[result.given]]
    low, high = seen.min(), seen.max()
    room = (high - low) / 10
    chart(left, "Predicted when hidden", "Given value")
    left.plot([low, high], [low, high], color=MUTED, linewidth=0.8, linestyle=":")
    for rows, colour in (sound, PALETTE[0]), (doubtful, ALERT):
        rows = rows[sample_rows(len(rows), POINTS)]
        values = result.values[rows].clip(low - room, high + room)
        left.scatter(result.expected[rows], values, s=18, color=colour, alpha=0.7, linewidths=0, zorder=3)
    chart(right, "Value", "Share of nodes")
    for rows, colour in (sound, PALETTE[0]), (inferred, PALETTE[1]):
        shares = np.full(len(rows), 1 / max(len(rows), 1))
        right.hist(result.values[rows], 30, (low, high), weights=shares, color=colour, alpha=0.55, zorder=3)
    return Picture(embed(figure))
