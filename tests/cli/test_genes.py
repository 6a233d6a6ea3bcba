"""A biologist's job: scores, significance, a module, and results inside an AnnData."""

from pathlib import Path

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import propagule as pg

pytestmark = pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")

RANK = "rank --graph ppi.csv"


@pytest.fixture
def genes(run):
    """Writes a network whose first 30 genes are a module, and gives a table laid out as DESeq2's."""
    entries = pg.planted_graph((30, 270), (7, 8), 1)[0].edges.subgraph(np.arange(300)).tocoo()
    edges = pd.DataFrame({"source": entries.row, "target": entries.col}).query("source < target").map("G{}".format)
    edges.to_csv("ppi.csv", index=False)
    stat = np.random.default_rng(0).normal(size=300) + 2.5 * (np.arange(300) < 30)
    p = np.exp(-(stat**2) / 2)
    columns = {"baseMean": 100.0, "stat": stat, "pvalue": p, "padj": np.where(p < 0.5, 2 * p, np.nan)}
    return pd.DataFrame(columns, [f"G{gene}" for gene in range(300)])


@pytest.mark.parametrize("column", [None, "stat", "padj"])
def test_a_table_as_r_writes_it_gives_what_python_does(run, genes, column):
    genes.to_csv("de.csv", na_rep="NA")
    result = run(f"{RANK} --scores de.csv --significance" + f" --score-column {column}" * bool(column))
    ranking = pg.rank(pg.read_graph("ppi.csv"), scores=genes[column or "pvalue"])
    assert list(result.table) == ["node", "rank", "score", "given_score", "z", "p_value", "q_value"]
    assert result.table.node.tolist() == ranking.to_frame().node.tolist()
    passed = (ranking.significance().q_value <= 0.05).sum()
    assert passed
    assert f"q ≤ 0.05: {passed} of 300" in result.err
    assert repr(column or "pvalue") in result.err


def test_the_row_names_are_the_genes_though_the_network_has_few_or_none_of_them(run, genes):
    others = pd.concat([genes.rename(index=f"X{copy}{{}}".format) for copy in range(3)])
    pd.concat([others, genes]).to_csv("de.csv")
    assert "scores: 300" in run(f"{RANK} --scores de.csv").err
    others.to_csv("de.csv")
    assert "not in the graph: 'X0G0'" in run(f"{RANK} --scores de.csv").err


def test_two_columns_need_no_header_unless_they_may_be_p_values(run, genes):
    genes.stat.to_csv("stat.txt", sep=" ", header=False)
    genes.pvalue.to_csv("p.txt", sep=" ", header=False)
    assert run(f"{RANK} --scores stat.txt").table.given_score.astype(float).max() == pytest.approx(genes.stat.max())
    assert "may hold p-values" in run(f"{RANK} --scores p.txt").err
    assert run(f"{RANK} --scores p.txt --score-column 2").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--scores two.csv", "Name one with --score-column"),
        ("--scores two.csv --score-column a --seeds list.txt", "--seeds is for seeds"),
        ("--scores two.csv --score-column a --why", "--why is for seeds"),
        ("--scores two.csv --score-column b", "holds 'up'"),
        ("--scores list.txt", "goes in --seeds"),
        ("--seeds list.txt --score-column a", "Pass that file"),
        ("--seeds list.txt -o out.h5ad", "there is none"),
        ("--seeds sets.gmt -o out.graphml", "many sets"),
        ("--seeds all.txt", "--scores"),
    ],
)
def test_what_cannot_be_done_is_refused(run, genes, line, message):
    files = {"list_txt": "G1\nG2\n", "sets_gmt": "a\t\tG1\nb\t\tG2\n", "all_txt": "\n".join(genes.index[:200])}
    result = run(f"{RANK} {line}", two_csv="gene,a,b\nG1,1,2\nG2,3,up\nG3,0,1\n", **files)
    assert result.status == 2
    assert message in result.err
    assert not list(Path().glob("out.*"))


def test_each_of_many_sets_gets_its_significance(run, genes):
    table = run(f"{RANK} --seeds sets.gmt --significance --top 2", sets_gmt="a\t\tG1\tG2\nb\t\tG99\n").table
    table = table[table["rank"] != ""]
    assert table.set.tolist() == list("aabb")
    assert table.p_value.astype(float).between(0, 0.2).all()


