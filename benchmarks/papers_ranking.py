"""Galstyan and Cohen's experiments: diffusion against the epidemic."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import propagule as pg
from benchmarks.datasets import load_graph
from benchmarks.papers_output import panels, save, show
from propagule.evaluation.measures import FALSE_POSITIVE_RATES
from propagule.evaluation.result import Evaluation
from propagule.report.figures import INK, MUTED, band, chart, colours

METHODS = ["diffusion", "epidemic"]
COLOUR = dict(zip(METHODS, colours(2), strict=True))
SIZES, SEEDS, GRAPHS = (200, 2000), 40, 20
# The paper prints no connectivities. These (z_aa, z_bb) and z_ab are fitted to the AUC values that it gives.
ROC_WITHIN, NOISE_WITHIN, BETWEEN = (5, 10), (5, 20), 5
OVERLAPS = {"low": BETWEEN, "moderate": 10, "high": 20}
RATIOS = np.arange(6)  # Wrong seeds for each right one.
WRONG = RATIOS / (RATIOS + 1)
ACROSS = "Wrong seeds per right one"


def planted(within, between, sizes=SIZES, methods=METHODS, wrong=0.0) -> Evaluation:
    """One evaluation, each of whose draws is made on a graph of its own."""
    parts = []
    for number in range(GRAPHS):
        graph, classes = pg.planted_graph(sizes, within, between, random_state=number)
        options = {"methods": methods, "known": SEEDS, "wrong": wrong, "draws": 1, "random_state": number}
        parts.append(pg.evaluate(graph, labels=classes, positive=0, **options))
    runs = pd.concat([part.runs.assign(draw=number) for number, part in enumerate(parts)], ignore_index=True)
    return replace(parts[0], runs=runs, curves=np.vstack([part.curves for part in parts]))


def roc() -> None:
    """Figure 1(a), with its inset."""
    evaluation = planted(ROC_WITHIN, BETWEEN)
    show(evaluation.to_frame().set_index("method")[["auc", "auc_std", "tpr_at_1pct", "tpr_at_5pct"]])
    diffusion, epidemic = (evaluation.curves[evaluation.runs["method"] == method] for method in METHODS)
    gaps = pd.DataFrame(epidemic - diffusion, columns=pd.Index(FALSE_POSITIVE_RATES, name="false-positive rate"))
    show(gaps[[gaps.mean().idxmax(), 0.05, 0.1, 0.3, 0.5]].agg(["mean", "std"]).T)
    print(f"Wilcoxon p at 5% false positives: {evaluation.compare('tpr_at_5pct')['p_value'].item():.1g}")
    figure, (left, right) = panels(1, 2)
    _curves(chart(left, "False-positive rate", "True-positive rate"), evaluation.roc())
    left.legend(frameon=False)
    band(chart(right, "False-positive rate", "Epidemic minus diffusion"), gaps.columns, gaps.mean(), gaps.std(), INK)
    right.set_xlim(0, 0.5)
    save(figure, "roc")


def noise() -> None:
    """Figure 1(b) at three overlaps, with the two predictors of the discussion section."""
    figure, axes = panels(2, 3, sharex=True, sharey="row")
    tables = {}
    for (overlap, between), top, bottom in zip(OVERLAPS.items(), axes[:3], axes[3:], strict=True):
        frame = planted(NOISE_WITHIN, between, wrong=WRONG).to_frame()
        _sweep(chart(top, "", "AUC"), frame).set_title(f"{overlap.capitalize()} overlap, z_ab = {between}", size=10)
        predicted = pd.DataFrame([predictors(NOISE_WITHIN, between, SEEDS * ratio) for ratio in RATIOS])
        chart(bottom, ACROSS, "Predictor")
        for name, method, style in zip(predicted, ["diffusion", *METHODS], ["--", ":", "--"], strict=True):
            bottom.plot(RATIOS, predicted[name], style, color=COLOUR[method], label=name)
        table = frame.pivot(index="wrong", columns="method", values="auc").reset_index(drop=True).join(predicted)
        tables[overlap] = table.loc[[0, 1, 5]].rename(index=lambda ratio: SEEDS * ratio)
    for panel in axes:
        panel.label_outer()
    axes[2].legend(frameon=False)
    axes[3].legend(frameon=False, fontsize=9)
    show(pd.concat(tables, names=["overlap", "wrong seeds"]))
    save(figure, "noise")


def predictors(within, between, wrong: int) -> dict[str, float]:
    """The discussion's predictors, from the exact distributions of a node's number of neighbouring seeds.

    p_SP is the chance that a node of A has at least as many as a node of B. The order-statistic predictor is the same
    for the largest count in each class, at the first step.
    """
    counts = np.arange(SEEDS + wrong + 1)
    in_a, in_b, across = within[0] / SIZES[0], within[1] / SIZES[1], between / SIZES[1]
    a, b = (
        np.convolve(stats.binom.pmf(counts, SEEDS, right), stats.binom.pmf(counts, wrong, other))[: len(counts)]
        for right, other in ((in_a, across), (across, in_b))
    )
    largest_a = np.diff(a.cumsum() ** (SIZES[0] - SEEDS), prepend=0)
    return {
        "p_SP": a @ b.cumsum(),
        "p_SP, ties halved": a @ (b.cumsum() - b / 2),
        "order statistic": largest_a @ b.cumsum() ** (SIZES[1] - wrong),
    }


def sizes() -> None:
    """Class B grows, while the mean degrees inside the classes and from A to B stay as they are."""
    frames = {
        size: planted(ROC_WITHIN, BETWEEN, (SIZES[0], size)).to_frame().set_index("method")
        for size in (200, 600, 2000, 6000, 20_000)
    }
    table = pd.concat(frames, names=["nodes in B"])[["auc", "average_precision"]].unstack()
    show(table.set_axis([", ".join(column) for column in table.columns], axis=1))


def threshold() -> None:
    """Diffusion's AUC at other thresholds, and how far its order is from that at 0.9."""
    levels = [0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]
    methods = {str(level): {"method": "diffusion", "threshold": level} for level in levels}
    table = planted(ROC_WITHIN, BETWEEN, methods=methods).to_frame().set_index("method")[["auc", "tpr_at_5pct"]]
    correlations = []
    for number in range(GRAPHS):
        graph, _ = pg.planted_graph(SIZES, ROC_WITHIN, BETWEEN, random_state=number)
        scores = {name: pg.rank(graph, range(SEEDS), **options).scores[SEEDS:] for name, options in methods.items()}
        correlations.append(pd.DataFrame(scores).corr("spearman")["0.9"])
    show(table.assign(**{"Spearman with 0.9": np.mean(correlations, axis=0)}).T.rename_axis("threshold"))


