"""Every row of a table is read, as what it is, whatever the format."""

import gzip
import json
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from propagule import InputError, PropaguleWarning
from propagule.ids import as_index, texts
from propagule.io.delimited.splitting import MOST_COLUMNS
from propagule.io.formats.matrices import read_matrix
from propagule.io.formats.table import open_table
from propagule.io.inputs.names import Directory, read_names
from propagule.io.opening import LONGEST_LINE, MEGABYTE, declaring
from propagule.tables.cells import to_numbers

WORDS = ["my", "card", "box", "late", "to", "refund", "why", "not", "the", "account", "lost", "today"]


def cells(path, keep_empty=False, **options):
    table = open_table(path, usual_header=True, **options)
    return {name: texts(column).to_pylist() for name, column in table.read(table.names, keep_empty=keep_empty).items()}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def sentences(seed, count=60):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(3, 9))) for _ in range(count)]


def barcodes(seed, suffix=""):
    return ["".join(letters) + suffix for letters in np.random.default_rng(seed).choice(list("ACGT"), (60, 16))]


LISTS = {
    "sentences": sentences,
    "with commas": lambda seed: [text.replace(" ", ", ", 1 + row % 3 // 2) for row, text in enumerate(sentences(seed))],
    "Chinese": lambda seed: ["".join(chr(0x4E00 + ord(letter)) for letter in text * 2) for text in sentences(seed)],
    "barcodes": barcodes,
    "numbered barcodes": lambda seed: barcodes(seed, "-1"),
    "ids": lambda seed: [f"acct_{number}" for number in np.random.default_rng(seed).permutation(60)],
}


@pytest.mark.filterwarnings("ignore:.*'Inhalt', is taken for a header")
@pytest.mark.parametrize("kind", LISTS)
@pytest.mark.parametrize("header", [None, "text", "Inhalt", "x"])
def test_a_bare_list_keeps_its_first_row_and_a_headed_one_loses_it(write, kind, header):
    for seed in range(8):
        rows = LISTS[kind](seed)
        assert cells(write(lines(*filter(None, [header]), *rows), "list.txt")) == {header or 1: rows}


def test_a_header_that_nothing_shows_is_not_guessed(write):
    path = write(lines("Ort", "Berlin", "Paris", "Rom"))
    with pytest.raises(InputError, match=r"'Ort'.*--no-header"):
        cells(path)
    assert [list(cells(path, size=size)) for size in (3, 4)] == [["Ort"], [1]]
    for has_header, names in (True, ["Ort"]), (False, [1]):
        with declaring(None, {path: has_header}):
            assert list(cells(path)) == names


def test_names_above_categories_are_a_header_though_one_is_a_value(write):
    rows = [
        f"{text},{['spam', 'ham'][row % 2]},{['rot', 'blau'][row % 3 > 0]}" for row, text in enumerate(sentences(0))
    ]
    assert list(cells(write(lines("Inhalt,spam,Farbe", *rows)))) == ["Inhalt", "spam", "Farbe"]
    assert list(cells(write(lines(*rows)))) == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"","x"\n"c1","T"\n"c2","B"\n', ["Unnamed: 0", "x"]),
        ('Cells,\n"","x"\n"c1","T"\n"c2","B"\n', ["Unnamed: 0", "x"]),
        (",Cells\nid,label\nc1,T\nc2,B\n", ["id", "label"]),
        ("Exported:,2024-01-01,\nUser:,Ann,\n,,\nid,x,y\np1,1,2\np2,3,4\n", ["id", "x", "y"]),
        ("Made by,Ann\n\nid,x\np1,1\np2,3\n", ["id", "x"]),
        ("Complaints\n\ntext\nit is late\nit broke\n", ["text"]),
        ("0,1\n0.5,1.5\n2.5,3.5\n", ["0", "1"]),
        ("user_ann,1,2,3\nuser_bob,4,5,6\n", [1, 2, 3, 4]),
        ("heart disease,5,2,3\nflu,4,5,6\n", [1, 2, 3, 4]),
        ("Sample code,400,410,420\nc1,1,2,3\nc2,4,5,6\n", ["Sample code", "400", "410", "420"]),
        ("id,2020\nc1,5\nc2,6\n", ["id", "2020"]),
        ("# fat,sugar\n0.5,1.5\n2.5,3.5\n", ["fat", "sugar"]),
        ('kind,"a;b"\nx,"c;d"\ny,"e;f"\n', ["kind", "a;b"]),
    ],
)
def test_headers_as_programs_write_them(write, text, names):
    found = cells(write(text), named=["kind"])
    assert (list(found), len(found[names[0]])) == (names, 2)


def test_a_line_above_a_table_with_no_header_is_reported(write):
    with pytest.warns(PropaguleWarning, match="title 'p0'"):
        cells(write("p0\np1,1,2\np2,3,4\np3,5,6\n"))