def test_a_module_holds_the_seeds_and_the_top_with_their_edges(run, genes):
    files = {"seeds_txt": "G1\nG2\nG3\nG4\nG200\n", "names_csv": "id,name\nG1,<TP53> & \x01\nG2,MDM2\n"}
    table = run(f"{RANK} --seeds seeds.txt", **files).table.set_index("node")
    assert run(f"{RANK} --seeds seeds.txt --names names.csv --top 12 --significance -o m.graphml").status == 0
    module, seeds = nx.read_graphml("m.graphml"), files["seeds_txt"].split()
    assert set(module) == {*seeds, *table.index[:12]}
    assert nx.utils.edges_equal(module.edges, nx.from_pandas_edgelist(pd.read_csv("ppi.csv")).subgraph(module).edges)
    assert {node for node, is_seed in module.nodes("seed") if is_seed} == set(seeds)
    assert [module.nodes[node]["name"] for node in seeds[:3]] == ["<TP53> & \\x01", "MDM2", "G3"]
    assert module.nodes["G200"]["trust"] == pytest.approx(float(table.trust["G200"]))
    best = module.nodes[table.index[0]]
    assert (best["rank"], best["score"]) == (1, pytest.approx(float(table.score.iloc[0])))
    assert "q_value" in best


def test_a_module_keeps_layers_arrows_and_weights(run):
    edges = "source,target,kind,weight\na,b,binds,0.7\na,b,regulates,3\nc,a,regulates,900\n"
    line = "rank --graph e.csv --layer kind --directed --seeds s.txt -o m.graphml"
    assert run(line, e_csv=edges, s_txt="a\n").status == 0
    found = {(*ends, data["layer"], data["weight"]) for *ends, data in nx.read_graphml("m.graphml").edges(data=True)}
    assert found == {("a", "b", "binds", 0.7), ("a", "b", "regulates", 3), ("c", "a", "regulates", 900)}


@pytest.fixture
def cells(run):
    """Writes 90 cells of two types, of which ten have a label."""
    rng, kinds = np.random.default_rng(0), np.array(["CD4/CD25 T", "B"])[np.arange(90) % 2]
    obs = pd.DataFrame(
        {"type": pd.Categorical(np.where(np.arange(90) < 10, kinds, None))}, [f"c{i}" for i in range(90)]
    )
    data = anndata.AnnData(sparse.csr_matrix(rng.poisson(1.0, (90, 5)).astype("f4")), obs, uns={"note": "kept"})
    data.obsm["X_pca"] = rng.normal(size=(90, 3)) + 8 * (kinds == "B")[:, None]
    data.write_h5ad("cells.h5ad")
    return data, kinds


def test_labels_go_into_a_copy_of_the_file_and_can_be_redone(run, cells):
    before = Path("cells.h5ad").read_bytes()
    assert run("classify --features cells.h5ad --label-column type --probabilities -o one.h5ad").status == 0
    assert run("classify --features one.h5ad --label-column type --probabilities -o two.h5ad").status == 0
    assert "would change the input" in run("classify --features cells.h5ad --label-column type -o cells.h5ad").err
    assert Path("cells.h5ad").read_bytes() == before
    (data, kinds), out = cells, anndata.read_h5ad("two.h5ad")
    assert out.obs.propagule_label.tolist() == kinds.tolist()
    assert out.obs.propagule_given.tolist() == [True] * 10 + [False] * 80
    assert (out.obs["propagule_p_CD4|CD25 T"] > 0.5).tolist() == (kinds != "B").tolist()
    pd.testing.assert_series_equal(out.obs.type, data.obs.type)
    assert (out.X != data.X).nnz == 0
    assert out.uns["note"] == "kept"


def test_ranks_go_to_their_own_cells(run, cells):
    line = "rank --features cells.h5ad --seeds s.txt"
    table = run(line, s_txt="c1\nc3\nc5\n").table.set_index("node")
    assert run(f"{line} -o out.h5ad").status == 0
    obs = anndata.read_h5ad("out.h5ad").obs
    np.testing.assert_allclose(obs.propagule_score, table.score[obs.index].astype(float))
    assert obs.index[obs.propagule_rank.isna()].tolist() == ["c1", "c3", "c5"]


@pytest.mark.parametrize(
    ("name", "writer"), [("out.h5ad", "anndata.io.write_elem"), ("out.graphml", "networkx.write_graphml")]
)
def test_a_failed_write_leaves_the_earlier_file(run, cells, monkeypatch, name, writer):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, fail)
    assert run(f"rank --features cells.h5ad --seeds s.txt -o {name}", s_txt="c1\n", **{name: "earlier"}).status == 1
    assert Path(name).read_text() == "earlier"
    assert len(list(Path().iterdir())) == 3


def test_in_python_results_are_matched_to_cells_by_name(cells):
    data, kinds = cells
    graph, backwards = pg.Graph.from_features(data), data[::-1].copy()
    pg.classify(graph, data.obs.type).to_obs(backwards)
    pg.rank(graph, ["c1"]).to_obs(backwards, "near")
    assert backwards.obs.propagule_label.tolist() == kinds[::-1].tolist()
    assert set(backwards.obs.nsmallest(10, "near_rank").propagule_label) == {"B"}
    assert list(data.obs) == ["type"]
    backwards.write_h5ad("again.h5ad")
    with pytest.raises(pg.InputError, match="obs_names"):
        pg.rank(pg.Graph.from_features(data.obsm["X_pca"]), [1]).to_obs(data)
