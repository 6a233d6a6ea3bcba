"""The pages as Chromium lays them out, with 77 classes and with text that looks like markup."""

import re
from dataclasses import replace

import pandas as pd
import pytest

import propagule as pg
from benchmarks.browser import set_screen
from propagule.graph.planted import planted_adjacency
from propagule.report import write_evaluation, write_labelling, write_ranking

MARKUP = "\"'><u>$_{</u>{{7*7}}&lt 中"
PROBE = """
  const all = selector => [...document.querySelectorAll(selector)];
  const boxes = all(".tag").map(tag => tag.getBoundingClientRect());
  const clash = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return {
    title: document.title,
    text: document.body.innerText,
    injected: all("u").length,
    outside: all("[href], [src]:not([src^='data:'])").length + performance.getEntriesByType("resource").length,
    images: all("img").map(image => image.naturalWidth),
    overflow: document.documentElement.scrollWidth - innerWidth,
    tags: boxes.length,
    clashes: boxes.filter((box, i) => boxes.slice(0, i).some(other => clash(box, other))).length,
  };
"""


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
def test_pages_load_alone_and_show_markup_as_text(browser, tmp_path, kind, width, tags):
    # Without its security policy escaping alone has to keep the page safe.
    page, removed = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", build(kind))
    assert removed == 1
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    set_screen(browser, width, 900)
    browser.get((tmp_path / "page.html").as_uri())
    seen = browser.execute_script(PROBE)
    assert seen["title"] == f"{kind.capitalize()}: {MARKUP}"
    assert seen["text"].count(MARKUP) > 5
    assert (seen["injected"], seen["outside"], seen["clashes"]) == (0, 0, 0)
    assert seen["overflow"] <= 0
    assert set(seen["images"]) == {2000}
    assert seen["tags"] >= tags