@pytest.mark.parametrize("opens", [0, 20, 1200])
@pytest.mark.parametrize("is_closed", [True, False])
def test_a_stray_quote_swallows_no_rows(write, opens, is_closed):
    said = sentences(0, 1300)
    said[opens] = '"' + said[opens]
    said[opens + 70] += ' 12"' * is_closed
    assert cells(write(lines("text\tlabel", *(f"{text}\tx" for text in said)), "t.tsv"))["text"] == said
    assert cells(write(lines("text", *said), "t.txt"))["text"] == said
    with pytest.raises(InputError, match=f"(?i)line {opens + 2:,}"):
        cells(write(lines("text,label", *(f"{text},x" for text in said))))


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quoted_cell_may_span_lines(write, delimiter):
    frame = pd.DataFrame(
        {"id": ["a1", "a2", "a3"], "address": ['1 "High" St\nBath, UK', "2 Rue X\nPau, FR", "3\n4, 5"]}
    )
    assert cells(write(frame.to_csv(sep=delimiter, index=False))) == frame.to_dict("list")


def test_an_empty_row_can_keep_its_place(write):
    path = write("a,b\n,\n1,2\n\n,\n3,4\n,\n,\n")
    assert cells(path, keep_empty=True)["a"] == [None, "1", None, "3"]
    assert cells(path)["a"] == ["1", "3"]
    assert [len(cells(path, keep_empty=True, size=size)["a"]) for size in (4, 5, 6, 7)] == [4, 5, 6, 4]
    assert cells(write("text\r\none\r\n\r\ntwo\r\n\r\n"), keep_empty=True) == {"text": ["one", None, "two"]}


@pytest.mark.parametrize("end", ["\n", " \n"])
def test_word_vectors(write, end):
    vocabulary = ["the", '"', ",", "#", "%", "7", "a\u00a0b"]
    rows = [f"{word} 0.5 -1.25 {row}{end}" for row, word in enumerate(vocabulary)]
    found = cells(write("7 3\n" + "".join(rows), "words.vec"))
    assert (found["id"], found["x3"]) == (vocabulary, list("0123456"))
    with pytest.raises(InputError, match="7 vectors, but 5"):
        cells(write("7 3\n" + "".join(rows[:5]), "words.vec"))


RECORDS = [{"id": 2**60 + 1, "user": {"name": "007"}, "n": 1.5}, {"id": None, "n": "many"}, {"id": 3, "n": 2}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps(RECORDS, indent=1)),
        ("t.jsonl", json.dumps(RECORDS)),
        ("t.json", json.dumps({"count": 3, "results": RECORDS})),
        ("t.json", lines(*map(json.dumps, RECORDS))),
        ("t.jsonl", "\ufeff" + lines(*map(json.dumps, RECORDS), "")),
    ],
)
def test_json_records(write, name, text):
    expected = {"id": [str(2**60 + 1), None, "3"], "user.name": ["007", None, None], "n": ["1.5", "many", "2"]}
    assert cells(write(text, name)) == expected


def test_other_json(write):
    assert cells(write('["a", "b"]', "t.json")) == {1: ["a", "b"]}
    assert cells(write('{"a": "x", "b": "y"}', "t.json")) == {1: ["a", "b"], 2: ["x", "y"]}
    for text, fault in ('{"a": 1}\n{"a": ', "Line 2"), ("[]", "no records"), ('{"a": {"0": 1}}', "records"):
        with pytest.raises(InputError, match=fault):
            cells(write(text, "t.json"))


