"""Read labels from files and from a table's own column, and merge them."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.api.known.labels import WORDS_FOR_UNKNOWN
from propagule.errors import InputError
from propagule.ids import as_index, encode_labels, few, fold, locate, texts
from propagule.io.formats.table import Columns, open_table
from propagule.io.inputs.corrections import ANSWER_COLUMNS, corrected
from propagule.io.inputs.names import Directory
from propagule.io.inputs.rounds import LABEL_COLUMNS, PROPOSED, follow_rows
from propagule.io.opening import reading
from propagule.io.outputs.table import unescape
from propagule.progress import advise, logger
from propagule.tables.cells import to_numbers
from propagule.tables.naming import find_column, first_named, is_row_number


@dataclass(frozen=True)
class Labels:
    """Node `rows[i]` has the label `values[i]`. The user was shown the `passed` rows and left them blank."""

    rows: np.ndarray
    values: pa.Array
    passed: np.ndarray
    decimal_mark: str | None = "."  # Of the file that they came from.

    def by_id(self, nodes: pd.Index) -> pd.Series:
        """In the form that `classify` takes."""
        return pd.Series(as_index(self.values), index=nodes[self.rows])

    def with_plain_numbers(self) -> "Labels":
        """With each label that is a number, such as 1.200,5 or $250,000, spelt as Python would."""
        numbers, _ = to_numbers(pa.chunked_array([self.values]), "label", self.decimal_mark)
        return replace(self, values=pc.coalesce(numbers.combine_chunks().cast(self.values.type), self.values))


def column_labels(column: pa.ChunkedArray, unknown: Collection[str], decimal_mark: str | None = ".") -> Labels:
    """The labels in a column that is in node order."""
    values = _without_unknown(texts(column), unknown)
    rows = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
    return Labels(rows, values.drop_null(), rows[:0], decimal_mark)


def read_labels(
    path: Path,
    directory: Directory,
    node_column: Hashable,
    label_column: Hashable,
    unknown: Collection[str],
    numbered: Columns | None = None,
    several: bool = False,
) -> Labels:
    """Read a table of nodes and labels. Of a job's own output, only given and corrected labels count.

    Where the nodes are only the row numbers of a table, `numbered` is its columns, to check the file against. With
    `several`, a node may have many rows, whose labels are joined by ";".
    """
    with reading(path):
        table = open_table(path, usual_header=True, named=[node_column, label_column], knows=directory.knows)
        if len(table.names) < 2:
            raise InputError("It needs two columns, a node and its label. For labels in row order, use --rows.")
        columns = table.read(table.names)
        if label_column is None and (several or "given" in columns):  # As `regress` and `tag` write them.
            label_column = first_named(table.names, ANSWER_COLUMNS)
        node_column, label_column = _choose(columns, directory, node_column, label_column)
        ids = directory.qualified(texts(columns[node_column]), node_column)
        values = _without_unknown(unescape(texts(columns[label_column])), unknown)
        given = first_named(table.names, ["given"]) if first_named(table.names, ["confidence", "low"]) else None
        if given is not None:
            counts = pc.is_in(fold(texts(columns[given])), pa.array(["true", "1"]))
            changed = corrected(columns, label_column)
            values = pc.if_else(counts if changed is None else pc.or_(counts, changed), values, None)
        copies = {name: cells for name, cells in columns.items() if name not in (node_column, label_column)}

        def follow(rows: np.ndarray, mask: pa.Array) -> np.ndarray:
            lines = {name: cells.filter(mask) for name, cells in copies.items()}
            return follow_rows(rows, lines, numbered) if numbered and len(rows) else rows

        if orphans := pc.and_(ids.is_null(), values.is_valid()).true_count:
            advise(f"{path.name}: Left out {orphans:,} labels that have no node beside them.")
        labelled = pc.and_(ids.is_valid(), values.is_valid())
        stated = directory.rows(ids.filter(labelled), "labelled ids")
        rows = follow(stated, labelled)
        if moved := np.count_nonzero(rows != stated):
            advise(f"{moved:,} rows have moved since {path.name} was made. They were found again by its columns.")
        rows, values = rows[rows >= 0], values.filter(labelled).filter(rows >= 0)
        rows, values = _joined(rows, values) if several else _distinct(rows, values, directory.nodes)
    passed = rows[:0]
    # A file that lists every node has blanks for what is not known yet, not for what was passed over.
    if len(ids) < len(directory.nodes):
        blank = pc.and_not(ids.is_valid(), labelled)
        with suppress(InputError):  # At worst they are suggested again.
            passed = follow(locate(directory.nodes, unescape(ids.filter(blank))), blank)
    only = ", given and corrected ones only" * (given is not None)
    columns_used = f"ids from column {node_column!r}, labels from column {label_column!r}"
    logger.info(f"Read {path.name}: labels: {len(rows):,}; {columns_used}{only}.")
    return Labels(rows, values, passed[passed >= 0], table.decimal_mark)


def merge(parts: Sequence[Labels], as_classes: bool = True) -> Labels:
    """The labels of several sources. Where they differ, the later wins. Classes are also spelt one way."""
    none = [np.zeros(0, dtype=np.int64)]
    rows = np.concatenate(none + [part.rows for part in parts])
    values = pa.concat_arrays([pa.array([], pa.large_string()), *(part.values for part in parts)])
    # A spreadsheet saves the label 1.0 as 1.
    whole = pc.replace_substring_regex(values, r"^(-?\d+)\.0$", r"\1")
    values = pc.if_else(pc.is_in(whole, values.unique()), whole, values)
    codes, classes = encode_labels(values) if as_classes else pd.factorize(as_index(values).to_numpy(object))
    kept, last = np.unique(rows[::-1], return_index=True)
    final = codes[::-1][last]
    if changed := len(np.unique(rows[codes != final[np.searchsorted(kept, rows)]])):
        logger.info(f"Labels changed by a later file: {changed:,}.")
    for word in classes[np.unique(final)] if as_classes and len(classes) < 10_000 else []:
        if word.lower() in WORDS_FOR_UNKNOWN:
            advise(f"{word!r} is read as a class. If it means that there is no label, pass --unknown {word!r}.")
    passed = np.setdiff1d(np.concatenate(none + [part.passed for part in parts]), kept)
    return Labels(kept, pa.array(classes, pa.large_string()).take(final), passed)


def _choose(columns: Columns, directory: Directory, node: Hashable, label: Hashable) -> tuple[Hashable, Hashable]:
    names = list(columns)
    if label is not None:
        try:
            label = find_column(names, label)
        except InputError:  # It may name a column of the features instead, as a file from `suggest` then shows.
            if len(names) > 2 and first_named(names, LABEL_COLUMNS) is None:
                raise
            label = None
    if label == PROPOSED or (PROPOSED in names and "label" in names):  # Nobody typed the rest of a round.
        label = None
    label = label or first_named(names, LABEL_COLUMNS)
    if node is None and len(names) == 2 and is_row_number(names[0]):  # A series, as R and pandas write one.
        node = names[0]
    node = directory.choose_ids({name: columns[name] for name in names if name != label}, node, ["node", "id"])
    others = [name for name in names if name not in (node, PROPOSED) and not is_row_number(name)]
    if label is None and PROPOSED in names:
        raise InputError(f"It has no column 'label', and {PROPOSED!r} holds only proposals. Add a column 'label'.")
    if label is None and len(others) != 1:
        raise InputError(f"It is not clear which of {few(others, 15)} holds the labels. Name it with --label-column.")
    return node, label or others[0]


def _without_unknown(values: pa.Array, unknown: Collection[str]) -> pa.Array:
    words = fold(pa.array(list(unknown), pa.large_string()))
    return pc.if_else(pc.is_in(fold(values), words), None, values) if unknown else values


def _joined(rows: np.ndarray, values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    kept, counts = np.unique(rows, return_counts=True)
    lists = pa.LargeListArray.from_arrays(np.r_[0, counts.cumsum()], values.take(np.argsort(rows, kind="stable")))
    return kept, pc.binary_join(lists, pa.scalar(";", values.type))


def _distinct(rows: np.ndarray, values: pa.Array, nodes: pd.Index) -> tuple[np.ndarray, pa.Array]:
    """Each node once. Within one file, a node with two labels is an error."""
    kept, first, back = np.unique(rows, return_index=True, return_inverse=True)
    folded = fold(values)
    clash = pc.index(pc.not_equal(folded, folded.take(first[back])), True).as_py()
    if clash >= 0:
        pair = values.take([first[back[clash]], clash]).to_pylist()
        raise InputError(
            f"Node {few(nodes[rows[[clash]]])} has two labels, {pair[0]!r} and {pair[1]!r}. Keep one, "
            "or use tag (or --task tags) to give a node several."
        )
    return kept, values.take(first)
