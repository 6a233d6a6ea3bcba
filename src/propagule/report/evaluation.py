"""The page about an evaluation: the table, ROC curves and sweeps."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from propagule.evaluation.result import SETTING, Evaluation
from propagule.report.figures import MUTED, RULE, Picture, band, chart, colours, embed
from propagule.report.page import render

HEADINGS = {
    "accuracy": "Accuracy",
    "r2": "R²",
    "mean_error": "Mean error",
    "median_error": "Median error",
    "coverage": "Within the 90% interval",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "average_precision": "Average precision",
    "auc": "AUC",
    "tpr_at_1pct": "Found at 1% false",
    "tpr_at_5pct": "Found at 5% false",
    "recall_at_10": "Recall in top 10",
    "recall_at_100": "Recall in top 100",
    "recall_at_1000": "Recall in top 1,000",
}
# The false-positive rate up to which the ROC curves are drawn a second time, enlarged.
CORNER = 0.1
# The number of settings that get curves, and of panels in a sweep. The table holds every setting.
PANELS = 3


def write_evaluation(evaluation: Evaluation, *, title: str | None = None) -> str:
    """Make a page that compares methods.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.
    title
        What to call the data.

    Returns
    -------
    The HTML, as text.
    """
    frame = evaluation.to_frame()
    methods = frame["method"].unique()
    colour = dict(zip(methods, colours(len(methods)), strict=True))
    noun = {"labelling": "labels", "numbers": "values", "tags": "lists"}.get(evaluation.task, "seeds")
    # Only these are better for being higher.
    rising = [measure for measure in evaluation.measures if measure not in ("mean_error", "median_error", "coverage")]
    curves = _spaced(list(evaluation.roc().dropna(subset="tpr").groupby(SETTING, sort=False)))
    return render(
        "evaluation.html",
        title=title,
        evaluation=evaluation,
        headings={measure: HEADINGS[measure] for measure in evaluation.measures},
        colour=colour,
        noun=noun,
        settings=[
            (_describe(known, wrong, noun), lines.to_dict("records"), lines[rising].max().to_dict())
            for (known, wrong), lines in frame.groupby(SETTING, sort=False)
        ],
        curves=[(_describe(known, wrong, noun), _roc(points, colour)) for (known, wrong), points in curves],
        sweeps={
            swept: _sweep(frame, swept, evaluation.measures[0], noun, colour)
            for swept in SETTING
            if frame[swept].nunique() > 1
        },
    )


def _describe(known: float, wrong: float, noun: str) -> str:
    return f"{_amount('known', known, noun)}, {_amount('wrong', wrong, noun)}"


def _amount(setting: str, value: float, noun: str) -> str:
    if setting == "wrong":
        return f"{value:.0%} wrong" if value else "none made wrong"
    return f"{value:g} {_shown(noun)}" if value >= 1 else f"{value:.0%} shown"


def _shown(noun: str) -> str:
    return "shown" if noun in ("values", "lists") else "shown a class"


def _spaced(items: list) -> list:
    """The first, the middle and the last of more than PANELS items."""
    return items if len(items) <= PANELS else [items[0], items[len(items) // 2], items[-1]]


def _roc(points: pd.DataFrame, colour: dict[str, str]) -> Picture:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    whole, corner = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    for axes, limit in ((whole, 1), (corner, CORNER)):
        chart(axes, "False-positive rate" + ", enlarged" * (axes is corner), "True-positive rate")
        for method, line in points[points["fpr"] <= limit].groupby("method", sort=False):
            band(axes, line["fpr"], line["tpr"], line["tpr_std"], colour[method])
        axes.plot([0, limit], [0, limit], color=MUTED, linewidth=0.8, linestyle=":")
        axes.set(xlim=(0, limit), ylim=(0, min(axes.get_ylim()[1], 1.01)))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    whole.axvspan(0, CORNER, color=RULE, alpha=0.6, linewidth=0, zorder=0)
    return Picture(embed(figure))


def _sweep(frame: pd.DataFrame, swept: str, measure: str, noun: str, colour: dict[str, str]) -> Picture:
    (fixed,) = set(SETTING) - {swept}
    panels = _spaced(list(frame.sort_values(swept, kind="stable").groupby(fixed)))
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    ticks = sorted(frame[swept].unique())
    counts = swept == "known" and ticks[0] >= 1
    across = (
        f"{noun.capitalize()} {_shown(noun)}"
        if counts
        else f"Share of {noun} {'shown' if swept == 'known' else 'made wrong'}"
    )
    for axes, (value, lines) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True
    ):
        chart(axes, across, HEADINGS[measure]).label_outer()
        axes.set_title(_amount(fixed, value, noun).capitalize(), color=MUTED, fontsize=9.5)
        for method, line in lines.groupby("method", sort=False):
            band(axes, line[swept], line[measure], line[f"{measure}_std"], colour[method], marker="o")
        axes.set_xscale("log" if swept == "known" else "linear")
        axes.set_xticks(ticks, [f"{tick:g}" if counts else f"{tick:.0%}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    return Picture(embed(figure))
