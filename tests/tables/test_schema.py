"""The schema: each column's role, the same from every source and in every order."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist

import propagule as pg
from propagule.graph.features import Features
from propagule.io.inputs.dataset import Dataset
from propagule.io.inputs.sources import Sources
from propagule.tables.cells import to_numbers
from propagule.tables.inference import typed_table
from propagule.tables.schema import Schema

ROWS = 300
WORDS = ["parcel", "lost", "refund", "card", "fee", "why", "late", "box", "today", "please", "invoice", "depot"]


def columns(seed):
    """Each column's cells and its right role."""
    random = np.random.default_rng(seed)
    amounts, owners = random.lognormal(7, 1, ROWS).round(2), random.integers(2 * ROWS, size=ROWS)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.choice(10**8, ROWS, replace=False), "s")

    def sometimes(cells, other, share=0.1):
        return [other if chance < share else cell for cell, chance in zip(cells, random.random(ROWS), strict=True)]

    def phrases(length):
        return [" ".join(random.choice(WORDS, length)) for _ in range(ROWS)]

    return {
        "sku": ([f"S{row}" for row in random.permutation(ROWS)], "id"),
        "n": (random.permutation(ROWS) + 1, "id"),
        "price": ([f"${amount:,.2f}" for amount in amounts], "number"),
        "whole price": (random.choice(4 * ROWS, ROWS, replace=False), "number"),
        "balance": ([f"({size:,.2f})" if size > 900 else f"{size:,.2f}" for size in amounts], "number"),
        "share": ([f"{amount / 100:.4f}%" for amount in amounts], "number"),
        "weight": (sometimes(random.normal(size=ROWS).round(4), np.nan), "number"),
        "spend per customer": (owners, "number"),
        "active": (random.random(ROWS) < 0.3, "number"),
        "seconds": (1_600_000_000 + 86_400 * owners + 7, "number"),
        "seen": (times.strftime("%Y-%m-%dT%H:%M:%S"), "date"),
        "day": (times.strftime("%d/%m/%Y"), "date"),
        "colour": (sometimes(random.choice(["red", "green", "blue"], ROWS), None), "category"),
        "state": ([f"state{owner % 40}" for owner in owners], "category"),
        "ticked": (sometimes([np.nan] * ROWS, 1.0), "category"),
        "product_name": (phrases(6), "text"),
        "query": (phrases(2), "text"),
        "email": (phrases(5), "text"),
        "问题": (["".join(random.choice(list("我的银行卡丢了今天汇率是多少"), 8)) for _ in range(ROWS)], "text"),
        "a": (sometimes([f"d{owner:x}f" for owner in owners], "no device", 0.6), "link"),
        "b": ([f"user{row % 295}@example.org" for row in range(ROWS)], "link"),
        "c": (4_000_000_000_000_000 // 10 + 7919 * owners, "link"),
        "d": ([f"10.{owner % 250}.{owner // 250}.7" for owner in owners], "link"),
        "e": ([f"{owner + 1} Long Acre Road, Springfield" for owner in owners], "link"),
        "remote": ([f"192.168.{100 + owner // 150}.{100 + owner % 150}" for owner in owners], "link"),
        "cc_num": (10**11 + 7919 * owners**3, "link"),
        "zip": (501 + 150 * owners, "link"),
        "country_code": (random.choice([840, 826, 276], ROWS), "category"),
        "lines of code": (owners, "number"),
        "device_id": (owners, "link"),
        "paid": ([f"{'$€'[row % 2]}{amount}" for row, amount in enumerate(amounts)], "unused"),
        "country": (["fr"] * ROWS, "unused"),
        "label": (random.choice(["x", "y"], ROWS), "label"),
    }


def frame_of(seed, names=None):
    return pd.DataFrame({name: cells for name, (cells, _) in columns(seed).items() if not names or name in names})


def roles(schema):
    return {name: schema.role(name) for name in schema.names}


def assert_same_graph(features, expected, rows=slice(None)):
    """Whether `features` are the `rows` of `expected`."""
    assert (roles(features.schema), features.schema.key) == (roles(expected.schema), expected.schema.key)
    np.testing.assert_allclose(pdist(features.points), pdist(expected.points[rows]), atol=1e-3)
    theirs = {link.name: link.codes[rows] for link in expected.links}
    for name, codes, _ in features.links:
        np.testing.assert_array_equal(pd.factorize(codes)[0], pd.factorize(theirs[name])[0])


@pytest.mark.parametrize("seed", range(3))
def test_each_column_gets_its_role_in_any_order(seed):
    table, expected = frame_of(seed), {name: role for name, (_, role) in columns(seed).items()}
    for arranged in table, table.sort_values("whole price"), table.sample(frac=1, axis=1, random_state=seed):
        schema = typed_table(arranged).schema
        assert (roles(schema), schema.key) == (expected, "sku")


@pytest.mark.parametrize("seed", [3, 4])
def test_a_table_gives_one_graph_from_every_source_and_in_any_order(seed, tmp_path):
    table = frame_of(seed).drop(columns=["query", "email", "问题"])
    expected = Features.from_table(table)
    assert_same_graph(Features.from_table(pl.from_pandas(table)), expected)
    for name, write in {"t.csv": table.to_csv, "t.parquet": table.to_parquet, "t.xlsx": table.to_excel}.items():
        write(tmp_path / name, index=False)
        assert_same_graph(Dataset(Sources(features=tmp_path / name)).graph().table, expected)
    rows = np.random.default_rng(seed).permutation(ROWS)
    assert_same_graph(Features.from_table(table.iloc[rows].sample(frac=1, axis=1, random_state=seed)), expected, rows)


@pytest.mark.parametrize("name", ["price", "whole price", "share", "seen", "问题", "product_name"])
def test_a_first_column_that_never_repeats_is_still_a_feature(name):
    table = frame_of(0, [name, "weight"])[[name, "weight"]].assign(code=[f"c{row}" for row in range(ROWS)])
    schema = typed_table(table).schema
    assert schema.role(name) == columns(0)[name][1]
    assert schema.key == (name if name == "product_name" else None)


def test_ids_may_differ_by_letter_case_alone():
    ids = [f"a{row // 2}" if row % 2 else f"A{row // 2}" for row in range(40)] + [f"b{row}" for row in range(20)]
    assert typed_table(pd.DataFrame({"ref": ids, "x": np.linspace(0, 1, 60)})).schema.key == "ref"


@pytest.mark.parametrize(
    ("cells", "mark", "expected"),
    [
        (["(1,200.00)", "$-5", "-$3.50", "7-", "NA"], ".", [-1200, -5, -3.5, -7, None]),
        (["39.1 mm", "40mm", "1 200 mm", "2"], ".", [39.1, 40, 1200, 2]),
        (["1.200,5", "950", "2.500"], ".", [1200.5, 950, 2500]),
        (["$1,200.50", "$-3", "NA", "$.5"], ".", [1200.5, -3, None, 0.5]),
        (["1.200,5 €", "-3 €"], ",", [1200.5, -3]),
        (["1,5 kg", "2,25 kg"], ".", [1.5, 2.25]),
        (["1.200", "950"], ",", [1200, 950]),
        (["1,23,456", "TRUE", "−4"], ".", [123456, 1, -4]),
        (["5 kg", "300 g", "2"], ".", [None, None, 2]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, mark, expected):
    assert to_numbers(pa.chunked_array([cells]), "x", mark)[0].to_pylist() == expected


@pytest.mark.parametrize("cell", ["1.200", "1,200"])
def test_a_mark_that_nothing_settles_is_refused(cell):
    with pytest.raises(pg.InputError, match="decimals or thousands"):
        to_numbers(pa.chunked_array([[cell, "950"]]), "x", None)


def test_a_recurring_remark_among_numbers_is_a_gap_with_a_warning():
    cells = [f"{value:.3f}" if value > 0.3 else "<0.3" for value in np.random.default_rng(0).random(ROWS)]
    with pytest.warns(pg.PropaguleWarning, match="'<0.3'"):
        assert typed_table(pd.DataFrame({"dose": cells})).schema.role("dose") == "number"


def test_any_role_can_be_overridden():
    table = frame_of(0, ["sku", "n", "price", "colour", "state", "a", "b", "label"])
    given = {"n": "number", "price": "unused", "colour": "text", "label": "category"}
    schema = pg.Graph.from_features(table, schema=given, links=["state", "a"]).features.schema
    assert roles(schema) == given | {"sku": "id", "state": "link", "a": "link", "b": "unused"}
    assert "unused   'b': not among the given links" in str(schema)
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema
    assert roles(typed_table(table, schema).schema) == roles(schema)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"color": "text"}, "no column 'color'.*'colour'"),
        ({"colour": "words"}, "Choose one of number"),
        ({"colour": "number"}, "should hold numbers"),
        ({"colour": "date"}, "should hold dates"),
        (["colour"], "must map columns to roles"),
    ],
)
def test_a_bad_override_is_refused(schema, message):
    with pytest.raises(pg.InputError, match=message):
        typed_table(frame_of(0, ["colour", "price"]), schema)


