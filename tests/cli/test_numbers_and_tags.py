"""`regress` and `tag` from files to tables and reports."""

from pathlib import Path

import numpy as np

SIZES = np.random.default_rng(0).integers(40, 200, 120)
PRICES = [f"{1000 * size + 37 * row:,}".replace(",", ".") + ",50" for row, size in enumerate(SIZES)]
PRICES[5] = "9.999.999,00"
HOUSES = "id;size;price\n" + "".join(f"<h{row}>;{SIZES[row]};{PRICES[row] * (row < 40)}\n" for row in range(120))
EDGES = "source,target\n" + "".join(f"n{a},n{b}\n" for a in range(40) for b in range(a) if a // 20 == b // 20)
ROWS = "node,label\n" + "".join(
    f"n{row},{name}\n" for row in range(0, 40, 2) for name in [["<a>", "b"], "c"][row // 20]
)


def test_prices_are_predicted_from_a_spreadsheets_file(run):
    done = run("regress --features h.csv --label-column price --report r.html", h_csv=HOUSES)
    table = done.table
    np.testing.assert_allclose(table["value"][40:].astype(float), 1000 * SIZES[40:], atol=10_000)
    assert "Least trusted: <h5> (9999999" in done.err
    page = Path("r.html").read_text(encoding="utf-8")
    assert "&lt;h5&gt;" in page
    assert "<h5>" not in page
    assert run("regress --features h.csv --ignore-column price --labels out.csv", out_csv=done.out).out == done.out


def test_evaluate_and_suggest_take_numbers(run):
    done = run("evaluate --features h.csv --label-column price --draws 2 --report e.html", h_csv=HOUSES)
    errors = done.table.set_index("method")["median_error"].astype(float)
    assert 10 < errors["auto"] < errors["mean"] / 5
    assert "Median error" in Path("e.html").read_text(encoding="utf-8")
    assert len(run("suggest --features h.csv --label-column price --count 3").table) == 3


def test_repeated_rows_and_cells_give_the_same_tags(run):
    done = run("tag --graph e.csv --labels t.csv --probabilities --report r.html", e_csv=EDGES, t_csv=ROWS)
    table = done.table.set_index("node")
    assert (set(table["tags"]["n1"].split(";")), table["tags"]["n21"]) == ({"<a>", "b"}, "c")
    assert list(table.columns[-3:]) == ["p_<a>", "p_b", "p_c"]
    assert "&lt;a&gt;" in Path("r.html").read_text(encoding="utf-8")
    assert run("tag --graph e.csv --labels out.csv --probabilities", out_csv=done.out).out == done.out
    scores = run("evaluate --graph e.csv --labels t.csv --task tags --draws 2 --report e.html").table
    assert float(scores["micro_f1"][0]) == 1
