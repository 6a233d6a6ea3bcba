import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import propagule as pg

PAIRS = "a,b\nc,d\ne,f\n"
# Two cliques, a0 to a7 and b0 to b7, joined by one edge.
CLIQUES = "a0,b0\n" + "".join(f"{side}{i},{side}{j}\n" for side in "ab" for i, j in itertools.combinations(range(8), 2))
TRUTH = "".join(f"{side}{i},{side}\n" for side in "ab" for i in range(8))
POINTS = "id,x,label\n" + "".join(f"r{row},{row % 2 * 100 + row / 10},note\n" for row in range(12))


def test_only_nodes_with_a_path_to_a_seed_get_a_rank(run):
    result = run("rank --graph e.csv --seeds s.txt", e_csv=PAIRS, s_txt="a\nzz\n")
    assert {"node", "rank", "score", "trust"} <= set(result.table)
    assert result.table["rank"].tolist() == ["1", "", "", "", "", ""]
    assert result.table["node"][0] == "b"
    assert "'zz'" in result.err
    assert "6 nodes, 3 edges" in result.err
    assert "no path to a seed: 4" in result.err


def test_nodes_with_no_path_to_a_label_are_unanswered_and_counted(run):
    result = run("classify --graph e.csv --labels l.csv --probabilities", e_csv=PAIRS, l_csv="a,x\nc,y\n")
    assert result.table["node"].tolist() == list("abcdef")
    assert result.table["label"].tolist() == ["x", "x", "y", "y", "", ""]
    assert float(result.table["p_x"][1]) > float(result.table["p_y"][1])
    assert "no path to a label: 2" in result.err


def test_predictions_fed_back_are_not_given_labels(run):
    run("classify --graph e.csv --labels l.csv -o out.tsv", e_csv=PAIRS, l_csv="a,x\nc,y\n")
    again = run("classify --graph e.csv --labels out.tsv").table
    assert again["node"][again["given"] == "true"].tolist() == ["a", "c"]


def test_options_reach_the_library(run):
    line = "rank --graph e.csv --seeds s.csv --method pagerank --damping 0.5 --threads 1"
    table = run(line, e_csv=CLIQUES, s_csv="a1,1\nb1,3\n").table
    expected = pg.rank(pg.read_graph("e.csv"), {"a1": 1, "b1": 3}, "pagerank", damping=0.5).to_frame()
    assert table["node"].tolist() == expected["node"].tolist()
    np.testing.assert_array_equal(table["score"].map(float), expected["score"])

    table = run(
        "classify --graph e.csv --labels l.csv --method ensemble --mu 1 10 --no-sharpen", l_csv="a1,x\nb1,y"
    ).table
    expected = pg.classify(pg.read_graph("e.csv"), {"a1": "x", "b1": "y"}, "ensemble", mu=[1, 10], sharpen=False)
    np.testing.assert_array_equal(table["confidence"].map(float), expected.confidence)
    assert run("classify --graph e.csv --labels l.csv --class-prior x=0.5 y=0.5 --min-confidence 0.1").status == 0


def test_negatives_push_their_surroundings_down(run):
    files = {"e_csv": "s,a\ns,b\na,m\nb,n\n", "s_txt": "s\n"}
    for negative, best in ("m", "b"), ("n", "a"):
        assert (
            run("rank --graph e.csv --seeds s.txt --negatives n.txt", **files, n_txt=negative).table["node"][0] == best
        )


def test_names_translate_the_seeds_and_explain_the_result(run):
    files = {"e_csv": PAIRS, "n_tsv": "id\tsymbol\na\tdnaK\nb\tdnaJ\n", "s_txt": "dnaK\nc\n"}
    table = run("rank --graph e.csv --names n.tsv --seeds s.txt --why dnaJ", **files).table.set_index("node")
    assert table.loc["b", ["name", "why"]].tolist() == ["dnaJ", "dnaK 100%"]
    assert table.loc["d", ["name", "why"]].tolist() == ["", ""]
    assert table.loc["b", "path"].endswith("dnaK (seed)")
    table = run("rank --graph e.csv --seeds s.txt --why --top 2", s_txt="a\nc").table
    assert set(table["why"][:2]) == {"a 100%", "c 100%"}
    assert table["node"][2:].tolist() == ["a", "c"]
    assert (table["trust"][2:] != "").all()