def test_links_give_codes_for_old_and_new_rows():
    features = Features.from_table(pd.DataFrame({"device": ["Ab", "c", " ab", None, "none"]}), links=["device"])
    (link,) = features.links
    assert features.points.shape == (5, 0)
    assert [link.values[code].as_py() if code >= 0 else None for code in link.codes] == ["Ab", "c", "Ab", None, None]
    assert features.encode(pd.DataFrame({"device": ["AB", "new", None]})).links[0].tolist() == [link.codes[0], -1, -1]


@pytest.mark.parametrize("first", [np.int64(2**60), np.uint64(2**63)])
def test_long_integers_stay_apart_as_links(first):
    table = pd.DataFrame({"card": first + np.arange(ROWS, dtype=first.dtype) // 2, "x": np.linspace(0, 1, ROWS)})
    assert len(Features.from_table(table).links[0].values) == ROWS // 2


def test_every_axis_and_gap_is_traced_to_its_column():
    table = frame_of(0, ["weight", "price", "colour", "product_name"]).assign(vector=list(np.eye(ROWS, 4)))
    features = Features.from_table(table)
    assert sorted(block.kind for block in features.blocks) == ["category", "embedding", "number", "text"]
    origins = np.array(features.origins)
    assert np.argmax(features.points[:, origins == "weight"]) == table["weight"].argmax()
    assert (origins == "vector").sum() == 4
    np.testing.assert_array_equal(features.gap_flags(), table[["weight"]].isna())


def test_features_come_back_from_plain_arrays(tmp_path):
    features, new = Features.from_table(frame_of(0)), frame_of(1)[:40]
    np.savez(tmp_path / "f.npz", **features.to_arrays(), **features.neighbour_arrays())
    with np.load(tmp_path / "f.npz", allow_pickle=False) as arrays:
        back = Features.from_arrays(arrays)
    assert (back.schema, back.encoder.summary) == (features.schema, features.encoder.summary)
    assert_same_graph(back, features)
    ours, theirs = back.encode(new), features.encode(new)
    np.testing.assert_array_equal(ours.points, theirs.points)
    np.testing.assert_array_equal(ours.links, theirs.links)
    np.testing.assert_array_equal(back.compact.query(ours.points).rows, features.compact.query(ours.points).rows)


def seconds_of(cells):
    table = typed_table(pd.DataFrame({"when": cells}))
    assert table.schema.role("when") == "date"
    return table.numbers([0])[:, 0]


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y"])
@pytest.mark.parametrize(("first", "last"), [("1935", "2006"), ("2019", "2031")])
def test_years_of_two_digits_keep_their_order(spelling, first, last):
    days = pd.date_range(first, last, freq="47D", unit="s")
    np.testing.assert_array_equal(seconds_of(days.strftime(spelling)), days.astype(np.int64))


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y%m%dT%H%M%SZ",
        "%B %d, %Y at %I:%M %p",
        "%d%b%Y:%H:%M",
    ],
)
def test_the_times_of_logs_and_exports_are_dates(spelling):
    times = pd.date_range("2021", periods=50, freq="9001min", unit="s")
    np.testing.assert_array_equal(seconds_of(times.strftime(spelling)), times.astype(np.int64))


@pytest.mark.parametrize("spell", [str, lambda vector: str(vector.tolist())])
def test_embeddings_that_were_saved_as_text_are_vectors(spell, tmp_path):
    vectors = list(np.random.default_rng(0).normal(size=(40, 20)).round(5))
    table = pd.DataFrame({"x": np.sin(np.arange(40)), "embedding": [*map(spell, vectors[:-1]), None]})
    table.to_csv(tmp_path / "t.csv", index=False)
    expected = Features.from_table(table.assign(embedding=[*vectors[:-1], None]))
    assert_same_graph(Dataset(Sources(features=tmp_path / "t.csv")).graph().table, expected)
    np.testing.assert_allclose(Features.from_table(table).encode(table[:3]).points, expected.points[:3], atol=1e-6)


@pytest.mark.parametrize(
    "cells", [["[1, 2]", "[3, 4]"], ["[0.5, 1]", "[0.5, 1, 2]"], ["(40.5, -73.25)", "(41.5, -72.5)"]]
)
def test_sets_and_tuples_are_no_vectors(cells):
    assert not typed_table(pd.DataFrame({"other": cells * 10})).schema["other"].length
