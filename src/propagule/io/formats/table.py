"""The one way to open a table, whatever its format, for edges, features, seeds and labels alike."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from mmap import mmap
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edges.columns import SAMPLE_ROWS
from propagule.ids import few, texts
from propagule.io.delimited.layout import HEADER_ADVICE, Expected, Layout, find_layout
from propagule.io.delimited.parser import read_columns
from propagule.io.delimited.splitting import DELIMITERS, Knows
from propagule.io.formats.records import JSON, as_columns, read_json
from propagule.io.formats.sheets import SPREADSHEETS, file_mark, read_sheet
from propagule.io.opening import NoRowsError, declared, extension, read_lines
from propagule.progress import advise, logger, quietly
from propagule.tables.cells import NUMBER, to_numbers

Columns = dict[Hashable, pa.ChunkedArray]

PARQUET = {".parquet", ".pq"}
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.I)


@dataclass(frozen=True)
class TableFile:
    """A table that has been looked into but not yet read.

    Its columns are named by text, or numbered from 1 if it has no header. In text files and spreadsheets every cell
    is text, so `007` stays what it is, and an empty cell is null.
    """

    names: list[Hashable]
    sample: Callable[[], pd.DataFrame]  # The first rows.
    _read: Callable[[Sequence[Hashable], bool], Columns]
    is_text: bool = False
    decimal_mark: str | None = "."  # None if the file leaves it open.
    may_be_header: bool = False  # The first row of an edge list is read as data, but nothing shows that it is.

    def read(self, names: Sequence[Hashable], *, keep_empty: bool = False) -> Columns:
        """The named columns in full. With `keep_empty`, an empty row between others keeps its place, as nulls."""
        columns = self._read(names, keep_empty)
        if not any(map(len, columns.values())):
            raise NoRowsError("It has a header but no rows.")
        return columns

    def numbers(self, column: pa.ChunkedArray, name: Hashable, remedy: str) -> np.ndarray:
        """One of its columns as numbers, with NaN for gaps. Any other cell is refused, with the `remedy`."""
        numbers, failed = to_numbers(pa.chunked_array([texts(column)]), name, self.decimal_mark)
        if failed is not None and failed.true_count:
            raise InputError(f"Column {name!r} holds {few(texts(column).filter(failed).to_pylist(), 1)}. {remedy}")
        return numbers.to_numpy()


def open_table(
    path: Path,
    *,
    usual_header: bool,
    named: Sequence[Hashable] = (),
    knows: Knows | None = None,
    size: int | None = None,
    data: bytes | mmap | None = None,
) -> TableFile:
    """Open a table by its extension, or as delimited text.

    The first row of text is a header if the user has declared so or it holds one of the `named` columns, and data if
    it starts with an id that `knows`. Otherwise its content decides, and then the `size` that the table must have.
    Failing those, a table that has a `usual_header` is refused. One that is keyed by ids, as `knows` implies, is often
    typed by hand, so its rows may stop short. `data` is what `read_lines` gave, if the caller has looked at it.
    """
    kind = extension(path)
    if kind in PARQUET or path.is_dir():
        from propagule.io.formats.parquet import Parquet

        parts = Parquet(path)
        return TableFile(
            parts.names,
            lambda: _as_frame(parts.read(parts.names, SAMPLE_ROWS)),
            lambda names, _: parts.read(names),
        )
    if kind in JSON:
        return table_of(as_columns(read_json(path)))
    texts_named = [name for name in named if isinstance(name, str)]
    header = declared().headers.get(path.resolve())
    expected = Expected(usual_header, texts_named, knows, size, header, is_plain_text=kind == ".txt")
    if kind not in SPREADSHEETS:
        return _open_text(read_lines(path) if data is None else data, expected, path)
    data, width, mark = read_sheet(path)
    # A single column may hold the lines of a CSV file, pasted whole.
    expected = replace(expected, delimiters="\t" if width > 1 else DELIMITERS.replace(" ", ""))
    return replace(_open_text(data, expected, path), decimal_mark=mark)


def is_delimited(path: Path) -> bool:
    """Whether `open_table` takes a path for delimited text."""
    return extension(path) not in PARQUET | JSON | SPREADSHEETS and not path.is_dir()


def table_of(columns: Columns) -> TableFile:
    """Typed columns that have been read already."""
    head = {name: column[:SAMPLE_ROWS] for name, column in columns.items()}
    return TableFile(list(columns), lambda: _as_frame(head), lambda names, _: {name: columns[name] for name in names})


def without_total(columns: Columns, ids: Sequence[Hashable] = (), *, is_incomplete: bool = False) -> Columns:
    """Without a last row that sums up the others: it starts with a word such as Total, or else `is_incomplete`.

    The word is sought in the columns of `ids`, or in the first filled cell. If another row has it there, it is an id.
    """
    filled = [name for name in ids or columns if columns[name][-1].is_valid][: len(ids) or 1]
    last = [str(columns[name][-1].as_py()).strip() for name in filled]
    words = [word for word in last if word and not NUMBER.fullmatch(word)]
    if not words or not (TOTAL.fullmatch(words[0]) or is_incomplete):
        return columns
    above = [texts(columns[name][:-1]) for name in ids or filled]
    if not len(above[0]) or any(pc.is_in(cells, pa.array(words, cells.type)).true_count for cells in above):
        return columns
    advise(f"Left out the last row, which starts with {words[0]!r}.")
    return {name: cells[:-1] for name, cells in columns.items()}


def _as_frame(columns: Columns) -> pd.DataFrame:
    """With lists and objects left blank, because they are neither nodes nor weights."""
    plain = [pa.nulls(len(column)) if pa.types.is_nested(column.type) else column for column in columns.values()]
    table = pa.table(plain, names=[str(place) for place in range(len(columns))])
    return table.to_pandas().set_axis(list(columns), axis=1)


def _open_text(data: bytes | mmap, expected: Expected, path: Path) -> TableFile:
    layout = find_layout(data, expected)
    places = _name_columns(layout, _filled_width(data, layout, expected))
    if layout.may_be_data:
        advise(f"{path.name}: The first line, {few(places)}, is taken for a header and is no row. {HEADER_ADVICE}")
    if layout.titles:  # With no header below them, they may be rows that were cut short.
        (logger.info if layout.header else advise)(f"{path.name}: Passed over the title {few(layout.titles, 3)}.")

    def sample() -> pd.DataFrame:
        rows = [[row[place] or None for place in places.values()] for row in layout.sample]
        return pd.DataFrame(rows, columns=list(places), dtype=object)

    def read(names: Sequence[Hashable], keep_empty: bool) -> Columns:
        wanted = [places[name] for name in names]
        columns = read_columns(
            data, layout, wanted, is_typed_in=bool(expected.knows), keep_empty=keep_empty, size=expected.size
        )
        return dict(zip(names, columns, strict=True))

    mark = file_mark([cell for row in layout.sample for cell in row[:100]], semicolons=layout.delimiter == ";")
    return TableFile(list(places), sample, read, True, mark, layout.may_be_header)


def _filled_width(data: bytes | mmap, layout: Layout, expected: Expected) -> int:
    """The number of columns. A delimiter at the end of each row makes none, which only the whole file can show."""
    width = layout.width
    while width > 1 and not any(row[width - 1] for row in [*layout.sample, layout.header] if row):
        width -= 1
    if not (blank := list(range(width, layout.width))):
        return width
    with quietly():
        columns = read_columns(data, layout, blank, is_typed_in=bool(expected.knows), keep_empty=True, size=None)
    filled = [place for place, cells in zip(blank, columns, strict=True) if texts(cells).null_count < len(cells)]
    return max(filled, default=width - 1) + 1


def _name_columns(layout: Layout, width: int) -> dict[Hashable, int]:
    """Distinct names for the first `width` columns, with their places."""
    if layout.header is None:
        return {place + 1: place for place in range(width)}
    places: dict[Hashable, int] = {}
    for place, name in enumerate(layout.header[:width]):
        name = name or f"Unnamed: {place}"
        places[f"{name}.{place + 1}" if name in places else name] = place
    return places
