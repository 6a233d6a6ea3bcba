import io

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from propagule import InputError
from propagule.io.outputs.table import check_destination, check_table_format, unescape, write_table, write_text


def cells(values, **options):
    write_text(pd.DataFrame({"node": values, "n": 1}), stream := io.BytesIO(), **options)
    return pd.read_csv(io.BytesIO(stream.getvalue()), dtype=str, na_filter=False)["node"].tolist()


def test_formulas_are_guarded_and_harmless_ids_are_not():
    formulas = ["=1+1", "+cmd|'/c calc'!A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    harmless = ["@alice", "-1", "+4.5e3", "-", "a=b", "'tis", "007"]
    assert cells(formulas + harmless) == [f"'{text}" for text in formulas] + harmless


@given(st.lists(st.text("='-@a1 ,;\"\né", min_size=1), min_size=1))
def test_any_text_comes_back(values):
    assert unescape(pa.array(cells(values))).to_pylist() == values


def test_control_characters_do_not_reach_a_terminal():
    assert cells(["\x1b[2Ja"], for_terminal=True) == ["\\x1b[2Ja"]


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_the_extension_chooses_the_format(tmp_path, name):
    frame = pd.DataFrame({"node": ["a", "b,c"], "rank": pd.array([1, None], dtype="Int64"), "score": [1e-300, 1 / 3]})
    write_table(frame, path := tmp_path / name)
    options = {"sep": "\t" if "TSV" in name else ",", "dtype": {"rank": "Int64"}, "float_precision": "round_trip"}
    pd.testing.assert_frame_equal(
        pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, **options), frame, check_dtype=False
    )


def test_bad_destinations_are_refused(write, tmp_path):
    source = write("a,b\n")
    (tmp_path / "link.csv").symlink_to(source)
    for path, fault in [(tmp_path / "link.csv", "input"), (tmp_path, "folder"), (tmp_path / "no" / "o.csv", "No such")]:
        with pytest.raises(InputError, match=fault):
            check_destination(path, [source])
    with pytest.raises(InputError, match=r"\.csv"):
        check_table_format(tmp_path / "out.xls")


def test_a_workbook_keeps_text_as_text_and_offers_the_classes(tmp_path):
    texts = ["=1+1", "#N/A", "007", "SEPT2", "a\nb"]
    frame = pd.DataFrame({"node": texts, "label": None, "id": 2**60 + 1, "score": [0.5, float("inf"), None, 1, 2]})
    classes = ["=A1", "a, b", "x" * 300]
    write_table(frame, path := tmp_path / "round.xlsx", choices={"label": classes})
    sheet, hidden = openpyxl.load_workbook(path)
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(text, "s") for text in texts]
    assert [cell.value for cell in sheet[2]] == ["=1+1", None, str(2**60 + 1), 0.5]
    assert sheet["B2"].number_format == "@"  # What is typed there does not become a date.
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.showErrorMessage) == ("B2:B6", False)
    name, _, cells = rule.formula1.partition("!")
    assert name == hidden.title
    assert [(cell.value, cell.data_type) for (cell,) in hidden[cells]] == [(text, "s") for text in classes]


def test_a_workbook_brings_back_what_xml_cannot_hold(tmp_path):
    write_table(frame := pd.DataFrame({"node": ["a\x1bb", "_x0041_"]}), path := tmp_path / "out.xlsx")
    assert pd.read_excel(path, engine="calamine")["node"].tolist() == frame["node"].tolist()


def test_what_excel_would_cut_short_is_refused(tmp_path):
    for frame in pd.DataFrame({"n": range(1 << 20)}), pd.DataFrame({"text": ["x" * 40_000]}):
        with pytest.raises(InputError, match="Excel holds"):
            write_table(frame, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
