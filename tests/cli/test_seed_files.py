"""Files of seeds with verdicts, weights and p-values."""

import pytest

from propagule.cli.inputs import load, load_seeds
from propagule.cli.parser import make_parser

EDGES = "a,b\nb,c\nc,d\nd,e\ne,f\n"


@pytest.fixture
def seeds_of(run):
    def seeds_of(text, options="", **files):
        line = f"rank --graph e.csv --seeds s.csv {options}"
        done = run(line, e_csv=EDGES, s_csv=text, **files)
        if done.status:
            return done.err.splitlines()[-1]
        options = make_parser().parse_args(line.split())
        sets, negatives = load_seeds(options, load(options))
        return sets[None], negatives

    return seeds_of


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("account,label\na,fraud\nb,Fraud\ne,ok\n", ""),
        ("a,fraud\nb,fraud\ne,not_fraud\n", ""),
        ("note,account,review\nx,a,confirmed\ny,b,confirmed\nz,e,cleared\nw,f,pending\n", ""),
        ("node,label,new\na,confirmed,0\nb,confirmed,1\ne,cleared,1\nf,,0\n", ""),
        ("is_fraud,id\n1,a\n1,b\n0,e\n", ""),
        ("id,is_fraud\na,TRUE\nb,TRUE\ne,FALSE\n", ""),
        ("id,is_legit\na,no\nb,no\ne,yes\n", "--confirmed no"),
        ("a,1\nb,1\ne,0\n", "--confirmed 1"),
        ("id,label\na,mule\nb,ring\ne,shop\nf,later\n", "--confirmed mule ring --cleared shop"),
        ("id,x,y\na,yes,no\nb,yes,yes\ne,no,yes\n", "--verdict-column x --confirmed yes"),
    ],
)
def test_one_file_serves_as_seeds_and_negatives(seeds_of, text, options):
    assert seeds_of(text, options) == ({"a": 1, "b": 1}, ["e"])


@pytest.mark.parametrize(
    "text",
    [
        "id,label\na,A\nb,A\ne,B\n",
        "id,cleared\na,yes\ne,no\n",
        "a,1\ne,0\n",
        "id,label\na,ok\ne,ok\n",
        "id,quality\na,good\ne,bad\n",
        "a,fraud\ne,normal\n",
        "id,fold,significant\na,2,TRUE\ne,1,FALSE\n",
    ],
)
def test_verdicts_that_cannot_be_told_apart_are_refused(seeds_of, text):
    assert "--confirmed" in seeds_of(text)
    assert "e" in seeds_of(text, "--verdict-column none --seed-weight none")[0]


@pytest.mark.parametrize("text", ["id,label\na,Ann\nb,Bob\ne,Eve\n", "id,class\na,kinase\nb,kinase\ne,kinase\n"])
def test_names_and_a_single_class_are_no_verdicts(seeds_of, text):
    assert seeds_of(text) == ({"a": 1, "b": 1, "e": 1}, [])


def test_a_word_that_marks_no_row_is_refused(seeds_of):
    assert "'mlue'" in seeds_of("id,kind\na,mule\ne,shop\n", "--confirmed mlue")


def test_a_later_file_of_verdicts_wins(seeds_of):
    verdicts = "node,label\nb,cleared\nc,confirmed\n"
    assert seeds_of("a\nb\n", "--seeds v.csv", v_csv=verdicts) == ({"a": 1, "c": 1}, ["b"])
    assert seeds_of("a\nb\n", "v.csv", v_csv="node,label\nb,cleared\n") == ({"a": 1}, ["b"])
    assert "both confirmed and cleared" in seeds_of("id,label\na,fraud\na,ok\n")


@pytest.mark.parametrize(
    ("header", "options"),
    [("gene,pvalue\n", ""), ("gene,padj\n", ""), ("gene,sig\n", "--seed-p-value sig"), ("", "--seed-p-value 2")],
)
def test_the_most_significant_seed_weighs_most(seeds_of, header, options):
    assert seeds_of(header + "a,1e-105\nb,1e-11\n", options)[0] == pytest.approx({"a": 105, "b": 11})


def test_p_values_with_no_header_are_refused(seeds_of):
    assert "--seed-p-value 2" in seeds_of("a,1e-105\nb,1e-11\n")
    assert seeds_of("a,1e-5\nb,1e-4\n", "--seed-weight 2")[0] == {"a": 1e-5, "b": 1e-4}
    assert seeds_of("a,0.9\nb,0.2\n")[0] == {"a": 0.9, "b": 0.2}
