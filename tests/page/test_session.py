"""What a sitting does to its file of answers, and what it asks next."""

import errno
import os
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from propagule.cli import main
from propagule.errors import InputError, PropaguleWarning
from propagule.page.state import predictions, state, surroundings
from propagule.page.tasks import LabellingTask

ANSWERS = Path("answers.csv")


def classified(*inputs):
    assert main(["classify", *inputs, "--labels", "answers.csv", "-o", "out.parquet"]) == 0
    return pd.read_parquet("out.parquet")


def test_from_no_labels_to_right_predictions(sit):
    session = sit()
    for _ in range(9):
        row = session.next_row()
        session.answer(row, "abc"[row // 30], None)
        session.learner.wait()
    truth = list(np.repeat(list("abc"), 30))
    assert list(predictions(session)["label"]) == list(classified("--features", "table.csv")["label"]) == truth
    item = state(session, None)["item"]
    assert item["row"] not in session.labels
    assert item["choices"][0]["name"] == truth[item["row"]]


def test_a_restart_goes_on_after_any_changes(sit):
    session, random = sit(), np.random.default_rng(0)
    history = [({}, set())]
    for _ in range(60):
        labels, skipped = history[-1]
        row, (name, other), choice = int(random.integers(12)), random.choice(list("abc"), 2).tolist(), random.random()
        if choice < 0.25 and len(history) > 1:
            session.undo()
            history.pop()
        elif choice < 0.4 and name in labels.values():
            session.rename(name, other)
            history.append(({row: other if had == name else had for row, had in labels.items()}, skipped))
        elif choice < 0.6 and row not in labels:
            session.skip(row)
            history.append((labels, skipped | {row}))
        else:
            session.answer(row, name.upper() if name in labels.values() else name, labels.get(row))
            history.append((labels | {row: name}, skipped - {row}))
        assert (session.labels, session.skipped) == history[-1]
    again = sit()
    assert (again.labels, again.skipped) == history[-1]


def test_awkward_text_is_no_formula_and_reads_back(sit):
    awkward = ["=1+1", "+a b", 'say "hi", then', "# note", "NA", "007", "'=x", "中文", "@SUM(1)"]
    ids = awkward + [f"id{row}" for row in range(len(awkward), 90)]
    pd.read_csv("table.csv").set_axis(ids).to_parquet("named.parquet")
    inputs = "--features", "named.parquet", "--id-column", "1"
    session = sit(*inputs)
    for row, label in enumerate(awkward):
        session.answer(row, label, None)
    cells = pd.read_csv(ANSWERS, dtype=str, na_filter=False).to_numpy().ravel()
    assert not [cell for cell in cells if cell[0] in "=+@"]
    assert sit(*inputs).labels == dict(enumerate(awkward))
    assert list(classified(*inputs).query("given")["label"]) == awkward


def test_a_file_that_was_edited_by_hand_keeps_its_bytes(sit):
    before = '\ufeffNote;Node;Label\r\n"two\nlines";0;a\r\n\r\n=A1; 1 ;"b"\r\ngone;999;c\r\nshort;2\r\nlast;3;a'
    ANSWERS.write_bytes(before.encode())
    with pytest.warns(PropaguleWarning, match="999"):
        session = sit()
    assert (session.labels, session.skipped) == ({0: "a", 1: "b", 3: "a"}, {2})
    session.answer(2, "b", None)
    session.answer(50, "c", None)
    assert ANSWERS.read_bytes().decode() == before.replace("short;2", "short;2;b") + "\r\n;50;c\r\n"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"id,kind\n0,a\n", "no columns node and label"),
        (b"node,label,confidence,given\n0,a,0.9,false\n", "predictions"),
        (b'node,label\n0,"a\n1,b\n', "not a table"),
        (b"node,label\n0,caf\xe9\n", "UTF-8"),
        (b"node,label\n0,a\n0,b\n", "Keep one"),
        (b"node,label\nother,a\n", "not in the graph"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_left_alone(sit, contents, cause):
    ANSWERS.write_bytes(contents)
    with pytest.raises(InputError, match=cause):
        sit()
    assert ANSWERS.read_bytes() == contents


def test_edits_are_followed_and_an_old_copy_can_be_undone(sit):
    session = sit()
    session.answer(0, "a", None)
    old = ANSWERS.read_text()
    session.answer(1, "a", None)
    ANSWERS.write_text(old + "40,b\n")
    session.refresh()
    assert session.labels == {0: "a", 40: "b"}
    assert "Undo" in session.notice
    session.undo()
    ANSWERS.unlink()
    session.refresh()
    session.answer(2, "a", None)
    assert sit().labels == {0: "a", 1: "a", 2: "a", 40: "b"}


def test_answers_follow_their_rows_in_a_table_with_no_ids(sit):
    session = sit()
    session.answer(0, "a", None)
    session.answer(30, "b", None)
    pd.read_csv("table.csv")[::-1].to_csv("table.csv", index=False)
    with pytest.warns(PropaguleWarning, match="moved"):
        session = sit()
    session.answer(0, "c", None)
    assert sit().labels == {89: "a", 59: "b", 0: "c"}
    assert list(classified("--features", "table.csv")["label"]) == list(np.repeat(list("cba"), 30))


def test_a_full_disk_changes_nothing(sit, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    session = sit()
    session.answer(0, "a", None)
    before = ANSWERS.read_bytes(), sorted(Path().iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for change in (lambda: session.answer(1, "b", None), session.undo):
            with pytest.raises(OSError, match="space"):
                change()
    assert (ANSWERS.read_bytes(), sorted(Path().iterdir())) == before
    assert session.labels == {0: "a"}
    assert session.undo() == 0


def test_given_labels_are_corrected_in_the_answers_and_not_in_their_file(sit):
    given = pd.DataFrame({"node": range(0, 90, 3), "label": list("b" + "a" * 9 + "b" * 10 + "c" * 10)})
    given.to_csv("given.csv", index=False)
    session = sit("--features", "table.csv", "--labels", "given.csv")
    (doubt,) = state(session, None)["doubts"]
    assert (doubt["row"], doubt["label"], doubt["likelier"]) == (0, "b", "a")
    session.answer(0, "b", "b")
    assert not state(session, None)["doubts"]
    session.answer(0, "a", "b")
    session.rename("c", "B")
    assert session.file.answers == {0: "a"} | dict.fromkeys(range(60, 90, 3), "b")
    assert pd.read_csv("given.csv").equals(given)


def test_the_next_item_waits_for_no_model(sit, monkeypatch):
    def stuck(*arguments):
        release.wait()
        raise MemoryError

    session, release = sit(), threading.Event()
    monkeypatch.setattr(LabellingTask, "advise", stuck)
    try:
        session.skip(skipped := session.next_row())
        for _ in range(89):
            session.answer(session.next_row(), "a", None)
        assert session.next_row() is None
        assert session.learner.busy
    finally:
        release.set()
    session.learner.wait()
    assert "MemoryError" in state(session, None)["note"]
    assert skipped not in session.labels


def test_labels_that_the_model_refuses_can_be_mended_on_the_page(sit):
    ANSWERS.write_text('node,label\n0,"a;b"\n30,b\n')
    session = sit()
    assert "a;b" in state(session, None)["note"]
    session.rename("a;b", "a")
    assert set(predictions(session)["label"].dropna()) == {"a", "b"}


def test_a_review_can_end_and_be_taken_up_again(sit):
    Path("few.csv").write_text("source,target\na,b\nb,c\n")
    Path("seeds.txt").write_text("a\n")
    session = sit("--graph", "few.csv", "--seeds", "seeds.txt")
    for _ in range(2):
        session.answer(session.next_row(), "cleared", None)
    session.learner.wait()
    assert state(session, None)["item"] is None
    assert state(session, session.undo())["item"]["name"] == "c"


def test_neighbours_come_with_their_layers_and_directions(sit):
    Path("layers.csv").write_text("source,target,kind\na,b,pays\nc,a,pays\na,c,calls\nb,d,calls\nb,c,calls\n")
    session = sit("--graph", "layers.csv", "--layer", "kind", "--directed")
    around = surroundings(session, session.items.graph.nodes.get_loc("a"))
    ways = {neighbour["name"]: set(neighbour["ways"]) for neighbour in around["neighbours"]}
    assert ways == {"b": {"pays out"}, "c": {"pays in", "calls out"}}
    assert around["links"] == [[0, 1]]


def test_reviewing_takes_verdicts_into_the_ranking(sit):
    Path("seeds.txt").write_text("n0\nn1\nn2\nn3\n")
    session = sit("--graph", "edges.csv", "--seeds", "seeds.txt")
    nodes = session.items.graph.nodes
    first = state(session, None)["item"]
    assert int(first["name"][1:]) < 30
    assert re.fullmatch(rf"{first['name']} .* n[0-3] \(seed\)", first["reasons"][0]["path"])
    before = session.learner.advice.queue
    session.answer(first["row"], "confirmed", None)
    session.answer(second := session.next_row(), "cleared", None)
    session.learner.wait()
    after = session.learner.advice
    assert first["row"] in after.result.seeds
    assert not after.result.candidates[second]
    assert list(after.queue) != [row for row in before if row not in session.labels]
    assert ANSWERS.read_text() == f"node,label\n{first['name']},confirmed\n{nodes[second]},cleared\n"
    assert main(["rank", "--graph", "edges.csv", "--seeds", "seeds.txt", "answers.csv", "-o", "out.csv"]) == 0
    assert set(pd.read_csv("out.csv").dropna(subset="rank")["node"]) == set(nodes[after.queue])
    with pytest.raises(InputError, match="confirmed or cleared"):
        session.answer(session.next_row(), "maybe", None)
