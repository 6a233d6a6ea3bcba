from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import propagule as pg


@pytest.fixture
def shops(run):
    """240 fitted rows in old.csv, of which 60 have answers, and 60 more in new.csv. Gives the new rows' sizes."""
    random = np.random.default_rng(0)
    size = random.normal(size=300)
    table = pd.DataFrame({"id": [f"{row:04}" for row in range(300)], "size": size.round(3)})
    table["region"] = random.choice(["007", "07", "north"], 300)
    table["opened"] = pd.to_datetime(random.integers(0, 900, 300), unit="D").strftime("%d/%m/%Y")
    table["device"] = [f"d{device:05x}q" for device in np.argsort(np.argsort(size)) // 8]
    table[:240].to_csv("old.csv", index=False)
    table[240:].to_csv("new.csv", index=False)
    for name, values in [
        ("classes", np.where(size > 0, "big", "small")),
        ("numbers", (10 * size).round(2)),
        ("tags", np.where(size > 0, "big;open", "open")),
    ]:
        pd.DataFrame({"id": table.id, "label": values})[:60].to_csv(f"{name}.csv", index=False)
    table.id[:240][size[:240] > 1.2].to_csv("seeds.csv", index=False)
    return size[240:]


FITS = {
    "classify --labels classes.csv": lambda found, size: np.mean((found.label == "big") == (size > 0)),
    "regress --labels numbers.csv": lambda found, size: 1 - np.mean((found.value.astype(float) / 10 - size) ** 2),
    "tag --labels tags.csv": lambda found, size: np.mean(found.tags.str.contains("big") == (size > 0)),
    "rank --seeds seeds.csv": lambda found, size: np.mean(size[found.node[:5].astype(int) - 240] > 0.5),
}


@pytest.mark.parametrize("fit", FITS)
def test_every_target_saves_a_model_that_answers_for_new_rows(run, shops, fit):
    assert run(f"{fit} --features old.csv --link device --save-model model.npz").status == 0
    found = run("predict --model model.npz --features new.csv --keep-columns").table
    assert FITS[fit](found, shops) >= 0.8
    new = pd.read_csv("new.csv", dtype=str).set_index("id")
    assert found.region.tolist() == new.region[found.node].tolist()


def test_a_row_is_read_as_in_the_fit_whatever_rows_come_with_it(run, shops):
    run("regress --features old.csv --labels numbers.csv --link device --save-model model.npz")
    new = pd.read_csv("new.csv", dtype=str)
    together = run("predict --model model.npz --features new.csv").table.value.astype(float)
    np.testing.assert_allclose(together, pg.load_model("model.npz").predict(new).value, atol=1e-4)
    # Alone, such a date could have its month first, and such a region could be a number.
    for row in np.flatnonzero((new.opened.str[:2] < "13") & (new.region != "north"))[:3]:
        new.iloc[[row], ::-1].to_csv("one.csv", index=False)
        alone = run("predict --model model.npz --features one.csv").table
        assert alone.node.tolist() == [new.id[row]]
        assert float(alone.value[0]) == pytest.approx(together[row], abs=1e-4)


def test_a_matrix_takes_its_ids_from_a_table_and_far_rows_are_counted(run):
    points = np.arange(80)[:, None] % 2 + np.random.default_rng(0).normal(0, 0.05, (80, 3))
    np.save("old.npy", points)
    np.save("new.npy", [[0, 0, 0], [1, 1, 1], [90, 90, 90]])
    run("classify --features old.npy --labels l.csv --save-model model.npz", l_csv="node,label\n0,a\n1,b\n2,a\n3,b\n")
    done = run("predict --model model.npz --features new.npy --rows r.csv --min-confidence 0.6", r_csv="id\nx\ny\nz\n")
    assert done.table[["node", "label"]].to_numpy().tolist() == [["x", "a"], ["y", "b"], ["z", ""]]
    assert "say little: 1." in done.err


def test_mistakes_in_predicting_are_named(run, shops):
    run("regress --features old.csv --labels numbers.csv --save-model model.npz")
    pd.read_csv("new.csv").drop(columns="size").to_csv("short.csv", index=False)
    for options, message in [
        ("--model model.npz --features short.csv", "lack columns that the first table had: 'size'"),
        ("--model old.csv --features new.csv", "not a saved model"),
        ("--model model.npz --features new.csv --probabilities", "no classes"),
        ("--model model.npz --features new.csv --metric cosine", "unrecognized"),
        ("--model model.npz --features old.csv -o classes.csv", "would be lost"),
    ]:
        done = run(f"predict {options}")
        assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("classify --labels classes.csv --graph edges.csv --save-model model.npz", "rests on edges"),
        ("classify --labels classes.csv --method poisson --save-model model.npz", "default method"),
        ("classify --labels classes.csv --save-model model.pkl", "saved as .npz"),
        ("rank --scores numbers.csv --save-model model.npz", "from scores"),
        ("rank --seeds classes.csv --set-column label --save-model model.npz", "many sets"),
    ],
)
def test_a_model_that_cannot_be_saved_is_refused_before_the_fit(run, shops, monkeypatch, options, message):
    for job in "classify", "rank", "rank_many":
        monkeypatch.setattr(pg, job, None)
    done = run(f"{options} --features old.csv", edges_csv="source,target\n0000,0001\n0001,0002\n")
    assert (done.status, message in done.err) == (2, True), done.err
    assert not list(Path().glob("model.*"))


def test_new_cells_are_read_from_the_matrix_that_the_fit_read(run):
    anndata = pytest.importorskip("anndata")
    points = np.arange(80)[:, None] % 2 + np.random.default_rng(0).normal(0, 0.05, (80, 3))
    labels = pd.DataFrame({"label": ["a", "b"] * 4 + [""] * 72}, [f"cell{row}" for row in range(80)])
    cells = anndata.AnnData(points, obs=labels, obsm={"X_pca": 1 - points, "other": points})
    cells.write_h5ad("cells.h5ad")
    run("classify --features cells.h5ad --embedding other --save-model model.npz")
    assert run("predict --model model.npz --features cells.h5ad").table.label.tolist() == ["a", "b"] * 40
    for rows in cells, points:
        assert pg.load_model("model.npz").predict(rows).label.tolist() == ["a", "b"] * 40
