import re
from dataclasses import replace
from html import unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import propagule as pg
from propagule.report import write_evaluation, write_labelling, write_ranking
from propagule.report.page import TABLE_ROWS

GRAPH, CLASSES = pg.planted_graph((60, 90, 50), within=10, between=1)
LABELS = {row: "abc"[CLASSES[row]] for row in range(0, 200, 5)}


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html.replace("<wbr>", ""))).split())


def section(page, heading):
    return page.split(f"<h2>{heading}</h2>")[1].split("</section>")[0]


def table(page, heading):
    """The cells of the section's table, without its headings."""
    lines = re.findall(r"<tr>(.*?)</tr>", section(page, heading), re.S)
    return [cells for line in lines if (cells := list(map(words, re.findall(r"<td[^>]*>(.*?)</td>", line, re.S))))]


@pytest.mark.parametrize("method", ["auto", "diffusion", "epidemic", "pagerank"])
def test_the_candidates_are_those_of_the_ranking(method):
    ranking = pg.rank(GRAPH, range(10), method)
    listed = table(write_ranking(GRAPH, ranking), "Top candidates")
    expected = ranking.to_frame().head(TABLE_ROWS)
    assert [(int(line[0]), int(line[1])) for line in listed] == list(
        zip(expected["rank"], expected["node"], strict=True)
    )


def test_a_ranking_shows_its_paths_under_the_names_and_its_recall():
    ranking, names = pg.rank(GRAPH, range(10)), [f"name{row}" for row in range(200)]
    page = write_ranking(GRAPH, ranking, names=names)
    reason = ranking.explain(names=names).iloc[0]
    assert f"{reason['path']} {reason['share']:.0%}" in words(section(page, "Top candidates").split("</tr>")[2])
    recall = ranking.recall(50)
    assert f"Top 50 {recall.value:.0%} {recall.low:.0%} to {recall.high:.0%}" in words(page)


def test_a_ranking_from_scores_shows_each_given_score_and_q_value():
    scores = pd.Series(np.random.default_rng(0).normal(size=200) + 2 * (CLASSES == 2)).round(2)
    ranking = pg.rank(GRAPH, scores=scores)
    page, tests = write_ranking(GRAPH, ranking, significance=True), ranking.significance()
    listed = table(page, "Top candidates")
    assert [float(line[-1]) for line in listed] == list(scores[tests["node"].head(TABLE_ROWS)])
    shown = [float(line[-2].lstrip("<")) for line in listed]
    assert shown == pytest.approx(list(tests["q_value"].head(TABLE_ROWS).clip(1e-4)), rel=0.05)
    assert f"{(tests['q_value'] <= 0.05).sum()} significant" in words(page)
    assert "seed" not in words(page.split("<main>")[1])


def test_a_ranking_from_scores_draws_the_best_nodes_that_are_linked():
    pairs = pg.Graph(sparse.block_diag([sparse.csr_array((60, 60)), *[np.ones((2, 2)) - np.eye(2)] * 70]))
    ranking = replace(pg.rank(pairs, scores=-np.arange(200.0)), scores=-np.arange(200.0))
    drawn = re.findall(r'title="(\d+)"', section(write_ranking(pairs, ranking), "Around the top candidates"))
    assert drawn
    assert min(map(int, drawn)) >= 60


def test_shared_identifiers_and_directed_layers_give_pages():
    accounts = pd.DataFrame(
        {"device": [f"d{row // 4}" for row in range(200)], "card": [f"c{row // 5}" for row in range(200)]}
    )
    linked = pg.Graph.from_features(accounts, links=["device", "card"])
    page = write_ranking(linked, pg.rank(linked, [0, 1, 24, 25, 44, 45]))
    assert "same device" in words(section(page, "Around the top candidates"))
    assert re.search(r"–(device d|card c)\d+– \d+ \(seed\)", words(section(page, "Top candidates")))
    edges = GRAPH.edges.subgraph(np.arange(200))
    layered = pg.Graph({"up": sparse.triu(edges), "down": sparse.tril(edges)}, directed=True)
    assert "→" in section(write_ranking(layered, pg.rank(layered, range(10))), "Top candidates")
    for graph in linked, layered:
        assert write_labelling(graph, pg.classify(graph, LABELS)).count('class="tag') >= 3


def test_doubtful_seeds_are_listed_worst_first_under_their_names():
    ranking = replace(pg.rank(GRAPH, [0, 1, 100, 199]), trust={0: 0.9, 1: 0.5, 100: 0.3, 199: 0.1})
    page = write_ranking(GRAPH, ranking, names=[None] * 199 + ["last"])
    assert table(page, "Doubtful seeds") == [["last 199", "10%"], ["100", "30%"]]


def test_a_doubtful_label_is_shown_with_the_likelier_one_and_its_own_columns():
    result = pg.classify(GRAPH, LABELS | {0: "c"})
    result = replace(result, trust=dict.fromkeys(LABELS, 0.9) | {0: 0.04}, likelier={0: "a"})
    rows = pd.DataFrame({"count": np.arange(200) + 10**12, "share": 0.123456789, "note": ["first"] + [None] * 199})
    assert table(write_labelling(GRAPH, result, rows=rows), "Doubtful labels") == [
        ["0", "1000000000000", "0.123457", "first", "c", "a", "4%"]
    ]


