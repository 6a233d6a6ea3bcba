"""A round of labelling is found again when its table has changed, and is never written over."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

TABLE = pd.DataFrame(
    {"x": np.arange(24) % 2 * 100 + np.arange(24) / 10, "note": [f"{'ab'[n % 2]} side" for n in range(24)]}
)


def fill_in(run, table=TABLE):
    table.to_csv("t.csv", index=False)
    assert run("suggest --features t.csv --count 6 -o round.csv").status == 0
    sheet = pd.read_csv("round.csv")
    sheet["label"] = np.where(sheet["x"] > 50, "odd", "even")
    sheet.to_csv("round.csv", index=False, sep=";", decimal=",")
    return sheet


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: pd.concat([table[:3].assign(x=table["x"] + 0.01), table]),
        lambda table: table.sort_values("x", ascending=False),
    ],
)
def test_labels_follow_their_rows(run, change):
    sheet = fill_in(run)
    (changed := change(TABLE).reset_index(drop=True)).to_csv("t.csv", index=False)
    result = run("classify --features t.csv --labels round.csv").table
    given = result["given"] == "true"
    assert dict(zip(changed["x"][given], result["label"][given], strict=True)) == dict(sheet[["x", "label"]].to_numpy())


def test_a_labelled_row_that_is_gone_is_refused(run):
    TABLE.drop(fill_in(run)["node"].max()).to_csv("t.csv", index=False)
    done = run("classify --features t.csv --labels round.csv")
    assert (done.status, "has changed" in done.err) == (2, True)


def test_a_row_that_was_only_edited_keeps_its_label(run):
    sheet = fill_in(run)
    edited = TABLE.copy()
    edited.loc[sheet["node"].min(), "x"] += 0.01
    edited.to_csv("t.csv", index=False)
    assert (run("classify --features t.csv --labels round.csv").table["given"] == "true").sum() == len(sheet)


@pytest.mark.parametrize("job", ["suggest --count 1", "classify --labels l.csv", "rank --seeds s.txt"])
@pytest.mark.parametrize(
    "typed",
    [
        b"node,label\na,z\nb,\n",
        "node,label\na,café\n".encode("cp1252"),
        "node\tlabel\na\tz\n".encode("utf-16"),
        b"node,Label,note\nother,z,\n",
        b'node,label\na,"z\nb,y,too,many\n',
        b"a,z\nb,y\n",
        b"node,label,confidence\na,z,\n",
    ],
)
def test_typed_labels_are_never_overwritten(run, job, typed):
    Path("round.csv").write_bytes(typed)
    done = run(f"{job} --graph e.csv -o round.csv", e_csv="a,b\nc,d\n", l_csv="a,x\nc,y\n", s_txt="a\n")
    assert (done.status, "would be lost" in done.err) == (2, True)
    assert Path("round.csv").read_bytes() == typed


def test_results_are_overwritten(run):
    files = {"e_csv": "a,b\nc,d\n", "l_csv": "a,x\nc,y\n", "s_txt": "a\n", "out_csv": "node,score\nold,1\n"}
    for job in ["classify --labels l.csv", "classify --labels l.csv", "rank --seeds s.txt", "suggest --count 1"] * 2:
        assert run(f"{job} --graph e.csv -o out.csv", **files).status == 0
        files = {}


def test_results_are_overwritten_whatever_the_encoding_of_the_inputs(run):
    Path("e.csv").write_text("a,b\nc,d\n", encoding="utf-16")
    assert [run("suggest --graph e.csv --encoding utf-16 --count 2 -o out.csv").status for _ in range(2)] == [0, 0]


def test_a_series_from_r_or_pandas_is_read_as_labels(run):
    for text in '"","cell_type"\n"1",2\n"3",4\n', ",0\n1,2\n3,4\n", '"",cell_type,label\n"1",x,2\n"3",y,4\n':
        assert run("classify --graph e.csv --labels l.csv", e_csv="1,2\n3,4\n", l_csv=text).table[
            "label"
        ].tolist() == list("2244")


@pytest.mark.parametrize(
    "repeat",
    ["--features e.csv --features s.txt", "--weight 3 --weight 4", "-o a.csv -o b.csv", "--bipartite --no-bipartite"],
)
def test_an_option_that_takes_one_value_refuses_a_second(run, repeat):
    done = run(f"rank --graph e.csv --seeds s.txt {repeat}", e_csv="a,b,1,2\n", s_txt="a\n")
    assert (done.status, "twice" in done.err) == (2, True)


def test_a_sheet_proposes_labels_and_reads_back_only_the_chosen_ones(run):
    TABLE.to_csv("t.csv", index=False)
    known = "node,label\n0,even\n2,even\n1,odd\n3,odd\n"
    assert run("suggest --features t.csv --labels l.csv --count 4 -o round.xlsx", l_csv=known).status == 0
    book = openpyxl.load_workbook("round.xlsx")
    header, *rows = book.active.values
    assert header == ("node", "label", "proposed", "x", "note")
    assert [row[1:3] for row in rows] == [(None, "odd" if row[3] > 50 else "even") for row in rows]
    assert str(book.active.data_validations.dataValidation[0].sqref) == "B2:B5"
    book.active["B2"] = rows[0][2]
    book.save("round.xlsx")
    for choice in "", "--label-column last", "--label-column proposed":
        result = run(f"classify --features t.csv --labels round.xlsx l.csv {choice}").table
        assert (result["given"] == "true").sum() == 5
    assert run("suggest --features t.csv --labels l.csv -o round.xlsx").status == 2


def test_the_inputs_columns_can_stand_beside_the_answers(run):
    wide = TABLE.join(pd.DataFrame(np.eye(24, 60, dtype=int)).add_prefix("v")).assign(confidence="007")
    wide.to_csv("t.csv", index=False)
    assert (
        run("classify --features t.csv --labels l.csv --keep-columns -o out.xlsx", l_csv="0,even\n1,odd\n").status == 0
    )
    sheet = pd.read_excel("out.xlsx", dtype=object).rename(
        columns={"confidence": "ours", "confidence_in_table": "confidence"}
    )
    assert sheet[wide.columns].to_numpy().tolist() == wide.to_numpy().tolist()


def test_a_round_from_another_table_is_refused(run):
    fill_in(run, TABLE[["x"]])
    (TABLE[["x"]] * 3 + 500).to_csv("t.csv", index=False)
    assert "not in this table" in run("classify --features t.csv --labels round.csv").err


@pytest.mark.parametrize("ids", [{}, {"id": range(24)}])
def test_labels_under_the_name_of_a_column_are_looked_up_there(run, ids):
    TABLE.assign(**ids, code=np.arange(24)[::-1] * 3).to_csv("t.csv", index=False)
    result = run("classify --features t.csv --labels l.csv", l_csv="code,label\n0,odd\n3,even\n6,odd\n1,odd\n")
    assert result.table["node"][result.table["given"] == "true"].tolist() == ["21", "22", "23"]
    assert "'code=1'" in result.err


JOBS = {
    "classify --labels l.csv --probabilities --keep-columns": ("label", "odd"),
    "regress --labels v.csv --keep-columns": ("value", "12.5"),
    "tag --labels l.csv": ("tags", "odd;rare"),
}


def answered(run, job, output="out.csv"):
    TABLE.to_csv("t.csv", index=False)
    files = {
        "l_csv": "0,even\n1,odd\n2,even\n3,odd\n",
        "v_csv": "".join(f"{n},{n % 2 * 9 + n}\n" for n in range(3, 15)),
    }
    return run(f"{job} --features t.csv -o {output}", **files, s_txt="0\n2\n4\n")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_a_correction_over_an_answer_is_never_overwritten_and_is_read_back(run, job, output):
    column, typed = JOBS[job]
    assert [answered(run, job, output).status for _ in range(2)] == [0, 0]
    sheet = (pd.read_csv if output == "out.csv" else pd.read_excel)(output, dtype=str)

    def save(table):
        table.to_csv(output, sep=";", index=False) if output == "out.csv" else table.to_excel(output, index=False)

    save(sheet[::-1])  # Sorting and saving it again changes no answer.
    assert answered(run, job, output).status == 0
    sheet.loc[20, column] = typed
    save(sheet)
    before = Path(output).read_bytes()
    assert "labels (1) that would be lost" in answered(run, job, output).err
    assert Path(output).read_bytes() == before
    again = run(f"{job.split()[0]} --features t.csv --labels {output}").table
    assert (again["given"][20], set(again[column][20].split(";"))) == ("true", set(typed.split(";")))
    assert (again["given"] == "true").sum() == (sheet["given"].str.lower() == "true").sum() + 1


@pytest.mark.parametrize("job", ["classify --labels l.csv", "rank --seeds s.txt --why --significance", "suggest"])
def test_a_column_that_was_added_to_a_result_is_never_overwritten(run, job):
    assert [answered(run, job).status for _ in range(2)] == [0, 0]
    pd.read_csv("out.csv").assign(verdict=pd.Series({3: "fraud"})).to_csv("out.csv", index=False)
    assert "would be lost: 'verdict'" in answered(run, job).err


def test_a_result_that_cannot_show_its_corrections_is_replaced_and_kept(run):
    job, earlier = "classify --graph e.csv --labels l.csv", set()
    for word in "y", "corrected":
        piped = run(job, e_csv="a,b\nc,d\n", l_csv="a,x\nc,y\n").out.replace("d,y", f"d,{word}")
        earlier.add(piped)
        done = run(f"{job} -o out.csv", out_csv=piped)
        assert (done.status, ".bak" in done.err) == (0, True)
        assert run(f"{job} -o out.csv").status == 0
        assert {path.read_text() for path in Path().glob("*.bak")} == earlier
    assert len(earlier) == 2
