import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from propagule import InputError, PropaguleWarning
from propagule.ids import encode_labels, locate, make_index, unknown_message


def test_ids_are_names_and_a_number_finds_its_text():
    nodes = make_index(["007", "7", "NA", "35"], 4)
    assert locate(nodes, ["7", "007", "NA", 35, 35.0, "07"]).tolist() == [1, 0, 2, 3, 3, -1]
    assert locate(make_index(None, 9), ["3", "03", 4, 10**12]).tolist() == [3, -1, 4, -1]
    assert locate(make_index([(0, 1), (1, 0)], 2), [(1, 0)]).tolist() == [1]


def test_case_and_spaces_match_with_a_warning_unless_ambiguous():
    nodes = make_index(["dnaK", "x", "X", "Ab", "aB"], 5)
    with pytest.warns(PropaguleWarning, match="'DNAK ' to 'dnaK'"):
        assert locate(nodes, ["DNAK ", "X", "ab"]).tolist() == [0, 2, -1]


@given(st.lists(st.text("abc01", min_size=1), unique=True, min_size=1), st.lists(st.text("abc01")))
def test_locate_agrees_with_a_list(nodes, wanted):
    expected = [nodes.index(node) if node in nodes else -1 for node in wanted]
    assert locate(make_index(nodes, len(nodes)), wanted).tolist() == expected


@pytest.mark.parametrize(
    ("ids", "fault"), [(["a"], "1 ids for 2"), (["a", "a"], "repeat: 'a'"), (["a", None], "Row 2")]
)
def test_bad_ids_are_refused(ids, fault):
    with pytest.raises(InputError, match=fault):
        make_index(ids, 2)


def test_the_message_shows_unknown_ids_beside_real_ones():
    message = unknown_message("seeds", ["z\x1b"], make_index(["a", "b"], 2))
    assert "'z\\x1b'" in message
    assert "'a', 'b'" in message


@pytest.mark.parametrize(
    ("values", "codes", "classes"),
    [
        (["b", None, "a", " "], [1, -1, 0, -1], ["a", "b"]),
        ([10, -1, None, 2], [2, 0, -1, 1], [-1, 2, 10]),
        (np.array([1.5, np.nan]), [0, -1], [1.5]),
        (pd.Categorical(["y", "x"], categories=["y", "x", "z"]), [1, 0], ["x", "y"]),
        (["a", 1], [1, 0], [1, "a"]),
    ],
)
def test_labels_keep_their_type(values, codes, classes):
    found_codes, found = encode_labels(values)
    assert found_codes.tolist() == codes
    assert [(type(name), name) for name in found.tolist()] == [(type(name), name) for name in classes]


def test_spellings_of_one_label_merge_into_the_commonest():
    with pytest.warns(PropaguleWarning, match="one class"):
        codes, classes = encode_labels(["spam ", "Spam", "Spam", "ham", "SPAM."])
    assert codes.tolist() == [0, 0, 0, 1, 0]
    assert classes.tolist() == ["Spam", "ham"]
