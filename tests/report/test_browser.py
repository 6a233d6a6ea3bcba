"""The pages as Chromium lays them out, with 77 classes and with text that looks like markup."""

import json
import os
import re
import shutil
from dataclasses import replace
from html import unescape
from pathlib import Path
from runpy import run_path

import pandas as pd
import pytest

import propagule as pg
from propagule.graph.planted import planted_adjacency
from propagule.report import write_evaluation, write_labelling, write_ranking

pytestmark = pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium")

chromium = run_path(str(Path(__file__).parents[2] / "benchmarks" / "browser.py"))["chromium"]

MARKUP = "\"'><u>$_{</u>{{7*7}}&lt;中"
PROBE = """<script>addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const boxes = all(".tag").map(tag => tag.getBoundingClientRect());
  const clash = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  document.body.textContent = JSON.stringify({
    title: document.title,
    text: document.body.innerText,
    injected: all("u").length,
    outside: all("[href], [src]:not([src^='data:'])").length + performance.getEntriesByType("resource").length,
    images: all("img").map(image => image.naturalWidth),
    overflow: document.documentElement.scrollWidth - innerWidth,
    tags: boxes.length,
    clashes: boxes.filter((box, i) => boxes.slice(0, i).some(other => clash(box, other))).length,
  });
})</script>"""


def build(kind):
    adjacency, classes = planted_adjacency((20,) * 77, within=10, between=1)
    ids = [f"{row}{MARKUP}" for row in range(len(classes))]
    graph = pg.Graph(adjacency, ids)
    labels = {ids[row]: f"{classes[row]}{MARKUP}" for row in range(0, len(ids), 4)}
    extras = {"names": [MARKUP + name for name in ids], "rows": pd.DataFrame({MARKUP: ids}), "title": MARKUP}
    if kind == "ranking":
        ranking = pg.rank(graph, ids[:5])
        return write_ranking(graph, replace(ranking, trust=dict.fromkeys(ids[:5], 0.2)), **extras)
    if kind == "labelling":
        labelling = pg.classify(graph, labels, "poisson")
        doubts = {"trust": dict.fromkeys(labels, 0.2), "likelier": dict.fromkeys(labels, labels[ids[0]])}
        return write_labelling(graph, replace(labelling, **doubts), **extras)
    methods = {MARKUP: {"method": "pagerank"}}
    evaluation = pg.evaluate(graph, labels=labels, positive=labels[ids[0]], methods=methods, wrong=[0, 0.5], draws=2)
    return write_evaluation(evaluation, title=MARKUP)


@pytest.mark.parametrize(
    ("kind", "width", "tags"), [("ranking", 1200, 10), ("labelling", 1200, 77), ("evaluation", 500, 0)]
)
def test_pages_load_alone_and_show_markup_as_text(tmp_path, kind, width, tags):
    # Without its security policy the page lets the probe run, and escaping alone has to keep it safe.
    page, removed = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', lambda _: PROBE, build(kind))
    assert removed == 1
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    document = chromium(tmp_path / "page.html", "--dump-dom", f"--window-size={width},900")
    seen = json.loads(unescape(re.search(r"<body>(.*)</body>", document, re.S)[1]))
    assert seen["title"] == f"{kind.capitalize()}: {MARKUP}"
    assert seen["text"].count(MARKUP) > 5
    assert (seen["injected"], seen["outside"], seen["clashes"]) == (0, 0, 0)
    assert seen["overflow"] <= 0
    assert set(seen["images"]) == {2000}
    assert seen["tags"] >= tags
