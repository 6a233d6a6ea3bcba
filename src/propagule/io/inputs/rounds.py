"""The columns of a round of labelling, and its rows found again if they have moved."""

import re
from collections.abc import Container, Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.ids import as_index, few, fold, texts
from propagule.io.formats.table import Columns
from propagule.io.outputs.table import unescape

LABEL_COLUMNS = ["label", "labels", "class"]
PROPOSED = "proposed"
RESERVED = {"node", "label", "given", "confidence", PROPOSED}  # The results' own columns.


def name_beside_results(name: Hashable, taken: Container[str] = ()) -> str:
    """What one of the user's columns is called in a file of results, where it must not pass for one of theirs."""
    return f"{name}_in_table" if str(name).lower() in RESERVED or str(name) in taken else str(name)


def follow_rows(rows: np.ndarray, round_: Columns, table: Columns) -> np.ndarray:
    """Where the rows of a round are now, in a table whose only ids are its row numbers.

    `rows` are the numbers that the round states, or -1. The copies of the table's columns that it carries show
    whether rows were added, removed or sorted since.
    """
    pairs = []
    for name, cells in table.items():
        copy = round_.get(f"{name}_in_table", None if str(name).lower() in RESERVED else round_.get(str(name)))
        if copy is not None and not pa.types.is_nested(cells.type):
            pairs.append((_comparable(copy), cells))
    stated = pa.array(rows, mask=rows < 0)
    if all(copy.equals(_comparable(cells.take(stated))) for copy, cells in pairs):
        return rows
    compared = [(copy, _comparable(cells)) for copy, cells in pairs]
    # A spreadsheet rewrites dates and long numbers. Such a column no longer says anything.
    compared = [(copy, cells) for copy, cells in compared if 2 * pc.is_in(copy, cells).true_count > len(copy)]
    if not compared:
        if any(_contradicts(copy, _comparable(cells.take(stated))) for copy, cells in pairs):
            raise InputError("Its rows are not in this table. Pass the table that it was made from.")
        return rows
    wanted, present = (_row_keys([pair[side] for pair in compared]) for side in (0, 1))
    stays = (rows >= 0) & (present[rows] == wanted)
    copies = pd.Series(present).value_counts().reindex(wanted, fill_value=0).to_numpy()
    if not (~stays & (copies > 0)).any():
        # A row that is nowhere to be found was edited, if a later one is still in its place.
        unclear, found = ~stays & ((rows < 0) | (rows > rows[stays].max(initial=-1))), rows
    else:
        first = pd.Series(np.arange(len(present)), present).groupby(level=0).first()
        found = first.reindex(wanted, fill_value=-1).to_numpy()
        shifts = np.unique((found - rows)[copies == 1])
        unclear = copies != 1
        if len(shifts) == 1:  # All moved together, which also tells copies apart.
            moved = np.clip(rows + shifts[0], 0, len(present) - 1)
            follows = present[moved] == wanted
            found, unclear = np.where(follows, moved, found), unclear & ~follows
    if unclear.any():
        raise InputError(
            "The table has no ids, and has changed since this file was made from it: the rows that were numbered "
            f"{few(rows[unclear])} cannot be found again for sure. Delete those lines, or use the table as it was. "
            "A column of ids in the table prevents this."
        )
    return found


def _comparable(column: pa.ChunkedArray) -> pa.Array:
    """Cells without what saving from a spreadsheet changes: spacing, letter case and the spelling of numbers."""
    cells = pc.replace_substring_regex(fold(unescape(texts(column))), r"\s+", " ").fill_null("").dictionary_encode()
    spelt = cells.dictionary.to_pylist()
    for place, cell in enumerate(spelt):
        if re.match(r"[-+.\d]", cell):
            with suppress(ValueError):
                number = float(cell.replace(",", "."))
                spelt[place] = f"{number:.0f}" if number.is_integer() else f"{number:.6g}"
    return pa.array(spelt, pa.large_string()).take(cells.indices)


def _contradicts(copy: pa.Array, cells: pa.Array) -> bool:
    """Whether two columns differ by more than rounding or the format of dates can explain."""
    ours, theirs = (pd.to_numeric(as_index(own).to_numpy(object), errors="coerce") for own in (copy, cells))
    if (both := np.isfinite(ours + theirs)).mean() > 0.5:
        return bool(np.median(np.abs(ours - theirs)[both]) > 0.3 * theirs[both].std())
    return bool(pc.any(pc.match_substring_regex(copy, r"\pL{4}")).as_py())


def _row_keys(columns: list[pa.Array]) -> np.ndarray:
    frame = pd.DataFrame({place: as_index(cells) for place, cells in enumerate(columns)})
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
