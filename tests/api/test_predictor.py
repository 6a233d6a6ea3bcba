from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import propagule as pg
from propagule.api.predictor import load_model, predictor_of
from propagule.model import new_rows

pytestmark = pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
FITTED = 600
EARLIER = Path(__file__).parent / "models"


def customers(size=900, seed=0):
    """The class follows from two of many columns, which a vote of neighbours would miss."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(size, 16))).add_prefix("noise ")
    table["income"], table["plan"] = random.lognormal(9, 1, size), random.choice(["basic", "plus", "pro"], size)
    table.loc[random.random(size) < 0.1, "noise 0"] = np.nan
    return table, np.where((table.income > 6000) & (table.plan != "basic"), "stays", "leaves")


def accounts(size=1500, seed=0):
    """Each device has five accounts, and only the device tells who is in a ring."""
    random = np.random.default_rng(seed)
    devices = random.permutation(size) % (size // 5)
    table = pd.DataFrame({"device": [f"d{device:05x}q" for device in devices], "age": random.normal(size=size)})
    return table, devices


@pytest.fixture(scope="module")
def labelling():
    table, truth = customers()
    return pg.classify(pg.Graph.from_features(table[:FITTED]), dict(enumerate(truth[:200])))


@pytest.fixture(scope="module")
def path(labelling, tmp_path_factory):
    labelling.save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


def test_new_rows_are_labelled_about_as_well_as_the_fitted_ones(labelling, path):
    table, truth = customers(3000, seed=1)
    found = load_model(path).predict(table)
    right = np.mean(found.label == truth)
    assert right > np.mean(labelling.labels[200:] == customers()[1][200:FITTED]) - 0.03
    assert found.confidence.mean() < right + 0.03
    assert found.columns.tolist() == ["node", "label", "confidence", "familiarity"]


def test_the_file_and_the_estimator_give_the_same_answers(path):
    table, truth = customers()
    estimator = pg.GraphClassifier().fit(table[:FITTED], np.where(np.arange(FITTED) < 200, truth[:FITTED], None))
    found = load_model(path).predict(table[FITTED:], probabilities=True)
    np.testing.assert_allclose(found[["p_leaves", "p_stays"]], estimator.predict_proba(table[FITTED:]), atol=1e-9)
    assert found.node.tolist() == list(range(FITTED, 900))


def test_a_fitted_row_gets_its_own_answer(labelling, path):
    found = load_model(path).predict(customers()[0][:FITTED], probabilities=True)
    np.testing.assert_allclose(found[["p_leaves", "p_stays"]], labelling.probabilities, atol=1e-6)


def test_an_answer_does_not_depend_on_the_other_rows(path, monkeypatch):
    model, table = load_model(path), customers(20, seed=2)[0]
    together = model.predict(table)
    pd.testing.assert_frame_equal(
        pd.concat([model.predict(table[at : at + 1]) for at in range(20)], ignore_index=True), together
    )
    monkeypatch.setattr(new_rows, "BATCH", 7)
    pd.testing.assert_frame_equal(model.predict(table), together)


def test_columns_are_matched_by_name(path):
    model, table = load_model(path), customers(20, seed=2)[0]
    pd.testing.assert_frame_equal(model.predict(table.assign(extra="x").iloc[:, ::-1]), model.predict(table))
    with pytest.raises(pg.InputError, match=r"lack columns.*income"):
        model.predict(table.rename(columns={"income": "salary"}))


def test_a_row_far_from_all_others_gets_no_confidence(path):
    table = customers(20, seed=2)[0]
    table.iloc[:10, :16] = 1e9
    found = load_model(path).predict(table, min_confidence=0.6)
    assert found.familiarity[:10].max() < 0.1 < 0.9 < found.familiarity[10:].min()
    assert found.label[:10].isna().all()
    assert found.label.notna().any()


def test_one_label_does_not_speak_for_its_copies_where_copies_are_common():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(list("abcd"), (1500, 5))).add_prefix("column ")
    result = pg.classify(pg.Graph.from_features(table), dict(enumerate(random.integers(2, size=400))))
    assert result.confidence[:400].mean() > 0.7
    assert predictor_of(result).predict(table[:400]).confidence.mean() < 0.6


@pytest.mark.parametrize("columns", [["device", "age"], ["device"]])
def test_a_new_account_on_a_seeds_device_ranks_high(columns, tmp_path):
    table, devices = accounts()
    seeds = np.flatnonzero(devices[:1200] < 12)[::2]
    ranking = pg.rank(pg.Graph.from_features(table[columns][:1200], links=["device"]), seeds)
    ranking.save(tmp_path / "model.npz")
    found = load_model(tmp_path / "model.npz").predict(table[columns][1200:])
    shares = np.isin(devices[1200:], devices[seeds])
    assert found.score[shares].min() > found.score[~shares].max()
    assert found["rank"][shares].max() <= np.isin(devices[:1200], devices[seeds]).sum()


def test_with_links_alone_a_row_that_shares_nothing_gets_no_label():
    table, devices = accounts()
    rows = np.flatnonzero(devices < 200)[::3]
    result = pg.classify(
        pg.Graph.from_features(table[["device"]], links=["device"]), dict(zip(rows, devices[rows] % 2, strict=True))
    )
    unreached = table.device[devices == 250].iloc[0]
    found = predictor_of(result).predict(pd.DataFrame({"device": [*table.device[rows], "new", None, unreached]}))
    assert found.label.tolist() == [*devices[rows] % 2, None, None, None]
    assert found.confidence[-3:].tolist() == found.familiarity[-3:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("unit", [1, 1e-40, 1e40])
def test_a_number_passes_through_a_link_in_any_unit(unit):
    table = pd.DataFrame({"device": [f"d{row % 40}x" for row in range(200)]})
    result = pg.regress(pg.Graph.from_features(table, links=["device"]), {row: unit * (row % 40) for row in range(80)})
    np.testing.assert_allclose(predictor_of(result).predict(table[:40]).value / unit, range(40), atol=0.5)


@pytest.mark.parametrize("classes", [[("a", 1), ("b", 2)], pd.to_datetime(["2020", "2021"])])
def test_classes_that_would_come_back_changed_are_refused(classes, tmp_path):
    result = pg.classify(pg.Graph.from_features([[0], [1], [10], [11]]), {0: classes[0], 2: classes[1]})
    with pytest.raises(pg.InputError, match="Use text or numbers"):
        result.save(tmp_path / "model.npz")


def test_a_sample_of_a_large_table_keeps_the_few_rows_at_the_top(monkeypatch):
    monkeypatch.setattr(new_rows, "MOST_ROWS", 100)
    table, devices = accounts()
    seeds = np.flatnonzero(devices[:1200] < 6)[::2]
    ranking = pg.rank(pg.Graph.from_features(table[:1200], links=["device"]), seeds)
    scores, shares = predictor_of(ranking).predict(table[1200:]).score, np.isin(devices[1200:], devices[seeds])
    assert scores[shares].min() > scores[~shares].max()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_wide_rows_answer_alike_before_and_after_saving(form, tmp_path):
    truth = np.arange(300) % 3
    counts = form(np.random.default_rng(0).poisson(np.where(np.arange(600) % 3 == truth[:, None], 0.1, 0.005)))
    model = predictor_of(pg.classify(pg.Graph.from_features(counts[:200]), dict(enumerate(truth[:15]))))
    model.save(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(
        found := load_model(tmp_path / "model.npz").predict(counts[200:]), model.predict(counts[200:])
    )
    assert found.label.tolist() == truth[200:].tolist()


def test_a_text_is_not_drowned_by_other_columns():
    random, truth = np.random.default_rng(0), np.arange(900) % 30
    words = np.array(["".join(letters) for letters in random.choice(list("abcdefghij"), (120, 6))]).reshape(30, 4)
    table = pd.DataFrame(random.normal(size=(900, 40))).add_prefix("noise ")
    table["note"] = [" ".join(random.choice(words[code], 3)) for code in truth]
    result = pg.classify(pg.Graph.from_features(table[:FITTED], schema={"note": "text"}), dict(enumerate(truth[:120])))
    found = predictor_of(result).predict(table[FITTED:])
    assert np.mean(found.label == truth[FITTED:]) > np.mean(result.labels[120:] == truth[120:FITTED]) - 0.03 > 0.8


@pytest.mark.parametrize("count", [100, FITTED])
def test_intervals_hold_most_new_values_and_widen_far_away(count, tmp_path):
    random = np.random.default_rng(0)
    points = random.normal(size=(2000, 4))
    truth = 3 * points[:, 0] + np.abs(points[:, 1]) + random.normal(size=2000)
    known = dict(enumerate(truth[:count])) | {0: 1e6}
    pg.regress(pg.Graph.from_features(points[:FITTED]), known).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    found, far = model.predict(points[FITTED:]), model.predict(1e6 * points[:1]).iloc[0]
    assert np.mean((found.value - truth[FITTED:]) ** 2) < 1.6
    assert 0.84 < pd.Series(truth[FITTED:]).between(found.low, found.high).mean() < 0.97
    assert far.low < np.quantile(truth, 0.05) < np.quantile(truth, 0.95) < far.high


@pytest.mark.parametrize("target", ["classes", "seeds", "numbers", "tags"])
def test_a_model_of_format_1_gives_the_answers_that_it_always_gave(target):
    """These files must never be made again. A change that they cannot follow needs a new format beside this one."""
    found = load_model(EARLIER / f"{target}_1.npz").predict(pd.read_csv(EARLIER / "rows.csv"))
    pd.testing.assert_frame_equal(found, pd.read_csv(EARLIER / f"{target}_1.csv"), check_dtype=False, atol=1e-3)


def test_the_file_holds_link_values_but_neither_ids_nor_unused_columns(tmp_path):
    table, devices = accounts(300)
    table = table.assign(remark=[f"secret {row % 7}" for row in range(300)]).set_axis(
        [f"acct{row}" for row in range(300)]
    )
    graph = pg.Graph.from_features(table, links=["device"], schema={"remark": "unused"})
    pg.rank(graph, table.index[devices < 3]).save(tmp_path / "model.npz")
    data = (tmp_path / "model.npz").read_bytes()
    assert [word in data for word in (b"d00001q", b"acct", b"secret")] == [True, False, False]


def test_a_column_that_gave_the_labels_away_is_not_asked_for():
    table, truth = customers(300)
    leaking = table.assign(outcome=np.where(np.arange(300) < 100, truth, None))
    result = pg.classify(pg.Graph.from_features(leaking), dict(enumerate(truth[:100])))
    assert len(predictor_of(result).predict(table)) == 300


def test_what_new_rows_could_not_be_given_is_refused(tmp_path):
    points, labels = np.random.default_rng(0).normal(size=(4, 2)), {0: "a", 2: "b"}
    edges, table = pg.Graph.from_edges([(0, 1), (2, 3)]), pg.Graph.from_features(points)
    for result, reason in [
        (pg.classify(edges, labels), "rests on edges"),
        (pg.classify(edges.with_features(points), labels), "rests on edges"),
        (pg.classify(table, labels, "poisson"), "default method"),
    ]:
        with pytest.raises(pg.InputError, match=reason):
            result.save(tmp_path / "model.npz")
    with pytest.raises(pg.InputError, match="from scores"):
        predictor_of(pg.rank(table, scores=[1.0, 2, 3, 4]))
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_earlier_file(path, tmp_path, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "model.npz").write_bytes(b"earlier")
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="No space"):
        load_model(path).save(tmp_path / "model.npz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_a_file_that_lacks_an_array_or_part_of_one_is_refused(path, tmp_path):
    arrays = dict(np.load(path))
    for name, array in arrays.items():
        any_length = name.startswith(("encoder_", "correction_roots"))
        cut = [arrays | {name: array[:-1]}] if array.ndim and len(array) and not any_length else []
        for damaged in [{key: value for key, value in arrays.items() if key != name}, *cut]:
            np.savez(tmp_path / "damaged.npz", **damaged)
            with pytest.raises(pg.InputError, match=r"damaged|not a saved model"):
                load_model(tmp_path / "damaged.npz")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("propagule_model", lambda array: array + 1, "later release"),
        ("correction_nodes", np.zeros_like, "lead nowhere"),
        ("correction_nodes", lambda array: array + 10**6, "lead nowhere"),
        ("correction_roots", lambda array: -1 - array, "lead nowhere"),
        ("points", lambda array: array * np.nan, "numbers are missing"),
        ("answers", lambda array: array.astype(object), "damaged"),
    ],
)
def test_wrong_values_are_refused(path, tmp_path, name, change, message):
    arrays = dict(np.load(path))
    np.savez(tmp_path / "wrong.npz", **arrays | {name: change(arrays[name])})
    with pytest.raises(pg.InputError, match=message):
        load_model(tmp_path / "wrong.npz")


def test_other_files_are_named_for_what_they_are(path, tmp_path):
    data, other = path.read_bytes(), tmp_path / "other.npz"
    with pytest.raises(pg.InputError, match="no such file"):
        load_model(other)
    for damaged in b"", b"a,b\n", data[:-100], data[:5000] + bytes(8) + data[5008:]:
        other.write_bytes(damaged)
        with pytest.raises(pg.InputError, match="damaged"):
            load_model(other)
    pg.Graph.from_edges([(0, 1)]).save(other)
    with pytest.raises(pg.InputError, match="a saved graph"):
        load_model(other)