def test_many_sets(run):
    table = run("rank --graph e.csv --seeds s.gmt --top 1", e_csv=PAIRS, s_gmt="one\t\ta\ntwo\t\tf\n").table.query(
        "rank != ''"
    )
    assert table[["set", "node", "rank"]].to_numpy().tolist() == [["one", "b", "1"], ["two", "e", "1"]]


def test_only_the_side_of_the_seeds_is_ranked(run):
    files = {"e_csv": "account,device\n1,2\n3,2\n2,1\n", "s_txt": "1\n"}
    assert "--bipartite" in run("rank --graph e.csv --seeds s.txt", **files).err
    table = run("rank --graph e.csv --seeds s.txt --bipartite").table
    assert table["node"][table["rank"] != ""].tolist() == ["3"]


def test_suggestions_make_a_round_trip_through_a_spreadsheet(run):
    assert run("suggest --features t.csv --count 4 -o first.csv", t_csv=POINTS).status == 0
    sheet = pd.read_csv("first.csv", dtype=str)
    assert list(sheet) == ["node", "label", "x", "label_in_table"]
    assert sheet["label"].isna().all()
    sheet["label"] = np.where(sheet["x"].astype(float) > 50, "odd", "even")
    sheet.loc[sheet["label"].duplicated().idxmax(), "label"] = None
    sheet.to_csv("first.csv", index=False, sep=";", encoding="utf-8-sig")

    second = run("suggest --features t.csv --count 8 --labels first.csv").table
    assert len(set(second["node"]) - set(sheet["node"])) == 8
    result = run("classify --features t.csv --labels first.csv --labels more.csv", more_csv="r0,even\n").table
    assert result["label"].tolist() == ["even", "odd"] * 6


def test_evaluate_takes_labels_or_seeds(run):
    line = "evaluate --graph e.csv --labels l.csv --method poisson --method laplacian --known 1 2 --draws 2"
    table = run(line, e_csv=CLIQUES, l_csv=TRUTH).table
    assert len(table) == 4
    assert (table["accuracy"].astype(float) > 0.9).all()
    table = run("evaluate --graph e.csv --seeds s.txt --method pagerank --draws 2", s_txt="a1\na2\na3\na4\na5\n").table
    assert table["method"].tolist() == ["pagerank"]


def test_a_saved_graph_gives_the_results_of_its_source(run):
    assert run("graph --features t.csv -o g.npz", t_csv=POINTS, l_csv="r0,even\nr1,odd\n").status == 0
    saved, source = run("classify --graph g.npz --labels l.csv"), run("classify --features t.csv --labels l.csv")
    pd.testing.assert_frame_equal(saved.table, source.table)


def test_a_cluster_gives_the_local_order(run, cluster):
    Path("parts").mkdir()
    pd.DataFrame({"source": list("abc"), "target": list("bcd")}).to_parquet("parts/0.parquet")
    line = "rank --graph parts --seeds s.txt --method pagerank"
    remote = run(f"{line} --scheduler {cluster.scheduler_address}", s_txt="a\n").table
    assert remote["node"].tolist() == run(line).table["node"].tolist() == list("bcda")