def test_the_classes_and_the_least_certain_rows_are_those_of_the_labelling():
    result = pg.classify(GRAPH, LABELS)
    before = result.probabilities.copy()
    page, frame = write_labelling(GRAPH, result), result.to_frame()
    for label, size in frame["label"].value_counts().items():
        assert f"{label} {size} {list(LABELS.values()).count(label)} given" in words(section(page, "Classes"))
    unsure = frame[~frame["given"]].sort_values("confidence", kind="stable").head(TABLE_ROWS)
    second = result.classes[result.probabilities[unsure["node"]].argsort()[:, -2]]
    assert [line[:3] for line in table(page, "Least certain answers")] == [
        [str(node), label, rival] for node, label, rival in zip(unsure["node"], unsure["label"], second, strict=True)
    ]
    assert f"{result.accuracy.value:.0%} {result.accuracy.low:.0%} to {result.accuracy.high:.0%}" in words(page)
    np.testing.assert_array_equal(result.probabilities, before)


def test_a_cluster_with_no_label_is_named_by_its_typical_rows():
    points = np.random.default_rng(0).normal(size=(300, 3)) + 15 * np.eye(3).repeat(100, axis=0)
    graph = pg.Graph.from_features(points)
    page = write_labelling(graph, pg.classify(graph, {row: "ab"[row // 100] for row in range(0, 200, 8)}))
    listed = table(page, "Clusters with no label")
    assert listed
    assert all(int(line[0]) >= 200 and line[1].startswith("A, of") for line in listed)
    assert "No label: A" in section(page, "Map")


def test_the_evidence_is_shown_and_why_there_is_no_estimate():
    result = replace(pg.classify(GRAPH, LABELS), accuracy=None, caution="Label a few <more>.")
    page = write_labelling(GRAPH, result)
    assert "Label a few <more>." in words(page)
    for view, share in result.evidence.itertuples(index=False):
        assert f"{view} {share:.0%}" in words(section(page, "Evidence"))


def test_an_evaluation_shows_its_figures_and_a_plot_for_each_sweep():
    evaluation = pg.evaluate(GRAPH, labels=CLASSES, methods=["poisson", "laplacian"], known=[2, 9], draws=2)
    page = write_evaluation(evaluation)
    expected = [
        [line.method, f"{line.accuracy:.3f} ±{line.accuracy_std:.2f}"] for line in evaluation.to_frame().itertuples()
    ]
    assert [line[:2] for line in table(page, "How the methods compare")] == expected
    assert re.findall(r"<h2>(What.*?)</h2>", page) == ["What more labels buy"]
    assert section(page, "ROC curves").count("<img") == 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "build",
    [
        lambda: pg.Graph.from_edges([(0, 1)]),
        lambda: pg.Graph.from_edges([(0, 2), (1, 3), (4, 5)]),
        lambda: pg.Graph.from_edges([((0, "a"), (1, "b")), ((1, "b"), (2, "c"))]),
        lambda: pg.Graph.from_features(np.array([[0.0], [5], [0], [0]])),
        lambda: pg.Graph.from_features(sparse.random_array((40, 3000), density=0.02, format="csr", rng=0)),
    ],
    ids=["all labelled", "disconnected", "tuple ids", "identical rows", "sparse features"],
)
def test_degenerate_data_still_gives_a_page(build):
    graph = build()
    first, second = graph.nodes[:2]
    labelling = pg.classify(graph, {first: True, second: False})
    for page in (
        write_labelling(graph, labelling),
        write_ranking(graph, pg.rank(graph, [first, second][: len(graph) - 1])),
    ):
        assert page.count('class="tag') >= 2
        assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page))


def test_an_evaluation_without_curves_or_spreads_still_gives_a_page():
    page = write_evaluation(pg.evaluate(GRAPH, labels={0: "a", 1: "a", 99: "b"}, methods="poisson", draws=1))
    assert table(page, "How the methods compare")[0][3:] == ["", "", "", "", "best"]
    assert "ROC curves" not in page


def test_size_does_not_follow_the_data():
    graph, classes = pg.planted_graph((40,) * 150, within=8, between=1)
    result = pg.classify(graph, dict(enumerate(classes)) | dict.fromkeys(range(1, 6000, 2)), "poisson")
    rows = pd.DataFrame(dict.fromkeys(range(20), "long " * 2000), index=range(6000))
    assert len(write_labelling(graph, result, rows=rows)) < 2_000_000


def test_the_same_result_gives_the_same_page_and_leaves_matplotlib_alone():
    result, settings = pg.classify(GRAPH, LABELS), dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
    assert write_labelling(GRAPH, result) == write_labelling(GRAPH, result)
    assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == settings


def test_names_rows_and_results_must_match_the_nodes():
    ranking = pg.rank(GRAPH, [0])
    with pytest.raises(pg.InputError, match="names has 1 entries for 200 nodes"):
        write_ranking(GRAPH, ranking, names=["a"])
    with pytest.raises(pg.InputError, match="another graph"):
        write_ranking(pg.planted_graph()[0], ranking)
