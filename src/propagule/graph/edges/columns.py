"""Decide which columns of an edge table are the two ends and the weight, from their names and a sample of rows."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from propagule.errors import InputError, PropaguleWarning
from propagule.graph.edges.samples import (
    cell_texts,
    holds_times,
    is_categorical,
    is_numeric,
    numbers_in,
    shared_values,
)
from propagule.ids import few
from propagule.tables.naming import KIND_WORDS, find_column, hint_of, is_row_number, name_words

SAMPLE_ROWS = 1000

END_WORDS = [
    ("source", "target"), ("source", "destination"), ("source", "dest"), ("src", "dst"), ("src", "dest"),
    ("src", "tgt"), ("src", "trg"), ("from", "to"), ("origin", "destination"), ("origin", "dest"), ("orig", "dest"),
    ("sender", "receiver"), ("sender", "recipient"), ("payer", "payee"), ("follower", "followee"), ("head", "tail"),
    ("subject", "object"), ("citing", "cited"), ("parent", "child"), ("bait", "prey"),
]  # fmt: skip
TWIN_WORDS = [("1", "2"), ("0", "1"), ("a", "b"), ("u", "v"), ("i", "j"), ("x", "y"), ("l", "r"), ("left", "right")]
WEIGHT_NAMES = [
    "weight", "weights", "edge weight", "combined score", "score", "strength", "similarity", "count",
    "match probability", "match score",
]  # fmt: skip
# A number under one of these words is not a strength of connection.
NOT_WEIGHT_WORDS = {
    "time", "timestamp", "datetime", "date", "day", "week", "month", "year", "ts", "t", "epoch", "created", "at",
    "step", "id", "key", "index", "type", "kind", "label", "class", "layer", "relation", "sign", "is", "directed",
    "distance", "dist", "length", "cost", "km", "miles", "rank", "p", "pvalue", "pval", "evalue", "fdr",
    "padj", "q", "qvalue", "qval", "pubmed", "pmid", "port", "fraud", "flag", "flagged",
}  # fmt: skip
# A column whose name ends in one of these words holds no nodes.
MEASURE_WORDS = {"time", "timestamp", "datetime", "date", "weight", "score", "probability", "similarity", "amount"}


@dataclass(frozen=True)
class EdgeColumns:
    """The names of the columns that make the edges."""

    source: Hashable
    target: Hashable
    weight: Hashable | None
    layer: Hashable | None = None

    def __str__(self) -> str:
        weights = "no weights" if self.weight is None else f"weights from column {self.weight!r}"
        layers = "" if self.layer is None else f", layers from column {self.layer!r}"
        return f"ends from columns {self.source!r} and {self.target!r}, {weights}{layers}"


def choose_columns(
    sample: pd.DataFrame,
    *,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    layer: Hashable = None,
) -> EdgeColumns:
    """Complete the user's choice of columns. `weight=False` ignores weights; None looks for them.

    Columns whose names are not text count as having no header.
    """
    names = list(sample.columns)
    if len(names) < 2:
        raise InputError(f"An edge list needs two columns of node ids, but this has {len(names)}.")
    if not sample.columns.is_unique:
        raise InputError(f"Column names must be distinct, but they are {few(names, 15)}.")
    if (source is None) != (target is None):
        raise InputError("Name both the source and the target column, or neither.")
    named_weight = None if weight is None or weight is False else find_column(names, weight)
    layer = None if layer is None else find_column(names, layer)
    if source is None:
        source, target = _choose_ends(sample[[name for name in names if name not in (named_weight, layer)]])
    else:
        source, target = find_column(names, source), find_column(names, target)
    used = [name for name in (source, target, named_weight, layer) if name is not None]
    if len(set(used)) < len(used):
        raise InputError("The source, the target, the weight and the layer must be different columns.")
    if weight is None:
        named_weight = _choose_weight(sample.drop(columns=used))
    return EdgeColumns(source, target, named_weight, layer)


def names_one_kind(columns: EdgeColumns) -> bool:
    """Whether nothing in the names of the two ends suggests different kinds of node."""
    return not isinstance(columns.source, str) or are_pair(columns.source, columns.target, END_WORDS + TWIN_WORDS)


def check_one_kind(columns: EdgeColumns, shared_id: object) -> None:
    """Object if the two columns, which both hold `shared_id`, may number different kinds of thing."""
    source, target = columns.source, columns.target
    clash = f"The id {shared_id!r} is in both columns, {source!r} and {target!r}."
    remedy = "If they are different kinds of node, pass bipartite=True (--bipartite)"
    kinds = [KIND_WORDS.intersection(word.removesuffix("s") for word in name_words(name)) for name in (source, target)]
    if all(kinds) and kinds[0] != kinds[1]:
        raise InputError(f"{clash} {remedy}; if it is one node, pass bipartite=False (--no-bipartite).")
    if str(shared_id).isdecimal():
        warnings.warn(f"{clash} It is read as one node. {remedy}.", PropaguleWarning, stacklevel=2)


def are_pair(first: Hashable, second: Hashable, pairs: list[tuple[str, str]]) -> bool:
    """Whether two names differ in one word only, as `from_id` and `to_id` do, and that is one of `pairs`."""
    one, other = name_words(first), name_words(second)
    if len(one) != len(other):
        return False
    differences = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
    return len(differences) == 1 and (differences[0] in pairs or differences[0][::-1] in pairs)


def _choose_ends(sample: pd.DataFrame) -> tuple[Hashable, Hashable]:
    names = list(sample.columns)
    has_header = isinstance(names[0], str)
    if has_header and (len(names) > 2 or name_words(names[-1]) == ["weight"]):
        names = [name for name in names if not is_row_number(name) and " ".join(name_words(name)) not in WEIGHT_NAMES]
    names = names[:50]
    if has_header and (ends := _named_ends(sample[names])):
        return ends
    if len(names) == 2:
        return names[0], names[1]
    possible = [name for name in names if not _is_measure(sample[name])]
    if has_header and (ends := _twin_ends(possible)):
        return ends
    if len(possible) < 2 and not set(possible) & set(names[:2]):
        possible = names  # Ids may look like decimals, as those of arXiv do.
    if len(names) > 2 and possible[:2] == names[:2]:
        if _first_two_are_ends(sample[names[:3]], has_header) and not _others_look_more_like_ends(sample[possible]):
            return names[0], names[1]
    elif len(possible) == 2:
        first, second = (sample[name] for name in possible)
        if shared_values(first, second) > 0 or not (is_numeric(first) or is_numeric(second)):
            return possible[0], possible[1]
    raise _unclear(sample)


def _named_ends(sample: pd.DataFrame) -> tuple[Hashable, Hashable] | None:
    """The source and then the target, wherever they stand. Fields differ on which of a head and a tail comes first."""
    pairs = []
    for first, second in combinations(sample.columns, 2):
        if are_pair(first, second, END_WORDS):
            difference = next(
                pair for pair in zip(name_words(first), name_words(second), strict=True) if pair[0] != pair[1]
            )
            pairs.append((first, second) if difference in END_WORDS or "head" in difference else (second, first))
    if len(sample.columns) > 3:
        pairs = [pair for pair in pairs if not MEASURE_WORDS.intersection(name_words(pair[0])[-1:])]
    if not pairs or _names_nodes(pairs[0][0]):
        return next(iter(pairs), None)
    # Columns such as from_country and to_country may be the ends, or may only describe them.
    values = {name: set(cell_texts(cells)) for name, cells in sample.items()}
    variety = len(values[pairs[0][0]] | values[pairs[0][1]])
    for first, second in pairs[1:]:
        if _names_nodes(first):  # With about as many values, they are the same nodes under other names.
            return pairs[0] if variety / 2 <= len(values[first] | values[second]) <= 2 * variety else (first, second)
    varied = [name for name in values if len(values[name]) > 2 * variety and KIND_WORDS.intersection(name_words(name))]
    if any(shared_values(sample[one], sample[other]) > 0.1 for one, other in combinations(varied, 2)):
        raise _unclear(sample)
    return pairs[0]


def _names_nodes(name: Hashable) -> bool:
    """As `source`, `from_id` and `src_ip` do, but `source_type` does not."""
    parts = name_words(name)
    return len(parts) == 1 or bool({parts[0], parts[-1]} & {"id", "node"}) or parts[-1] in KIND_WORDS


def _unclear(sample: pd.DataFrame) -> InputError:
    return InputError(
        f"It is not clear which two columns hold the nodes, among {few(sample.columns, 15)}. "
        "Name them with source= and target= (--source and --target)."
    )


def _twin_ends(names: list[Hashable]) -> tuple[Hashable, Hashable] | None:
    """Names such as x1 and x2 could be any two attributes, so they count only at the front, or if they say "id"."""
    twins = [pair for pair in combinations(names, 2) if are_pair(*pair, TWIN_WORDS)]
    in_front = [pair for pair in twins if pair[1] in names[:3]]
    # Splink puts the names of the two records' tables before their ids.
    in_front = [pair for pair in in_front if "dataset" not in name_words(pair[0])]
    return next(iter(in_front + [pair for pair in twins if "id" in name_words(pair[0])]), None)


def _others_look_more_like_ends(sample: pd.DataFrame) -> bool:
    """Whether the first two columns have no value in common, while two columns of varied text have many."""
    if shared_values(sample.iloc[:, 0], sample.iloc[:, 1]) > 0:
        return False
    least = max(min(len(set(cell_texts(sample[name]))) for name in sample.columns[:2]), 2)
    texts = [cells for _, cells in sample.items() if len(set(cell_texts(cells))) >= least and not is_numeric(cells)]
    return any(shared_values(*pair) > 0.1 for pair in combinations(texts, 2))


def _first_two_are_ends(three: pd.DataFrame, has_header: bool) -> bool:
    first, second, third = (set(cell_texts(three[name])) for name in three)
    if first & third and not first & second and not is_numeric(three.iloc[:, 2]):
        return False  # Node, relation, node.
    # A first column that never repeats may number the rows. A few rows say nothing about that.
    numbers_rows = len(first) == len(three) and len(three) >= (3 if second & third else 10)
    if not has_header:
        return not (numbers_rows and second & third and not first & second)
    return not (numbers_rows and (second & third or not first & second))


def _choose_weight(others: pd.DataFrame) -> Hashable | None:
    names = [name for name in others.columns if not is_row_number(name)]
    for known in WEIGHT_NAMES:
        for name in names:
            if " ".join(name_words(name)) == known and (is_numeric(others[name]) or known == "weight"):
                return name if others[name].notna().any() else None
    # Without a header, a fourth column is by custom the time.
    if not names or len(names) > (1 if isinstance(names[0], str) else 2):
        return None
    column = others[names[0]]
    if is_categorical(column):  # Such as the key of a `key=value` folder.
        return None
    if NOT_WEIGHT_WORDS.intersection(name_words(names[0])) or hint_of(names[0]) in ("id", "code"):
        return None
    return names[0] if is_numeric(column) and not holds_times(column) else None


def _is_measure(column: pd.Series) -> bool:
    """Whether the name says that the column measures something, or its numbers are not whole."""
    if isinstance(column.name, str) and MEASURE_WORDS.intersection(name_words(column.name)[-1:]):
        return True
    return is_numeric(column) and bool(np.modf(numbers_in(column))[0].any())