def workbook(path, rows, **further):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in further.items():
        book.active[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize("note", ["1,5", "1,500", "x"])
def test_a_typed_number_stays_what_it_is(tmp_path, note):
    path = workbook(tmp_path / "t.xlsx", [["weight", "note"], [1.234, note], [2.125, note], ["n/a", note], [3, note]])
    table = open_table(path, usual_header=True)
    assert to_numbers(table.read(["weight"])["weight"], "", table.decimal_mark)[0].to_pylist() == [
        1.234,
        2.125,
        None,
        3,
    ]


def test_a_cover_sheet_and_hidden_sheets_are_passed_over(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported from the ledger"])
    for name in "Hidden", "Data":
        for row in "name", f"{name} One", f"{name} Two":
            (book[name] if name in book else book.create_sheet(name)).append([row])
    book["Hidden"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(PropaguleWarning, match=r"'Data' is read, not 'Sheet'\."):
        assert cells(tmp_path / "t.xlsx") == {"name": ["Data One", "Data Two"]}


def test_a_far_cell_does_not_fill_the_memory(tmp_path):
    rows = [["id", "n"], ["a, b", 1.5], [], ["c", 2]]
    expected = {"id": ["a, b", None, "c"], "n": ["1.5", None, "2"]}
    assert cells(workbook(tmp_path / "t.xlsx", rows), keep_empty=True) == expected
    assert cells(workbook(tmp_path / "t.xlsx", rows, XFD200000=" "), keep_empty=True) == expected
    with pytest.raises(InputError, match="stray cell"):
        cells(workbook(tmp_path / "t.xlsx", rows, XFD200000="end"))


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(1, 4), {"Unnamed: 0": ["1", "2", "3"]}),
        (pd.RangeIndex(3, name="id"), {"id": ["0", "1", "2"]}),
        (pd.RangeIndex(3), {}),
    ],
)
def test_an_index_that_parquet_holds_only_as_metadata(tmp_path, index, expected):
    pd.DataFrame({"x": list("abc")}, index).to_parquet(tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet") == expected | {"x": list("abc")}


def test_the_folders_of_parquet_are_a_column(tmp_path):
    folder = tmp_path / "run=1" / "parts"
    pd.DataFrame({"x": ["a", "b"], "branch": ["007", "12"]}).to_parquet(folder, partition_cols=["branch"])
    assert cells(folder) == {"x": ["a", "b"], "branch": ["007", "12"]}


def test_ids_of_any_parquet_type(tmp_path):
    ids = [uuid.UUID(int=1), uuid.UUID(int=2**127)]
    table = {
        "view": pa.array(["a", None], pa.string_view()),
        "uuid": pa.array([one.bytes for one in ids], pa.uuid()),
        "large": pa.array([2**64 - 1, None], pa.uint64()),
    }
    parquet.write_table(pa.table(table), path := tmp_path / "t.parquet")
    assert cells(path) == {"view": ["a", None], "uuid": list(map(str, ids)), "large": [str(2**64 - 1), None]}


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f8", ">i4"])
def test_any_array_of_numbers_comes_in_a_usual_type(tmp_path, dtype):
    np.save(tmp_path / "x.npy", np.eye(2, dtype=dtype))
    matrix = read_matrix(tmp_path / "x.npy")
    assert (matrix.dtype in (np.float32, np.float64, np.int32), matrix.tolist()) == (True, [[1, 0], [0, 1]])


@pytest.mark.parametrize("header", ["#string_protein_id\talias\tsource", "## string_protein_id ## alias ## source ##"])
def test_a_protein_is_shown_by_its_gene_symbol(write, header):
    aliases = [
        "1TP5\tEnsembl_PDB",
        "ENSG1\tEnsembl_gene",
        "P53\tUniProt_GN_Name",
        "TP53\tEnsembl_HGNC_symbol KEGG_NAME",
    ]
    path = write(lines(header, *(f"9606.P1\t{alias}" for alias in aliases)), "aliases.txt")
    assert read_names(path, Directory(as_index(["9606.P1"]))).names.tolist() == ["TP53"]


def test_oversized_text_is_refused(write):
    endless = gzip.compress(b"a" * MEGABYTE) * 10_000
    for name, content, fault in [
        ("t.csv.gz", endless, "line is longer than 32 MB"),
        ("t.json.gz", endless, "200 times"),
        ("t.csv", b"a,b\n" + b"c" * (LONGEST_LINE + 2 * MEGABYTE), "line is longer"),
        ("t.csv", b"," * MOST_COLUMNS + b"\n", "500,001 columns"),
    ]:
        with pytest.raises(InputError, match=fault):
            cells(write(content, name))


def test_a_long_line_within_the_limit_is_read(write):
    text = "word " * (2 * MEGABYTE) + "end"
    assert cells(write(lines("id,text", *["a1,b"] * 2000, f"a2,{text}")))["text"][-1] == text


def test_the_header_of_a_second_file_is_no_row(write):
    part = lines("id,x,kind", *(f"p{row},{row}.5,kind" for row in range(20)))
    assert cells(write(part * 2))["id"] == [f"p{row}" for row in range(20)] * 2
    assert len(cells(write("0,1,2,3,4\n" * 3))["0"]) == 2


@pytest.mark.parametrize(
    "rows", [["Thanks", *sentences(0)], ["#late again", *sentences(0)], ["EGFR", "TP53", "BRCA1", "CDK4"]]
)
def test_an_odd_first_item_is_kept_by_the_count_or_else_named(write, rows):
    assert cells(write(lines(*rows)), size=len(rows)) == {1: rows}
    for text, size in (lines(*rows), None), (lines(*rows, ""), len(rows)):
        with pytest.warns(PropaguleWarning, match=f"'{rows[0].lstrip('#')}'.*--no-header"):
            cells(write(text), size=size)


@pytest.mark.parametrize("header", ["", "id,x,\n"])
@pytest.mark.parametrize("last", ["", "late"])
def test_an_unnamed_last_column_is_kept_if_any_row_fills_it(write, header, last):
    found = list(cells(write(header + lines(*(f"p{row},{row}," for row in range(1500)), f"q1,1,{last}"))).values())
    assert [column[-1] for column in found] == ["q1", "1", last][: 2 + bool(last)]