def cora(data: Path) -> None:
    """Both experiments on each topic, in the largest component."""
    folder = data / "graphs" / "cora_full_ml"
    dataset = load_graph(folder)
    topics = sorted(pd.read_csv(folder / "labels.csv.gz")["label"].unique())
    graph, labels = dataset.graph(), np.array(topics)[dataset.truth]
    print(graph, end="\n\n")
    # The planted experiment's seeds, once as a count and once as a share of the class.
    options = {"methods": METHODS, "known": [SEEDS, SEEDS / SIZES[0]], "wrong": WRONG, "draws": GRAPHS}
    figure, axes = panels(2, len(topics), sharey="row")
    rows = {}
    for topic, top, bottom in zip(topics, axes[: len(topics)], axes[len(topics) :], strict=True):
        evaluation = pg.evaluate(graph, labels=labels, positive=topic, **options)
        frame, name = evaluation.to_frame(), topic.replace("_", " ")
        points = evaluation.roc().query(f"known == {SEEDS} and wrong == 0 and fpr <= 0.3")
        _curves(chart(top, "False positives", "True positives"), points)
        top.set_title(name.replace(" ", "\n"), size=9, color=MUTED)
        _sweep(chart(bottom, "Wrong per right", "AUC"), frame[frame["known"] == SEEDS])
        for known, lines in frame.groupby("known", sort=False):
            clean, noisy = (lines[lines["wrong"] == wrong] for wrong in WRONG[[0, -1]])
            columns = {
                "AUC": clean["auc"],
                "found at 5% false": clean["tpr_at_5pct"],
                "AUC, 5 wrong per right": noisy["auc"],
                "AUC lost": clean["auc"].to_numpy() - noisy["auc"].to_numpy(),
            }
            seeds = f"{known:g}" if known >= 1 else f"{known:.0%}"
            rows[name, seeds] = {column: "{:.3f} / {:.3f}".format(*values) for column, values in columns.items()}
    for panel in {*axes} - {axes[0], axes[len(topics)]}:
        panel.set_ylabel("")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    show(pd.DataFrame(rows).T.rename_axis(["topic", "right seeds"]))
    save(figure, "cora")


def _curves(axes, points: pd.DataFrame) -> None:
    for method, line in points.groupby("method"):
        band(axes, line["fpr"], line["tpr"], line["tpr_std"], COLOUR[method], label=method)


def _sweep(axes, frame: pd.DataFrame):
    for method, line in frame.groupby("method"):
        band(axes, RATIOS, line["auc"], line["auc_std"], COLOUR[method], label=method, marker="o")
    return axes