def test_a_terminal_gets_a_short_table_of_inert_text(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    edges = "s,\x1b[2J[bold]x\n" + "".join(f"s,n{leaf}\n" for leaf in range(30))
    result = run("rank --graph e.csv --seeds s.txt", e_csv=edges, s_txt="s\n\x1b[31m\n")
    assert "\\x1b[2J[bold]x" in result.out
    assert "10 of 32 rows" in result.out
    assert "\x1b[2J" not in result.out
    assert "\x1b" not in result.err


def test_the_demo_runs_both_jobs_and_writes_reports(run):
    result = run("demo here")
    assert result.status == 0, result.err
    assert "$ propagule rank --graph here/edges.csv" in result.out
    assert "Doubtful seeds" in result.err
    assert "Doubtful labels" in result.err
    assert len(pd.read_csv("here/labels.csv")) == 1797
    assert all("<html" in Path(f"here/{name}.html").read_text(encoding="utf-8") for name in ("ranking", "labels"))


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("rank --seeds s.txt", "--graph"),
        ("rank --graph e.csv", "--seeds"),
        ("rank --graph none.csv --seeds s.txt", "none.csv: There is no such file"),
        ("rank --graph e.csv --seeds l.csv --method best", "no method 'best'"),
        ("rank --graph e.csv --seeds s.txt --method epidemic --damping 0.5", "ignore damping"),
        ("rank --graph e.csv --seeds s.txt --threads 0", "--threads"),
        ("rank --graph e.csv --seeds s.txt --weight w", "no column 'w'"),
        ("rank --graph e.csv --seeds s.txt -o e.csv", "would change the input"),
        ("rank --graph e.csv --seeds s.txt --report s.txt", "would change the input"),
        ("rank --graph s.txt --seeds s.txt -o none/out.csv", "Cannot write"),
        ("classify --graph e.csv", "no labels"),
        ("classify --graph e.csv --labels l.csv", "rank"),
        ("classify --features t.csv --label-column kind", "no column 'kind'"),
        ("classify --features t.csv --min-weight 1", "needs --graph"),
        ("classify --graph e.csv --features t.csv --labels l.csv", "None match"),
        ("evaluate --graph e.csv --labels l.csv --seeds s.txt", "not both"),
        ("graph --graph e.csv -o g.csv", ".npz"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, line, fault):
    result = run(line, e_csv=PAIRS, s_txt="a\n", l_csv="a,x\nc,x\n", t_csv=POINTS)
    assert (result.status, result.out, result.err.count("Error: ")) == (2, "", 1)
    assert fault in result.err.splitlines()[-1]
    assert Path("e.csv").read_text() == PAIRS


CHAIN = "source,target\n001,002\n002,003\n003,104\n104,105\n105,106\n"


def test_suggest_spares_a_round_that_was_filled_in(run, tmp_path):
    files = {"e_csv": CHAIN, "round_csv": "node;label\n001;x\n104;\n", "all_csv": "node,label\n001,x\n"}
    refused = run("suggest --graph e.csv --count 1 -o round.csv", **files)
    assert (refused.status, (tmp_path / "round.csv").read_text()) == (2, files["round_csv"])
    assert "would be lost" in refused.err
    for _ in range(2):  # Its labels are safe elsewhere, and then it is blank.
        assert run("suggest --graph e.csv --labels all.csv --count 1 -o round.csv").status == 0


@pytest.mark.parametrize("header", ["", "node,label\n"])
def test_ids_that_lost_their_leading_zeros_in_a_spreadsheet(run, header):
    done = run("classify --graph e.csv --labels l.csv", e_csv=CHAIN, l_csv=f"{header}1,x\n106,y\n")
    assert "".join(done.table.label) == "xxxyyy"
    assert "leading zeros: '1' to '001'" in done.err


def test_a_bare_number_is_itself_before_it_is_a_padded_id_and_never_one_of_two(run):
    edges = "source,target\n7,007\n007,08\n08,008\n"
    done = run("rank --graph e.csv --seeds s.txt", e_csv=edges, s_txt="7\n8\n")
    assert done.table.node[done.table.trust != ""].tolist() == ["7"]
    assert "not in the graph: '8'" in done.err


def test_seeds_that_both_sides_have_are_said_to_be_ambiguous(run):
    line, edges = "rank --graph e.csv --bipartite --seeds s.txt", "device,account\n1,1\n1,2\n2,3\n2,2\n"
    assert "For those of 'account'" in run(line, e_csv=edges, s_txt="1\n").err
    for header, first in ("account", "account:2"), ("device", "2"):
        done = run(line, s_txt=f"{header}\n1\n")
        assert (done.table.node[0], "Warning" in done.err) == (first, False)


def test_seeds_under_the_second_columns_name_never_land_on_the_first(run):
    edges = "device,account\n01,01\n01,02\n03,02\n"
    done = run("rank --graph e.csv --bipartite --seeds s.txt", e_csv=edges, s_txt="account\n1\n03\n")
    assert done.table.node[done.table.trust != ""].tolist() == ["account:01"]


def test_a_yes_after_thousands_of_noes_is_still_seen(run):
    done = run("rank --graph e.csv --seeds s.csv", e_csv=CHAIN, s_csv="id,flag\n" + "106,0\n" * 3000 + "001,1\n")
    assert (done.status, "--negatives" in done.err) == (2, True)


def test_an_official_name_wins_over_another_nodes_synonym(run):
    names = "id\talias\tsource\n002\tftsB\tUniProt_GN_Synonyms\n002\tnrdB\tRefSeq_gene\n105\tftsB\tRefSeq_gene\n"
    done = run("rank --graph e.csv --names n.tsv --seeds s.txt", e_csv=CHAIN, n_tsv=names, s_txt="FTSB\nftsWW\n")
    assert done.table.node[done.table.trust != ""].tolist() == ["105"]
    assert "Its names look like 'nrdB'" in done.err
