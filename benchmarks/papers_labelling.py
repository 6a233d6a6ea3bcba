"""Choi and Shin's experiments: single or ensemble, original or sharpened."""

from itertools import product

import pandas as pd
from sklearn.datasets import make_moons

import propagule as pg
from benchmarks.datasets import SSL_BOOK, ssl_book
from benchmarks.papers_output import panels, save, show
from propagule.evaluation.result import wilcoxon
from propagule.report.figures import chart, colours

NEIGHBOURS, MUS = (3, 5, 10, 20, 30), (0.01, 0.1, 1, 10, 100, 1000)
KINDS = {"original": "laplacian", "sharpened": "sharpened"}
METHODS = {
    f"single {kind}/{k}/{mu}": {"method": method, "n_neighbors": k, "mu": mu}
    for (kind, method), k, mu in product(KINDS.items(), NEIGHBOURS, MUS)
} | {f"ensemble {kind}": {"method": "ensemble", "sharpen": kind == "sharpened"} for kind in KINDS}
# The paper does not say how noisy its moons are.
MOON_NOISE = 0.15
# Table 1's single original and sharpened ensemble at 10 and at 100 labels.
PUBLISHED = {
    "Digit1": {10: (0.89, 0.93), 100: (0.97, 0.99)},
    "USPS": {10: (0.65, 0.68), 100: (0.87, 0.97)},
    "BCI": {10: (0.50, 0.50), 100: (0.53, 0.56)},
    "g241c": {10: (0.55, 0.56), 100: (0.63, 0.65)},
    "g241n": {10: (0.55, 0.56), 100: (0.63, 0.65)},
}


def areas(graph, labels, **protocol) -> pd.DataFrame:
    """The AUC of each method (columns) in each draw (rows)."""
    runs = pg.evaluate(graph, labels=labels, methods=METHODS, **protocol).runs
    return runs.pivot(index="draw", columns="method", values="auc")[list(METHODS)]


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """The same, with each kind's 30 single settings averaged."""
    return table.T.groupby(lambda name: name.split("/")[0], sort=False).mean().T


def moons() -> None:
    """Figure 4: 500 points, 5 labels a class."""
    points, labels = make_moons(500, noise=MOON_NOISE, random_state=0)
    table = areas(pg.Graph.from_features(points, metric="euclidean"), labels, known=5, draws=20)
    means = table.mean()
    summary = means.groupby(lambda name: name.split("/")[0], sort=False).agg(["mean", "min", "max"])
    show(summary.rename_axis("AUC over the settings"))
    gains = means.filter(like="single sharpened").to_numpy() - means.filter(like="single original").to_numpy()
    print(f"Sharpening gains at {(gains > 0).sum()} settings.")
    print(f"Its gain runs from {gains.min():.4f} to {gains.max():.4f}.")
    figure, axes = panels(1, len(NEIGHBOURS), sharey=True)
    for k, panel in zip(NEIGHBOURS, axes, strict=True):
        chart(panel, "μ", "AUC").label_outer()
        for kind, colour in zip(KINDS, colours(2), strict=True):
            values = [means[f"single {kind}/{k}/{mu}"] for mu in MUS]
            panel.semilogx(MUS, values, "o-", markersize=3, color=colour, label=f"single {kind}")
            panel.axhline(means[f"ensemble {kind}"], linestyle="--", color=colour, label=f"ensemble {kind}")
        panel.set_title(f"k = {k}", size=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    save(figure, "moons")


def table() -> None:
    """Table 1, on the 12 official splits."""
    results, tests = {}, {}
    for name, published in PUBLISHED.items():
        graph = pg.Graph.from_features(ssl_book(SSL_BOOK[name])[0], metric="euclidean")
        for count, paper in published.items():
            _, labels, splits = ssl_book(SSL_BOOK[name], count)
            auc = pooled(areas(graph, labels, draws=splits))
            results[name, count] = {kind: f"{auc[kind].mean():.3f} ± {auc[kind].std():.3f}" for kind in auc}
            results[name, count]["paper"] = "{:.2f} → {:.2f}".format(*paper)
            gains = {
                "sharpening": auc["single sharpened"] - auc["single original"],
                "ensemble": auc["ensemble original"] - auc["single original"],
                "both": auc["ensemble sharpened"] - auc["single original"],
            }
            tests[name, count] = {
                step: f"{gain.mean():+.3f} (p = {wilcoxon(gain):.2g})" for step, gain in gains.items()
            }
    for rows in (results, tests):
        show(pd.DataFrame(rows).T.rename_axis(["data", "labels"]))
